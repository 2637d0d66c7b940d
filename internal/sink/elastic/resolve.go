package elastic

import (
	"cmp"
	"context"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/bulkline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// This file turns the items that depend on what is stored into writes of whole documents, each in
// the index that has it. The engine's own update takes no version, so it could land late unnoticed.

// needs says what must be known of an item's stored document.
type needs struct{ body, version, place bool }

func (n needs) any() bool { return n.body || n.version || n.place }

func keepsColumns(it *flow.Item) bool {
	return len(it.Unchanged) > 0 && it.Ordered && it.Action == transform.ActionIndex
}

func (s *Sink) needsOf(it *flow.Item, v *view) (n needs) {
	n.body = keepsColumns(it) && !v.dataStream
	if v.unreadable || v.timeSeries || it.ID == "" {
		return n
	}
	n.place = v.rollsOver() && len(v.members) > 1 && (it.MayRepeat() || it.Ordered && v.alias)
	switch {
	case !v.fences(it):
	case flow.Merges(it.Action):
		// An index's own ingest pipeline would run again on what it has already changed.
		n.body, n.version = !v.ingests, !v.ingests
	default:
		n.version = n.body || it.Ordered && (it.Lease() == nil || it.KeepsVersion)
	}
	return n
}

// run is the items of one write that have one address.
type run struct {
	holding
	items []*flow.Item
	needs
}

// resolve replaces the items that depend on what is stored by drafts. The pipeline has no other write to their ids in flight.
func (s *Sink) resolve(ctx context.Context, t *target) *obstacle {
	if !slices.ContainsFunc(t.items, func(it *flow.Item) bool { return t.view.needsOrder(it) && s.needsOf(it, &t.view).any() }) {
		t.items = t.coalesce(t.items)
		return nil
	}
	runs := s.runsOf(t)
	var questions []question
	for _, r := range runs {
		if r.needs.any() {
			questions = append(questions, question{addressOf(r.items[0]), r.needs.body})
		}
	}
	holdings, err := s.readHoldings(ctx, t, questions)
	if isDenied(err) && !t.view.unreadable {
		t.view = s.catalog.noteUnreadable(t.index)
		return s.resolve(ctx, t)
	}
	if err != nil {
		t.index.forget() // an index behind the name may be gone
		return &obstacle{"read from index " + t.index.name, err}
	}
	for _, r := range runs {
		if held := holdings[addressOf(r.items[0])]; held != nil {
			r.holding = *held
		}
	}
	present, err := s.confirmAbsence(ctx, t, runs)
	if err != nil {
		return &obstacle{"look for a document in index " + t.index.name, err}
	}
	t.items = make([]*flow.Item, 0, len(t.items))
	for _, r := range runs {
		switch {
		case present[r]:
			setResults(r.items, flow.Result{Verdict: pipeline.Pressure, Cause: &pipeline.Cause{
				Stage: pipeline.StageIndex, Reason: "a replica does not have its document yet", Remedy: engine.WaitRemedy,
			}})
		case r.needs.any():
			s.resolveRun(t, r)
		default:
			t.items = append(t.items, t.coalesce(r.items)...)
		}
	}
	return nil
}

// runsOf relies on the pipeline, which puts the writes to one id next to each other.
func (s *Sink) runsOf(t *target) []*run {
	var runs []*run
	for i, it := range t.items {
		if i == 0 || !it.Ordered || addressOf(it) != addressOf(t.items[i-1]) {
			runs = append(runs, new(run))
		}
		r, n := runs[len(runs)-1], s.needsOf(it, &t.view)
		r.items, r.needs = t.items[i-len(r.items):i+1], needs{r.needs.body || n.body, r.needs.version || n.version, r.place || n.place}
	}
	return runs
}

// resolveRun makes one write of the run's first items, and leaves the others for the next attempt. Of two
// writes that each count on the version before, the second could pass where the first has met a conflict.
func (s *Sink) resolveRun(t *target, r *run) {
	first, found := r.items[0], len(r.indices) > 0
	adds := first.Action == transform.ActionIndex || first.Action == transform.ActionCreate
	if found && adds && (t.view.dataStream || !first.Ordered && r.indices[0] != t.view.current) {
		first.Result.Verdict = pipeline.Stored // an earlier delivery, in an index that may be read-only by now
		setResults(r.items[1:], flow.Result{Verdict: pipeline.Resend})
		return
	}
	// Items that need only their place go as they are.
	count := slices.IndexFunc(r.items, func(it *flow.Item) bool { return t.view.fences(it) || s.needsOf(it, &t.view).body })
	if count < 0 {
		count = len(r.items)
	}
	writes := r.items[:count]
	if count == 0 {
		var draft *flow.Item
		if draft, count = s.fold(t, r); draft != nil {
			writes = []*flow.Item{draft}
		}
	}
	setResults(r.items[count:], flow.Result{Verdict: pipeline.Resend})
	if t.items = append(t.items, writes...); !found || !r.place || t.view.dataStream {
		return
	}
	for i, it := range writes {
		if t.setHome(it, r.indices[0]); i == 0 {
			t.clear(it, r.indices[1:], true)
		}
	}
}

// confirmAbsence asks the primary shard about the ids that were not found after a conflict. Such a
// conflict is with a delete, unless the copy that answered does not yet have a rival's new document.
// It returns the runs that are not absent after all.
func (s *Sink) confirmAbsence(ctx context.Context, t *target, runs []*run) (map[*run]bool, error) {
	var (
		lines   []byte
		doubted []*run
	)
	for _, r := range runs {
		if it := r.items[0]; r.needs.body && len(r.indices) == 0 && r.outranked() > 0 {
			line := bulkline.Action{Verb: "update", Index: t.view.current, ID: it.ID, Routing: cmp.Or(it.Routing, t.view.routing)}
			lines, doubted = append(line.Append(lines), `{"doc":{}}`+"\n"...), append(doubted, r)
		}
	}
	if doubted == nil {
		return nil, nil
	}
	refused, err := s.bulk.exchange(ctx, lines, len(doubted))
	present := make(map[*run]bool)
	for _, r := range doubted {
		present[r] = true
	}
	for _, answer := range refused {
		if answer.Type == "document_missing_exception" {
			delete(present, doubted[answer.position])
		} else if answer.Meaning < engine.Unmappable {
			err = answer.Error
		}
	}
	return present, err
}

// outranked returns the highest version that a conflict of the run's items has named.
func (r *run) outranked() (version int64) {
	for _, it := range r.items {
		if m, retried := it.Memo.(*memo); retried {
			version = max(version, m.outranked)
		}
	}
	return version
}

// fold applies the run's items to the stored body for as long as one write can stand for them. It
// returns that write and how many items it took, or no write for an item that has its result.
func (s *Sink) fold(t *target, r *run) (draft *flow.Item, count int) {
	var (
		body, exists = r.holding.body, len(r.indices) > 0
		version      = r.holding.version
		stamped      bool
		unknown      []string
	)
	if !exists {
		version = r.outranked() // that of a delete, which only a conflict tells
	}
	for ; count < len(r.items); count++ {
		it := r.items[count]
		// A document whose source cannot be read is left to the engine's update.
		resolves := t.view.fences(it) && (!flow.Merges(it.Action) || s.needsOf(it, &t.view).body && (body != "" || !exists))
		missing := resolves && it.Action == transform.ActionUpdate && !exists
		if count > 0 && (!resolves || missing || it.Pipeline != "" || t.view.ingests || !isOpen(r.items[count-1])) {
			break
		}
		if missing {
			it.Result = flow.Result{Verdict: pipeline.Rejected, Cause: &pipeline.Cause{
				Stage: pipeline.StageIndex, Reason: "there is no document to update", Remedy: engine.UpsertRemedy,
			}}
			return nil, 1
		}
		switch {
		case flow.Merges(it.Action) && !resolves:
			return t.draft(r.items[:1], it.Body), 1
		case flow.Merges(it.Action) && exists:
			body = merge(body, it.Body)
		case flow.Merges(it.Action):
			body, unknown = it.Body, it.Unchanged
		case keepsColumns(it):
			body, unknown = stored.Complete(it.Body, body, it.Unchanged)
		default:
			body, unknown, stamped = it.Body, nil, stamped || !s.needsOf(it, &t.view).version
		}
		if exists = it.Action != transform.ActionDelete; !resolves {
			count++
			break
		}
	}
	keepsVersion := !slices.ContainsFunc(r.items[:count], func(it *flow.Item) bool { return !it.KeepsVersion })
	if keepsVersion && len(r.indices) == 0 {
		setResults(r.items[:count], flow.Result{Verdict: pipeline.Stored})
		return nil, count
	}
	draft = t.draft(r.items[:count], body)
	if draft.Unchanged, draft.Unknown = nil, slices.Concat(unknown, draft.Unknown); flow.Merges(draft.Action) {
		draft.Action = transform.ActionIndex
	}
	if draft.KeepsVersion = keepsVersion; keepsVersion {
		draft.Version = &version
	} else if t.view.fences(draft) && !stamped {
		draft.Version = new(version + 1)
	}
	return draft, count
}

// isOpen reports whether a later item may join the write of this one.
func isOpen(it *flow.Item) bool {
	m, retried := it.Memo.(*memo)
	return it.Pipeline == "" && (!retried || !m.alone && m.rescue.rounds == 0)
}

// merge does what the engine's update does: objects merge by key, and anything else replaces.
func merge(body, change string) string {
	merged := jsonedit.Parse(body)
	merged.Merge(jsonedit.Parse(change), func(_, old, added string) string {
		if jsonedit.IsObject(old) && jsonedit.IsObject(added) {
			return merge(old, added)
		}
		return added
	})
	return merged.JSON()
}

func setResults(items []*flow.Item, result flow.Result) {
	for _, it := range items {
		it.Result = result
	}
}
