package elastic

import (
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// A Sink must not change an item. Where it has to send something else, it sends a draft: a copy that stands for one item or several.

// draft returns a copy of the last of the items, with a valid body, that stands for them all.
func (t *target) draft(items []*flow.Item, body string) *flow.Item {
	draft := new(*items[len(items)-1])
	if t.drafts == nil {
		t.drafts = make(map[*flow.Item][]*flow.Item)
	}
	t.drafts[draft] = items
	setBody(draft, body)
	return draft
}

func setBody(draft *flow.Item, body string) {
	if body != draft.Body && draft.Action != transform.ActionDelete {
		draft.Body, draft.Shape, _ = jsonscan.Object(body)
	}
}

// rewrite has another valid body sent for the item at a position.
func (t *target) rewrite(i int, body string) {
	if t.drafts[t.items[i]] != nil {
		setBody(t.items[i], body)
		return
	}
	if t.drafts == nil {
		t.items = slices.Clone(t.items)
	}
	t.items[i] = t.draft([]*flow.Item{t.items[i]}, body)
}

// dropOldRescues forgets what was cut from a draft whose body has changed since its last attempt.
func (t *target) dropOldRescues() {
	for draft := range t.drafts {
		if m, retried := draft.Memo.(*memo); retried && m.rescue.whole != draft.Body {
			m.rescue = rescue{}
		}
	}
}

// conclude gives each item the outcome of its draft, and frees the rescues that are done.
func (t *target) conclude() {
	for _, it := range t.items {
		// An ordered write may yet be repeated, after an earlier one to its id.
		if it.Result.Verdict == pipeline.Rescued && (!it.Ordered || t.drafts[it] != nil) {
			it.Memo = nil
		}
	}
	for draft, items := range t.drafts {
		last, earlier := items[len(items)-1], items[:len(items)-1]
		last.Result, last.Memo = draft.Result, draft.Memo
		switch {
		case draft.Result.Verdict.IsStored():
			setResults(earlier, flow.Result{Verdict: pipeline.Stored})
		case draft.Result.Verdict == pipeline.Rejected && len(earlier) > 0:
			for _, it := range items { // any of them may be to blame
				it.Result, it.Memo = flow.Result{Verdict: pipeline.Resend}, &memo{alone: true}
			}
		default:
			setResults(earlier, draft.Result)
		}
	}
}
