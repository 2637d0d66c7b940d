package elastic

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// This file keeps each id in one of the indices behind an alias.

func (t *target) setHome(it *flow.Item, index string) {
	if t.homes == nil {
		t.homes = make(map[*flow.Item]string)
	}
	t.homes[it] = index
}

// homeOf returns the index behind the name to write to, or "" for the name itself.
func (t *target) homeOf(it *flow.Item) string {
	if t.view.pinned && (it.Ordered || t.view.fences(it)) {
		return cmp.Or(t.homes[it], t.view.current)
	}
	if home := t.homes[it]; home != t.view.current {
		return home
	}
	return ""
}

// clearing has the deletes that keep an id out of the other indices behind its alias.
type clearing struct {
	deletes []*flow.Item
	// owners has the write that each delete is for, and held says whether there is a copy to remove.
	owners []*flow.Item
	held   []bool
}

// clear deletes an item's id from indices other than its own. Where they hold no copy, the delete is there to refuse a late one.
func (t *target) clear(it *flow.Item, indices []string, held bool) {
	for _, index := range slices.DeleteFunc(slices.Clone(indices), func(index string) bool { return index == cmp.Or(t.homes[it], t.view.current) }) {
		deletion := &flow.Item{Record: it.Record, Ordered: true, Fenced: it.Fenced && !it.KeepsVersion || !it.Ordered}
		if m, retried := it.Memo.(*memo); retried {
			deletion.Memo = &memo{outranked: m.outranked, conflicts: m.conflicts}
		}
		deletion.Document = transform.Document{Index: it.Index, ID: it.ID, Routing: it.Routing, Action: transform.ActionDelete}
		t.setHome(deletion, index)
		t.clearing.add(deletion, it, held)
	}
}

func (c *clearing) add(deletion, owner *flow.Item, held bool) {
	c.deletes, c.owners, c.held = append(c.deletes, deletion), append(c.owners, owner), append(c.held, held)
}

// awaitClearing holds back a stored item until its other copies are gone.
func (t *target) awaitClearing() {
	for i, deletion := range t.clearing.deletes {
		owner, result := t.clearing.owners[i], deletion.Result
		if m, refused := deletion.Memo.(*memo); refused && m.refusal.Meaning == engine.Conflict {
			t.settleConflict(deletion, m)
			own := memoOf(owner)
			own.outranked, own.conflicts, result = max(own.outranked, m.outranked), max(own.conflicts, m.conflicts), deletion.Result
		}
		// An index that takes no delete takes no late request either.
		if owner.Result.Verdict.IsStored() && !result.Verdict.IsStored() && (t.clearing.held[i] || result.Verdict == pipeline.Pressure || result.Verdict == pipeline.Resend) {
			owner.Result = result
		}
	}
}

// confirmPlaces has the writes sent again that counted on an alias which has changed meanwhile. One that
// named an index is lost if that has left the alias, and one that did not may have missed its document.
func (s *Sink) confirmPlaces(ctx context.Context, t *target) {
	placed := func(it *flow.Item) bool {
		return it.Result.Verdict.IsStored() && it.Script == nil && (it.Ordered || t.homeOf(it) != "")
	}
	if !t.view.alias || t.view.unreadable || !slices.ContainsFunc(t.items, placed) {
		return
	}
	now, blocked := s.catalog.viewAfter(ctx, t.index, time.Now())
	for _, it := range t.items {
		switch home := t.homeOf(it); {
		case !placed(it):
		case blocked != nil:
			it.Result = blocked.result()
		case home != "" && !slices.Contains(now.members, home), home == "" && now.current != t.view.current:
			it.Result = flow.Result{Verdict: pipeline.Resend}
		}
	}
}
