package verify

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

const (
	// A batch is the records that are looked up together.
	batchItems = 1000
	batchBytes = 6 << 20
	// These bound the writes that await a later one, and the gaps that await repair.
	maxWatchBytes = 10 << 20
	maxGaps       = 50_000
)

// errFull ends a read so that settle can make room. That reads Kafka too, and two reads at once take twice the memory.
var errFull = errors.New("the audit holds all that it may")

// audit is one pass over a plan.
type audit struct {
	kit    *recovery.Kit
	opts   Options
	plan   plan
	report Report
	// earliest is the time of the oldest record seen.
	earliest time.Time

	batch        []routed
	items, bytes int

	watch *recovery.Watch
	// suspects holds the watched writes, and some that have been superseded since.
	suspects []suspect
	gaps     []gap
}

type routed struct {
	items   []pipeline.Item
	account *account
}

// account gathers the verdicts on one record's documents.
type account struct {
	span    Span
	verdict verdict
	doubt   Doubt
	// open counts the verdicts that are yet to come.
	open    int
	missing []target
}

// suspect is a write that the engine does not show, and its verdict if no later write explains that.
type suspect struct {
	write   *recovery.Write
	account *account
	target  target
	verdict verdict
}

func newAudit(kit *recovery.Kit, opts Options, plan plan) *audit {
	return &audit{
		kit: kit, opts: opts, plan: plan, watch: new(recovery.Watch),
		report: Report{Doubts: make(map[Doubt]int64), MissingRanges: []Span{}, Uncommitted: plan.uncommitted, Expired: plan.expired},
	}
}

// add takes a record, and the offset after the one before it.
func (a *audit) add(ctx context.Context, record *pipeline.Record, from int64) error {
	items, err := a.kit.Route(ctx, record)
	if err != nil {
		return err
	}
	if len(items) == 0 {
		a.report.count(dropped, "")
		return nil
	}
	if a.earliest.IsZero() || record.Timestamp.Before(a.earliest) {
		a.earliest = record.Timestamp
	}
	span := Span{ID: kafkaread.IDAt(record.Position), First: record.Offset, Last: record.Offset, Records: 1, from: from}
	a.batch = append(a.batch, routed{items, &account{span: span, open: len(items)}})
	a.items, a.bytes = a.items+len(items), a.bytes+recovery.Weight(record, items)
	if a.items < batchItems && a.bytes < batchBytes {
		return nil
	}
	if err := a.check(ctx); err != nil || a.watch.Bytes() < maxWatchBytes && len(a.gaps) < maxGaps {
		return err
	}
	return errFull
}

// check looks up the batch.
func (a *audit) check(ctx context.Context) error {
	var items []*pipeline.Item
	for _, r := range a.batch {
		for i := range r.items {
			items = append(items, &r.items[i])
		}
	}
	findings, err := a.kit.Store.Find(ctx, items, stored.CompareOwnIDs|stored.KeepContent)
	if err != nil {
		return err
	}
	var unplaced []*pipeline.Record
	for i, it := range items {
		if findings[i].State != stored.InPlace {
			unplaced = append(unplaced, it.Record)
		}
	}
	letters, err := a.kit.Letters.At(ctx, slices.Compact(unplaced))
	if err != nil {
		return err
	}
	for _, r := range a.batch {
		for i := range r.items {
			it, found := &r.items[i], findings[i]
			if found.State != stored.InPlace && letters.Covers(it, r.items) {
				a.conclude(r.account, targetOf(it), deadLettered, "")
				continue
			}
			a.watch.See(it)
			a.judge(r.account, it, found)
		}
		findings = findings[len(r.items):]
	}
	if len(a.suspects) > 2*a.watch.Len() {
		a.suspects = slices.DeleteFunc(a.suspects, func(s suspect) bool { return s.write.Superseded() })
	}
	clear(a.batch)
	a.batch, a.items, a.bytes = a.batch[:0], 0, 0
	return nil
}

