package recovery

import (
	"context"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/audit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/audit/spool"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// These bound the records that are looked up together.
const (
	lookupItems = 1000
	lookupBytes = 6 << 20
)

// Account is what became of a record.
type Account struct {
	// Ruling is the highest of the record's, and Ref names its write.
	audit.Ruling
	audit.Ref
	// Tag is the one that the record was added with.
	Tag int64
}

// Examination gathers the evidence on records, and accounts for each.
type Examination struct {
	Watch *Watch
	// OnEvidence, which is optional, sees the evidence on each write.
	OnEvidence func(audit.Evidence)
	// StandIn, which is optional, makes the items that the indexer may have made. A record
	// that is found under their position ids is not passed to the indexer.
	StandIn flow.Transformer

	bridge *Bridge
	// read holds the offsets that the bridge has read of each partition, since it took over the group.
	read     map[offsets.ID]offsets.Range
	conclude func(Account)

	queue *Queue
	// batch has the records that await a look-up, and guessed those with the stand-in's items.
	batch, guessed lookup
	// pending has the rulings on the records that have a flaw or await an answer.
	pending *spool.Spool
	codec   spool.Codec
	// schedule is nil unless the examination is for a repair.
	schedule *audit.Schedule
}

type routed struct {
	items []flow.Item
	tag   int64
}

// lookup is records that are looked up together.
type lookup struct {
	records      []routed
	items, bytes int
}

func (l *lookup) add(r routed) (full bool) {
	l.records, l.items, l.bytes = append(l.records, r), l.items+len(r.items), l.bytes+Weight(r.items[0].Record, r.items)
	return l.items >= lookupItems || l.bytes >= lookupBytes
}

// Examine returns an Examination, which the caller closes. It calls conclude once for each record. Those with a flaw come in order.
func (b *Bridge) Examine(partitions []kafkaread.Partition, forRepair bool, conclude func(Account)) *Examination {
	e := &Examination{
		Watch: b.NewWatch(forRepair), bridge: b, queue: b.NewQueue(), conclude: conclude,
		read: make(map[offsets.ID]offsets.Range), pending: spool.New(b.Pipeline.Observer.Logger),
	}
	for _, p := range partitions {
		read := offsets.Range{ID: p.ID, From: p.End, To: p.Committed}
		if p.Note != nil {
			read.From = p.Note.From
		}
		e.read[p.ID] = read
	}
	if forRepair {
		e.schedule = audit.NewSchedule(b.Pipeline.Observer.Logger)
	}
	return e
}

// Close frees the examination's files.
func (e *Examination) Close() {
	e.Watch.Close()
	e.pending.Close()
	if e.schedule != nil {
		e.schedule.Close()
	}
}

// Add takes a record.
func (e *Examination) Add(ctx context.Context, record *flow.Record, tag int64) error {
	if e.StandIn != nil {
		return e.guess(ctx, record, tag)
	}
	return e.route(ctx, record, tag)
}

func (e *Examination) route(ctx context.Context, record *flow.Record, tag int64) error {
	return e.queue.Add(ctx, record, func(items []flow.Item) error {
		if len(items) == 0 {
			e.conclude(Account{Ref: audit.Ref{Position: record.Position}, Tag: tag})
			return nil
		}
		if e.Watch.include(record.Timestamp); !e.batch.add(routed{items, tag}) {
			return nil
		}
		return e.lookUp(ctx)
	})
}

func (e *Examination) lookUp(ctx context.Context) error {
	return e.gatherEvidence(ctx, &e.batch, func(evidence []audit.Evidence, tag int64) error {
		e.account(evidence, tag)
		return nil
	})
}

// gatherEvidence empties a batch, and calls use with the evidence on each of its records.
func (e *Examination) gatherEvidence(ctx context.Context, batch *lookup, use func(evidence []audit.Evidence, tag int64) error) error {
	var items []*flow.Item
	for _, r := range batch.records {
		for i := range r.items {
			items = append(items, &r.items[i])
		}
	}
	findings, err := e.bridge.Store.Find(ctx, items, stored.CompareOwnIDs|stored.KeepContent)
	if err != nil {
		return err
	}
	var unplaced []*flow.Record
	for i, it := range items {
		if findings[i].State != stored.InPlace {
			unplaced = append(unplaced, it.Record)
		}
	}
	letters, err := e.bridge.Letters.At(ctx, slices.Compact(unplaced))
	if err != nil {
		return err
	}
	for _, r := range batch.records {
		evidence := make([]audit.Evidence, len(r.items))
		for i := range r.items {
			it, found := &r.items[i], findings[i]
			// An alias may also show an index that the record goes to on purpose.
			found.Docs = slices.DeleteFunc(slices.Clone(found.Docs), func(doc query.Hit) bool {
				return doc.Index != it.Index && len(found.Docs) > 1 && slices.ContainsFunc(r.items, func(other flow.Item) bool { return other.Index == doc.Index })
			})
			evidence[i] = audit.Evidence{
				Item: it, Found: found, Lettered: found.State != stored.InPlace && letters.Covers(it, r.items),
				Read: e.read[offsets.IDAt(it.Record.Position)], Indexer: e.bridge.Indexer != "",
			}
		}
		if err := use(evidence, r.tag); err != nil {
			return err
		}
		findings = findings[len(r.items):]
	}
	clear(batch.records)
	*batch = lookup{records: batch.records[:0]}
	return nil
}

// account takes the evidence on one record.
func (e *Examination) account(evidence []audit.Evidence, tag int64) {
	var (
		decided []Account
		worst   Account
	)
	for _, ev := range evidence {
		if e.OnEvidence != nil {
			e.OnEvidence(ev)
		}
		e.Watch.Note(ev.Item, ev.Lettered)
		ruling, claim := audit.Rule(ev)
		if claim != nil {
			e.Watch.Ask(ev.Item, claim, ruling, tag)
			continue
		}
		account := Account{ruling, audit.RefOf(ev.Item), tag}
		if decided = append(decided, account); account.Verdict > worst.Verdict {
			worst = account
		}
		if ruling.Verdict == audit.Missing && e.schedule != nil {
			e.schedule.Add(audit.Task{Ref: account.Ref})
		}
	}
	if len(decided) == len(evidence) && !worst.Verdict.IsFlaw() {
		e.conclude(worst)
		return
	}
	for _, account := range decided {
		e.keep(account)
	}
}

func (a *Account) code(c *spool.Codec) {
	a.Ref.Code(c)
	a.Ruling.Code(c)
	spool.Number(c, &a.Tag)
}

func (e *Examination) keep(account Account) {
	account.code(e.codec.Reset())
	e.pending.Add(e.codec.Entry)
}

// eachPending calls visit for each ruling that was kept, in the order of positions.
func (e *Examination) eachPending(visit func(Account) error) error {
	return e.pending.Each(func(entry []byte) error {
		var account Account
		account.code(spool.Read(entry))
		return visit(account)
	})
}

// Finish looks for later writes, and concludes every record.
func (e *Examination) Finish(ctx context.Context) error {
	for _, step := range []func(context.Context) error{e.lookUpGuesses, e.queue.Flush, e.lookUp, e.Watch.LookAhead} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	err := e.Watch.Plan(e.schedule, func(q *audit.Question, answer audit.Answer) audit.Choice {
		ruling := q.Ruling.Given(answer)
		e.keep(Account{ruling, q.Ref, q.Ticket})
		lost := ruling.Verdict == audit.Missing && e.schedule != nil
		return audit.Choice{Send: lost, Follow: lost}
	})
	if err != nil || e.pending.Len() == 0 {
		return err
	}
	var worst Account
	err = e.eachPending(func(next Account) error {
		if worst.Position != next.Position && worst.Topic != "" {
			e.conclude(worst)
		}
		if worst.Position != next.Position || next.Verdict > worst.Verdict {
			worst = next
		}
		return ctx.Err()
	})
	e.conclude(worst)
	return err
}

// Resend follows Finish. It writes what is missing, and tells onFailure of each write that fails, perhaps concurrently.
func (e *Examination) Resend(ctx context.Context, onFailure func(*flow.Item)) error {
	return e.Watch.Rewrite(ctx, e.schedule, Delivery{OnFailure: func(it *flow.Item) bool {
		onFailure(it)
		return true
	}})
}

// RemoveCopies follows Finish. It deletes the duplicates and stale copies, and returns the engine's refusal for each index that kept its own.
func (e *Examination) RemoveCopies(ctx context.Context) (refusals map[string]error, _ error) {
	refusals = make(map[string]error)
	copies, count := make(map[string][]query.Hit), 0
	flush := func() error {
		for index, docs := range copies {
			if refusals[index] == nil {
				refusals[index] = e.bridge.Store.Remove(ctx, docs)
			}
		}
		clear(copies)
		return ctx.Err()
	}
	err := e.eachPending(func(account Account) error {
		for _, doc := range account.Copies {
			copies[doc.Index] = append(copies[doc.Index], doc)
		}
		if count++; count%lookupItems == 0 {
			return flush()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return refusals, flush()
}
