package elastic

import (
	"cmp"
	"context"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// A position id has several forms, and the filters that hide values decide which. A record that is
// read again under other filters may so have a twin: its earlier document, which this file removes.

// removeTwins has the request delete the documents that an index has under the other ids of its items.
func (s *Sink) removeTwins(ctx context.Context, t *target, otherIDs func(*flow.Item) []string) *obstacle {
	if t.view.unreadable || t.view.timeSeries {
		return nil
	}
	var (
		questions []question
		owners    []*flow.Item
	)
	ownWork := t.index.created.Load()
	for _, it := range t.items {
		// In an index that this process made, only an earlier owner of the partition can have put one.
		if !it.MayRepeat() || ownWork && !it.Resumed() {
			continue
		}
		for _, id := range otherIDs(it) {
			questions, owners = append(questions, question{address: address{id, t.routingOf(it)}}), append(owners, it)
		}
	}
	if questions == nil {
		return nil
	}
	holdings, err := s.readHoldings(ctx, t, questions)
	switch blocked := (&obstacle{"look for earlier documents in index " + t.index.name, err}); {
	case err == nil:
	case isDenied(err):
		t.view = s.catalog.noteUnreadable(t.index)
	case blocked.result().Verdict == pipeline.Pressure:
		t.index.forget() // an index behind the name may be gone
		return blocked
	default: // if the index takes no writes either, they will say why, and be looked up again
		s.opts.Observer.Folded.Warn("cannot look for documents from before a change of the hiding filters", t.index.name,
			"index", t.index.name, "reason", blocked.result().Cause.Reason)
	}
	for i, q := range questions {
		if held := holdings[q.address]; held != nil {
			for _, index := range held.indices {
				twin := transform.Document{Index: index, ID: q.id, Routing: cmp.Or(q.routing, t.view.routing), Action: transform.ActionDelete}
				t.clearing.add(&flow.Item{Record: owners[i].Record, Document: twin}, owners[i], false)
			}
		}
	}
	return nil
}

func (t *target) routingOf(it *flow.Item) string {
	if t.index.holdsLetters {
		return ""
	}
	return it.Routing
}

// otherDocumentIDs is for removeTwins.
func otherDocumentIDs(it *flow.Item) []string {
	if it.Ordered || it.ID == "" {
		return nil
	}
	return it.OtherPositionIDs(it.ID)
}

// tellOfTwins logs those that the engine would not delete. To wait would stop a bridge that needs no such right otherwise.
func (s *Sink) tellOfTwins(t *target) {
	for _, deletion := range t.clearing.deletes {
		if result := deletion.Result; !deletion.Ordered && (result.Verdict == pipeline.Blocked || result.Verdict == pipeline.Rejected) {
			s.opts.Observer.Folded.Warn("a record's document from before a change of the hiding filters stays beside its new one", deletion.Index,
				"position", deletion.Record.Position.String(), "index", deletion.Index, "reason", result.Cause.Reason,
				"remedy", "allow deletes in the index, and read the records again with run --from")
		}
	}
}
