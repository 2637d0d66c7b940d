package route

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/tidwall/sjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// place appends the item for a document whose body is the current one, and its copies.
func (w *routing) place(doc *transform.Document, deleted bool) {
	if deleted {
		doc.Action = transform.ActionDelete
	}
	index, named, err := w.resolve(doc.Index)
	if w.add(doc, named, index, err); named != w.targets.all[0] {
		return
	}
	for _, t := range w.targets.copies {
		copied := *doc
		if id := t.rules.DocumentID; id != nil && id != w.opts.Config.DocumentID {
			// The index has ids of its own, so what was meant for the default index's does not apply.
			if doc.Action == transform.ActionDelete && !t.rules.ownIDs() {
				continue
			}
			copied.ID, copied.Version = "", nil
			if doc.Action != transform.ActionDelete {
				copied.Action = ""
			}
		}
		// A delete may have no body to test, and is harmless where there is no such document.
		if doc.Action != transform.ActionDelete {
			matches, err := t.condition.Match(&w.msg)
			if err != nil {
				reject(w.next(t.name.Pattern()), fmt.Errorf("transformConfig.%s.if: %w", t.name, err))
			}
			if !matches {
				continue
			}
		}
		index, err := t.name.For(&w.msg)
		w.add(&copied, t, index, err)
	}
}

// add appends one item for an index of t, which may be nil. With nameErr there is no index, and the item fails.
func (w *routing) add(doc *transform.Document, t *target, index string, nameErr error) {
	if nameErr == nil && index == w.opts.DeadLetterIndex {
		nameErr = errors.New("the name is that of the dead-letter index")
	}
	if nameErr != nil {
		if index = ""; t != nil {
			index = t.name.Pattern()
		}
		reject(w.next(index), fmt.Errorf("no index name: %w", nameErr))
		return
	}
	it, rules := w.next(index), &w.opts.Config.Rules
	if t != nil {
		it.Definition, rules = t.name.String(), &t.rules
	}
	if err := w.fill(it, doc, rules); err != nil {
		reject(it, err)
	}
}

func reject(it *pipeline.Item, err error) {
	it.Result = pipeline.Result{Verdict: pipeline.Rejected, Cause: &pipeline.Cause{Stage: pipeline.StageRoute, Reason: err.Error()}}
}

// next appends an item for the index, and numbers it.
func (w *routing) next(index string) *pipeline.Item {
	const few = 8
	earlier := w.items[w.first:]
	w.items = append(w.items, pipeline.Item{})
	it := &w.items[len(w.items)-1]
	it.Record, it.Key, it.Index = w.record, w.msg.Key, index
	if len(earlier) < few {
		for i := range earlier {
			if earlier[i].Index == index {
				it.Ordinal++
			}
		}
		return it
	}
	if w.ordinals == nil {
		w.ordinals = make(map[string]int32)
		for i := range earlier {
			w.ordinals[earlier[i].Index]++
		}
	}
	it.Ordinal = w.ordinals[index]
	w.ordinals[index]++
	return it
}

// fill completes an item from the document and the rules, and checks for what would fail a whole request.
func (w *routing) fill(it *pipeline.Item, doc *transform.Document, rules *Rules) (err error) {
	it.Action = cmp.Or(doc.Action, rules.Action, transform.ActionIndex)
	if it.Action != transform.ActionDelete {
		it.Body, it.Shape, it.Schema = w.msg.Body.Raw, w.shape, w.schema
	}
	if err := w.fillID(it, doc.ID, rules.DocumentID); err != nil {
		return fmt.Errorf("documentId: %w", err)
	}
	it.Routed = rules.Routing != nil
	if it.Routing, err = w.render(doc.Routing, rules.Routing); err != nil {
		return fmt.Errorf("routing: %w", err)
	}
	if it.Action != transform.ActionDelete {
		if it.Pipeline, err = w.render(doc.Pipeline, rules.Pipeline); err != nil {
			return fmt.Errorf("pipeline: %w", err)
		}
	}

	takesVersion := it.Ordered && (it.Action == transform.ActionIndex || it.Action == transform.ActionDelete)
	if it.Version = doc.Version; it.Version == nil && takesVersion && rules.Version != nil {
		if it.Version, err = w.version(rules.Version, it.Action); err != nil {
			return fmt.Errorf("version: %w", err)
		}
	}
	if it.Version != nil && (!takesVersion || *it.Version < 0) {
		return errors.New("a version must not be negative, and needs an id and the action index or delete")
	}

	switch it.Action {
	case transform.ActionIndex, transform.ActionCreate:
	case transform.ActionUpdate, transform.ActionUpsert, transform.ActionDelete:
		if it.Action != transform.ActionDelete {
			it.Script = (*pipeline.Script)(rules.Script)
		}
		if it.ID == "" || !it.Ordered && it.Action != transform.ActionUpsert {
			return fmt.Errorf(`no id to %s by; give the record a key, and set sinkConfig.documentId to "key" or a template`, it.Action)
		}
	default:
		return errors.New("the indexer set an unknown action; use one of the transform.Action constants")
	}
	return nil
}

