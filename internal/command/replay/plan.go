package replay

import (
	"context"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/audit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/setaside"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/route"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// The reasons for holding an entry.
const (
	reasonGone    = "Kafka no longer has the record, and no whole copy of it was kept"
	reasonPartial = "it holds a file's record that is damaged or cut short; correct the file or sinkConfig.bulk.maxMessageBytes, and import it again"
	reasonHidden  = "Kafka no longer has the record, and its letter lacks what filters hide; pass --partial to write what it has"
	reasonKeyless = "Kafka no longer has the record, and its letter lacks the key that would name its document"
	// The body is the one after the filters, so only the mapping can have changed for it.
	reasonNoRewrite = "Kafka no longer has the record, and its document cannot be rewritten in a data stream or without its ingest pipeline"
	reasonBlind     = "Kafka no longer has the record, and may have lost a later write to its id too; pass --out-of-order to write it anyway"
	reasonScripted  = "a later record has run a script on its document; pass --out-of-order to apply it after that one"
	reasonUnclaimed = "it does not name its group, and this config would move or drop it"
	reasonNotTaken  = "the engine kept the document that it has under this id; for a data stream, roll it over first"
)

// job is a record, and the entries that name it.
type job struct {
	record  flow.Record
	entries []*setaside.Entry
	// gone is set when the record is an entry's copy. A rescued document's comes with its trace ids.
	gone  bool
	trace []string
	// firstID is the position id of the first document, if the record is too little to tell it.
	firstID string
	items   []flow.Item
	steps   []step
	result
}

// step is what is to be done about one of a job's items.
type step struct {
	item  *flow.Item
	found stored.Finding
	// named is set if an entry stands for the item.
	named bool
	// own lists the documents under the item's id that are rescued entries.
	own        []query.Hit
	write      *write
	send       bool
	superseded bool
	// stale lists the documents that must go once the item is stored.
	stale []query.Hit
}

func (s *step) evidence() audit.Evidence { return audit.Evidence{Item: s.item, Found: s.found} }

// route makes a job's items, and then calls use: now or later, but in the order of the jobs.
func (r *replay) route(ctx context.Context, queue *recovery.Queue, j *job, use func(*job) error) error {
	if !j.gone || !r.opts.Rescued {
		return queue.Add(ctx, &j.record, func(items []flow.Item) error {
			j.items = items
			return use(r.withSteps(j))
		})
	}
	if err := queue.Flush(ctx); err != nil {
		return err
	}
	if err := r.asRescued(ctx, j); err != nil {
		return err
	}
	return use(r.withSteps(j))
}

func (r *replay) withSteps(j *job) *job {
	if j.firstID != "" {
		r.identify(j)
	}
	// A truncate is never applied, so its letter goes when somebody asks for it by its reason.
	if len(j.items) == 1 && route.IsTruncate(&j.items[0]) && strings.Contains(strings.ToLower(r.opts.Reason), "truncate") {
		j.items = nil
	}
	j.steps = make([]step, len(j.items))
	for i := range j.items {
		j.steps[i].item = &j.items[i]
	}
	return j
}

// identify gives the items of a partial copy the position ids that the whole record's would have.
func (r *replay) identify(j *job) {
	own, positional := false, false
	for i := range j.items {
		if it := &j.items[i]; it.Ordered {
			own = true
		} else if it.ID != "" {
			it.ID, positional = docid.Sibling(j.firstID, int(it.Ordinal)), true
		}
	}
	if r.Keyed && positional && !own {
		j.conclude(held, reasonKeyless)
	}
}

// plan decides what to send, as far as the engine tells.
func (r *replay) plan(ctx context.Context, jobs []*job, later *laterWrites) error {
	if err := r.find(ctx, jobs, stored.CompareOwnIDs, func(*job, *step) bool { return true }); err != nil {
		return err
	}
	// A document that is the entry itself is replaced whatever it holds, so it is not fetched.
	err := r.find(ctx, jobs, stored.ComparePositionIDs, func(j *job, s *step) bool {
		docs := len(s.found.Docs)
		return !s.item.Ordered && (docs > 1 || docs == 1 && !(s.found.Rescued && slices.ContainsFunc(j.entries, s.holds)))
	})
	if err != nil {
		return err
	}
	for _, j := range jobs {
		if err := r.match(ctx, j); err != nil {
			return err
		}
		for i := range j.steps {
			s := &j.steps[i]
			if j.firstID != "" && !s.item.Ordered && len(s.found.Docs) > 0 {
				continue // that document was made from the whole record
			}
			if s.decide() {
				s.write = later.writeOf(j, i, r.Deletes)
			}
		}
	}
	return nil
}

// find looks up the steps that are wanted.
func (r *replay) find(ctx context.Context, jobs []*job, detail stored.Detail, wanted func(*job, *step) bool) error {
	var (
		steps []*step
		items []*flow.Item
	)
	for _, j := range jobs {
		for i := range j.steps {
			if s := &j.steps[i]; wanted(j, s) {
				steps, items = append(steps, s), append(items, s.item)
			}
		}
	}
	findings, err := r.Bridge.Store.Find(ctx, items, detail)
	for i, found := range findings {
		steps[i].found = found
	}
	return err
}

// asRescued makes the item that rewrites a rescued document from its own copy, where it is.
func (r *replay) asRescued(ctx context.Context, j *job) error {
	entry := j.entries[0]
	appendOnly, err := r.Bridge.Store.AppendOnly(ctx, entry.Doc.Index)
	body, shape, damage := jsonscan.Object(string(j.record.Value))
	if err != nil || damage != nil || r.Pipelines || appendOnly {
		j.conclude(held, reasonNoRewrite)
		return err
	}
	_, positional := docid.Parse(entry.Doc.ID)
	j.items = []flow.Item{{
		Document: transform.Document{Index: entry.Doc.Index, ID: entry.Doc.ID, Routing: entry.Doc.Routing, Action: transform.ActionIndex, Body: body},
		Record:   &j.record, Key: j.record.Key, Trace: j.trace,
		Ordinal: int32(entry.Ordinal), Shape: shape, Ordered: !positional,
	}}
	return nil
}

// decide leaves alone the record's other documents that are stored. It returns true if the write
// depends on what later records did.
func (s *step) decide() bool {
	it, state, own := s.item, s.found.State, s.own != nil
	if own && it.Action != transform.ActionDelete {
		it.Action, it.Script = transform.ActionIndex, nil // nothing else replaces a document
	}
	switch {
	case it.Result.Verdict == pipeline.Rejected:
		s.send = s.named
		return false
	case s.evidence().Outranked() && !own:
		s.superseded = true
	case it.Ordered && state != stored.Untraceable:
		// A write in place is sent all the same, since an interrupted replay may have left later ones undone.
		s.send = s.named && (it.Script == nil || state != stored.InPlace) || state == stored.Absent && it.Script == nil
	case state == stored.InPlace && !(own && s.found.Rescued):
		s.stale = s.own
	default:
		s.send = s.named || state == stored.Absent
	}
	if s.send && it.Ordered {
		s.stale = s.own
	} else if s.send && len(s.found.Docs) > 0 {
		s.stale, it.Action, it.Script = s.found.Docs, transform.ActionIndex, nil // under a position id, all are the record's
	}
	return s.send && it.Ordered
}

// order withdraws the writes that would undo later ones.
func (r *replay) order(j *job) {
	for i := range j.steps {
		s := &j.steps[i]
		if s.write == nil {
			continue
		}
		switch {
		case s.write.Superseded:
			s.send, s.superseded, s.stale = false, true, nil
		case r.opts.OutOfOrder:
		case s.write.LastScript >= 0:
			j.conclude(held, reasonScripted)
		case s.write.blind:
			j.conclude(held, reasonBlind)
		}
	}
	for i := range j.steps {
		if s := &j.steps[i]; j.outcome == held {
			s.send, s.stale = false, nil
		} else if s.superseded && s.named {
			j.conclude(superseded, "")
		} else if !s.send && s.named {
			j.conclude(placed, "")
		}
	}
}