// judge gives the verdict on a write without a dead letter, or watches it.
func (a *audit) judge(account *account, it *pipeline.Item, found stored.Finding) {
	v, doubt := missing, Doubt("")
	switch {
	case found.State == stored.InPlace && found.Rescued:
		v = rescued
	case found.State == stored.InPlace:
		v = indexed
	case found.State == stored.Outranked, found.State == stored.Differs && (found.Doc.Routing != it.Routing || found.Newer && !it.Action.Merges()):
		v = superseded
	case it.Record.Offset < a.plan.read[account.span.ID].From:
		v, doubt = unverifiable, BeforeTakeover
	case found.State == stored.Untraceable && it.Result.Verdict != pipeline.Rejected:
		v, doubt = unverifiable, EngineID
	case found.State == stored.Opaque, it.Script != nil && strings.Contains(it.Script.Source, "ctx.op"): // such a script may delete
		v, doubt = unverifiable, Reworked
	case it.Ordered && found.State != stored.Untraceable:
		a.suspect(account, it, found)
		return
	}
	a.conclude(account, targetOf(it), v, doubt)
}

func (a *audit) suspect(account *account, it *pipeline.Item, found stored.Finding) {
	s := suspect{write: &recovery.Write{Held: new(stored.Digest)}, account: account, target: targetOf(it), verdict: missing}
	// With no document, a later merge would not bring back what a script or a whole document gave.
	s.write.Whole = found.State == stored.Absent && (!it.Action.Merges() || it.Script != nil) ||
		it.Action == transform.ActionIndex && a.kit.Indexer == "" // only an indexer mixes these with merges
	if s.write.Whole {
		s.write.Fields = stored.LackingLarge(gjson.Parse(it.Body), gjson.Parse(found.Content))
	} else {
		s.write.Fields = stored.Lacking(gjson.Parse(it.Body), gjson.Parse(found.Content))
	}
	if found.State == stored.Absent {
		s.write.LostBefore = a.plan.read[account.span.ID].To
	} else {
		*s.write.Held = stored.DigestOf(gjson.Parse(found.Content))
		if a.kit.Indexer != "" && !found.Signed && it.Action != transform.ActionDelete {
			s.verdict = unverifiable // an indexer need not give the same body twice
		}
	}
	s.write.OnSuperseded = func() { a.conclude(account, s.target, superseded, "") }
	a.watch.Add(it, s.write)
	a.suspects = append(a.suspects, s)
}

func (a *audit) conclude(account *account, t target, v verdict, doubt Doubt) {
	if v > account.verdict {
		account.verdict, account.doubt = v, doubt
	}
	if v == missing {
		account.missing = append(account.missing, t)
	}
	if account.open--; account.open > 0 {
		return
	}
	if a.report.count(account.verdict, account.doubt); account.verdict == missing {
		a.noteGap(gap{account.span, account.missing})
	}
}

// settle gives the verdict on every watched write, and lists or repairs the gaps.
// A record that is still unread may be older than all that were seen, and have been applied last all the same.
func (a *audit) settle(ctx context.Context, unread []kafkaread.Range) error {
	if err := a.kit.LookAhead(ctx, a.watch, a.earliest, unread); err != nil {
		return err
	}
	var lost []*recovery.Write
	for _, s := range a.suspects {
		if s.write.Superseded() {
			continue
		}
		if a.conclude(s.account, s.target, s.verdict, Reworked); s.verdict == missing {
			lost = append(lost, s.write)
		}
	}
	watch, gaps := a.watch, a.gaps
	a.watch, a.suspects, a.gaps = new(recovery.Watch), nil, nil
	slices.SortFunc(gaps, func(a, b gap) int { return compare(a.Span, b.Span) })
	if a.list(gaps); !a.opts.Repair || len(gaps) == 0 {
		return nil
	}
	defer a.kit.Store.Forget()
	if err := a.repair(ctx, gaps); err != nil {
		return err
	}
	return a.kit.Restore(ctx, watch, lost)
}
