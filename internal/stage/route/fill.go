package route

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/tidwall/sjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/debezium"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// fill completes an item from the document and the rules, and checks for what would fail a whole request.
func (w *routing) fill(it *flow.Item, doc *transform.Document, rules *Rules) (err error) {
	it.Action = cmp.Or(doc.Action, rules.Action, transform.ActionIndex)
	if it.Action != transform.ActionDelete {
		it.Body, it.Shape, it.Schema = w.msg.Body.Raw, w.shape, w.schema
	}
	if w.change.HasGaps && debezium.Mentions(doc.Index+doc.ID+doc.Routing) {
		return fmt.Errorf("the indexer named the document by a column that the change leaves out; %s", debezium.WholeRows)
	}
	if limit := w.opts.MaxDocumentValues; limit > 0 && jsonscan.HasMoreValues(it.Body, limit) {
		return fmt.Errorf("the document has more than %d values, which could exhaust a node's memory; split it, or raise sinkConfig.bulk.maxDocumentValues", limit)
	}
	if err := w.fillID(it, doc.ID, rules.DocumentID); err != nil {
		return fmt.Errorf("documentId: %w", err)
	}
	if w.captured && it.Body != "" {
		w.fillGaps(it)
		moveID(it)
	}
	it.Routed = rules.Routing != nil
	if it.Routing, err = w.render(doc.Routing, rules.Routing); err != nil {
		return fmt.Errorf("routing: %w", err)
	}
	if it.Action != transform.ActionDelete {
		if it.Pipeline, err = w.render(doc.Pipeline, rules.Pipeline); err != nil {
			return fmt.Errorf("pipeline: %w", err)
		}
		if it.Pipeline != "" && flow.Merges(it.Action) {
			return fmt.Errorf("pipeline: %w", errMergeSkipsPipeline)
		}
	}

	if it.Ordered || doc.Version != nil {
		if err := w.fillVersion(it, doc, rules); err != nil {
			return err
		}
	}

	switch it.Action {
	case transform.ActionIndex, transform.ActionCreate:
	case transform.ActionUpdate, transform.ActionUpsert, transform.ActionDelete:
		if it.Action != transform.ActionDelete && rules.Script != nil {
			it.Script, it.MayDelete = &rules.Script.Script, rules.Script.setsOp
		}
		if it.ID == "" || !it.Ordered && it.Action != transform.ActionUpsert {
			return fmt.Errorf(`no id to %s by; give the record a key, and set sinkConfig.documentId to "key" or a template`, it.Action)
		}
		if !it.Ordered && it.Script == nil {
			it.Action = transform.ActionIndex // under a position id there is nothing to merge with, and this can be rescued
		}
	default:
		return errors.New("the indexer set an unknown action; use one of the transform.Action constants")
	}
	return nil
}

func (w *routing) fillVersion(it *flow.Item, doc *transform.Document, rules *Rules) (err error) {
	takesVersion := it.Ordered && (it.Action == transform.ActionIndex || it.Action == transform.ActionDelete)
	if it.Version = doc.Version; it.Version == nil && takesVersion && rules.Version.givesVersions() {
		if it.Version, err = w.version(rules.Version, it.Action); err != nil {
			return fmt.Errorf("version: %w", err)
		}
	}
	unversioned := it.Ordered && it.Version == nil && !rules.Version.isNone()
	it.KeepsVersion = unversioned && it.Action == transform.ActionDelete && (w.indexer != nil || rules.Version != nil)
	it.Fenced = it.KeepsVersion || unversioned && rules.Version == nil
	if it.Version != nil && (!takesVersion || *it.Version < 0) {
		return errors.New("a version must not be negative, and needs an id and the action index or delete")
	}
	return nil
}

func (w *routing) fillID(it *flow.Item, given string, rule *idRule) (err error) {
	switch {
	case given != "":
		if it.ID = docid.Fit(given); w.msg.Part > 0 && w.isKey(given) {
			it.ID = docid.Part(it.ID, w.msg.Part)
		}
	case rule == nil:
	case rule.word == idFromEngine:
		return nil
	case rule.readsKey():
		if it.ID, err = rule.fromKey(w.record.Key, w.msg.Key); err != nil {
			return err
		}
		if it.ID != "" && it.Ordinal > 0 {
			it.ID = docid.Part(it.ID, int(it.Ordinal))
		}
	case rule.template != nil:
		text, err := w.render("", rule.template)
		if err != nil {
			return err
		}
		if it.ID = docid.Fit(text); text == "" {
			return fmt.Errorf("%s is empty", rule.template)
		}
		if w.msg.Part > 0 && w.namesRecord(rule, text) {
			it.ID = docid.Part(it.ID, w.msg.Part)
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

// positionID reads the whole value once for all of a record's documents. Its checksum leaves out
// what is hidden, since a reader could test guesses against it.
func (w *routing) positionID(ordinal int32) string {
	if w.firstID == "" {
		key, value := w.record.Key, w.record.Value
		if w.hides {
			if value = nil; hidesKey(w.msg.Key, w.decoded, w.msg.Body.Raw) {
				key = nil
			}
		}
		w.firstID = w.record.Origin(0).ID(key, value)
	}
	return docid.Sibling(w.firstID, int(ordinal))
}

// overwritesSibling reports whether the latest item would replace an earlier one of its message.
func (w *routing) overwritesSibling(it *flow.Item) bool {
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
	if err := w.aims(template); err != nil {
		return "", err
	}
	return template.Render(&w.msg)
}

func (w *routing) version(rule *versionRule, action transform.Action) (*int64, error) {
	if rule.template == nil {
		return new(w.record.Offset), nil
	}
	text, err := w.render("", rule.template)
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