func (w *routing) fillID(it *pipeline.Item, given string, rule *idRule) error {
	switch {
	case given != "":
		it.ID = docid.Fit(given)
	case rule == nil:
	case rule.word == idFromEngine:
		return nil
	case rule.word == idFromKey:
		if it.ID = docid.FromKey(w.msg.Key); it.ID != "" && it.Ordinal > 0 {
			it.ID = docid.Part(it.ID, int(it.Ordinal))
		}
	case rule.template != nil:
		text, err := rule.template.Render(&w.msg)
		if err != nil {
			return err
		}
		if it.ID = docid.Fit(text); text == "" {
			return fmt.Errorf("%s is empty", rule.template)
		}
		if w.overwritesSibling(it) {
			return fmt.Errorf("%s is the same for two documents of this message; add a field that tells them apart", rule.template)
		}
		if rule.fromIDField && it.Body != "" {
			if it.Body, err = sjson.Delete(it.Body, "_id"); err != nil {
				return err
			}
		}
	}
	// A record without a key gets a position id too: under one shared id each would overwrite the last.
	if it.Ordered = it.ID != ""; !it.Ordered {
		it.ID = w.positionID(it.Ordinal)
	}
	return nil
}

// positionID is Record.PositionID, which reads the whole value, called once for all of a record's documents.
func (w *routing) positionID(ordinal int32) string {
	if w.firstID == "" {
		w.firstID = w.record.PositionID(0, w.hides)
	}
	return docid.Sibling(w.firstID, int(ordinal))
}

// overwritesSibling reports whether the latest item would replace an earlier one of its record.
func (w *routing) overwritesSibling(it *pipeline.Item) bool {
	const few = 32
	if it.Ordinal == 0 || it.Action != transform.ActionIndex && it.Action != transform.ActionCreate {
		return false
	}
	earlier := w.items[w.first : len(w.items)-1]
	if len(earlier) <= few {
		for i := len(earlier) - 1; i >= 0; i-- {
			if sibling := &earlier[i]; sibling.ID == it.ID && sibling.Index == it.Index {
				return sibling.Action == it.Action
			}
		}
		return false
	}
	if w.actions == nil {
		w.actions = make(map[documentKey]transform.Action)
	}
	for ; w.noted < len(earlier); w.noted++ {
		sibling := &earlier[w.noted]
		w.actions[documentKey{sibling.Index, sibling.ID}] = sibling.Action
	}
	return w.actions[documentKey{it.Index, it.ID}] == it.Action
}

type documentKey struct{ index, id string }

func (w *routing) render(given string, template *expression.Template) (string, error) {
	if given != "" || template == nil {
		return given, nil
	}
	return template.Render(&w.msg)
}

func (w *routing) version(rule *versionRule, action transform.Action) (*int64, error) {
	if rule.template == nil {
		return new(w.record.Offset), nil
	}
	text, err := rule.template.Render(&w.msg)
	if err != nil {
		if action == transform.ActionDelete {
			return nil, nil // it may have no field to read, and then deletes whatever is there
		}
		return nil, err
	}
	version, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return nil, fmt.Errorf("%s is not a whole number", rule.template)
	}
	return &version, nil
}
