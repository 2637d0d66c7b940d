package route

import (
	"errors"
	"fmt"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// place appends the item for a document whose body is the current one, and its copies.
// With deletes, the message removes the document from each index that is not a history.
func (w *routing) place(doc *transform.Document, deletes bool) {
	index, named, err := w.resolve(doc.Index)
	switch {
	case !deletes:
		w.add(doc, named, index, err)
	case w.change.Deleted && !w.change.Flattened && w.indexer == nil && !named.rules.sharedIDs():
		w.addDeletedRow(doc, named, index, err)
	case doc.ID != "" || w.rulesOf(named).sharedIDs() || !w.describesRow():
		deletion := *doc
		deletion.Action = transform.ActionDelete
		w.add(&deletion, named, index, err)
	case !w.dropped:
		w.add(doc, named, index, err)
	}
	if named != w.targets.all[0] {
		return
	}
	original := len(w.items) - 1
	for _, t := range w.targets.copies {
		w.placeCopy(*doc, t, deletes, original)
	}
}

// placeCopy appends what an extra index gets for the item with the index original.
func (w *routing) placeCopy(doc transform.Document, t *target, deletes bool, original int) {
	removes := deletes || doc.Action == transform.ActionDelete
	if !t.sharesIDs {
		// What was meant for the default index's ids does not apply.
		doc.ID, doc.Version, doc.Action = "", nil, ""
	}
	if removes && doc.ID == "" && !t.rules.sharedIDs() {
		if removes = false; !deletes || !w.describesRow() || w.dropped {
			return
		}
	}
	if !removes {
		matches, err := w.matches(t.condition)
		if err != nil {
			reject(w.next(t.name.Pattern()), fmt.Errorf("transformConfig.%s.if: %w", t.name, err))
			return
		}
		if removes = !matches; removes && (deletes || !w.outdatesCopy(&doc, &w.items[original], t)) {
			return
		}
	}
	if removes {
		if doc.Action = transform.ActionDelete; !w.mayHold(t) {
			return
		}
	}
	index, err := t.name.For(&w.msg)
	w.add(&doc, t, index, err)
}

func (w *routing) rulesOf(t *target) *Rules {
	if t == nil {
		return &w.opts.Config.Rules
	}
	return &t.rules
}

// add appends one item for an index of t, which may be nil. With nameErr there is no index, and the item fails.
func (w *routing) add(doc *transform.Document, t *target, index string, nameErr error) {
	if err := w.checkName(doc, t, index); err != nil {
		nameErr = err
	}
	if nameErr != nil {
		if index = ""; t != nil {
			index = t.name.Pattern()
		}
		reject(w.next(index), fmt.Errorf("no index name: %w", nameErr))
		return
	}
	it := w.next(index)
	if t != nil {
		it.Definition = t.name.String()
	}
	if err := w.fill(it, doc, w.rulesOf(t)); err != nil {
		reject(it, err)
	}
}

func (w *routing) checkName(doc *transform.Document, t *target, index string) error {
	switch {
	case index != "" && index == w.opts.DeadLetterIndex:
		return errors.New("the name is that of the dead-letter index")
	case t == nil || t.name.Template() == nil || w.targetOf(doc.Index) == nil: // the name is fixed, or the indexer's
		return nil
	case doc.Action == transform.ActionDelete && t.name.Template().Uses("$timestamp"):
		return errDatedDelete
	default:
		return w.aims(t.name.Template())
	}
}

func reject(it *flow.Item, err error) {
	it.Result = flow.Result{Verdict: pipeline.Rejected, Cause: &pipeline.Cause{Stage: pipeline.StageRoute, Reason: err.Error()}}
}

// next appends an item for the index, and numbers it.
func (w *routing) next(index string) *flow.Item {
	const few = 8
	earlier := w.items[w.first:]
	w.items = append(w.items, flow.Item{})
	it := &w.items[len(w.items)-1]
	it.Record, it.Key, it.Index, it.Part = w.record, w.msg.Key, index, int32(w.msg.Part)
	if len(earlier) < few {
		var count int32
		for i := range earlier {
			if earlier[i].Index == index {
				count++
			}
		}
		it.Ordinal = w.ordinal(count)
		return it
	}
	if w.ordinals == nil {
		w.ordinals = make(map[string]int32)
		for i := range earlier {
			w.ordinals[earlier[i].Index]++
		}
	}
	it.Ordinal = w.ordinal(w.ordinals[index])
	w.ordinals[index]++
	return it
}
