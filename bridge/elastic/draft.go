package elastic

import (
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/jsonscan"
)

// rewrite has a copy with another valid body sent in place of an item, which a Sink must not change.
func (t *target) rewrite(i int, body string) *pipeline.Item {
	it := t.items[i]
	if t.drafts == nil {
		t.drafts, t.items = make(map[*pipeline.Item]*pipeline.Item), slices.Clone(t.items)
	}
	if t.drafts[it] == nil {
		draft := new(*it)
		t.drafts[draft], t.items[i], it = it, draft, draft
	}
	it.Body, it.Shape, _ = jsonscan.Object(body)
	return it
}

// conclude gives each rewritten item the outcome of its copy, and frees the rescues that are done.
func (t *target) conclude() {
	for _, it := range t.items {
		// An ordered write may yet be repeated, after an earlier one to its id.
		if it.Result.Verdict == pipeline.Rescued && (!it.Ordered || needsStored(it)) {
			it.Memo = nil
		}
	}
	for draft, it := range t.drafts {
		it.Result, it.Memo = draft.Result, draft.Memo
	}
}
