package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/debezium"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// outline returns the record as the filters leave it if they get only what it shares with every
// other record about its row, and with op the kind of change. Conditions are judged on this where a
// document is to go, since the document was stored for an earlier state of the row.
func (w *routing) outline(op bool) (env expression.Env, dropped bool) {
	msg := w.msg
	msg.Body = object(debezium.Outline(cmp.Or(w.value, "{}"), op))
	body, dropped := w.opts.Filters.Outline(msg)
	msg.Body = object(body)
	return expression.Env{Message: &msg, Extent: expression.Outline}, dropped
}

// mayHold reports whether an extra index may have a copy of the record's document.
func (w *routing) mayHold(t *target) bool {
	if w.outlined == nil {
		env, _ := w.outline(false)
		w.outlined = &env
	}
	matches, err := t.condition.MatchIn(*w.outlined)
	return matches || err != nil
}

// decideDelete sets whether a filtered message is a delete, and reports whether it is still to be written.
func (w *routing) decideDelete(result *filter.Result) (kept bool, err error) {
	w.msg.Delete, w.dropped = result.Delete, result.Dropped
	if condition := w.opts.Config.DeleteIf; condition != nil && !result.Delete {
		if w.msg.Delete, err = w.matches(condition); err != nil && !result.Dropped {
			return false, fmt.Errorf("sinkConfig.deleteIf: %w", err)
		}
		if result.Dropped || w.msg.Delete && flow.Merges(w.opts.Config.Action) {
			// A merge, or a message of another kind, may lack the field, which must not pass for a retired row.
			w.msg.Delete, _ = condition.MatchIn(w.partialEnv())
		}
	}
	if !w.msg.Delete {
		return !result.Dropped, nil
	}
	if w.dropsOutline(true) {
		return false, nil
	}
	if w.value == "" && w.captured && w.targets.byTable {
		return false, errors.New("a condition reads the name of the table, which a tombstone lacks; test $topic instead")
	}
	return true, nil
}

func (w *routing) dropsOutline(op bool) (dropped bool) {
	if w.opts.Filters.Drops() {
		_, dropped = w.outline(op)
	}
	return dropped
}

// settlesDelete reports whether a delete event has left nothing for its tombstone to do.
func (w *routing) settlesDelete() bool {
	deletes := slices.ContainsFunc(w.items[w.first:], func(it flow.Item) bool {
		return it.Action == transform.ActionDelete && it.Result.Verdict != pipeline.Rejected
	})
	return deletes || w.dropsOutline(false)
}

// followsDelete reports whether an indexer's document for a delete is one too. An action that the indexer set
// stands, unless there is nothing to write but the deleted message itself, in the place that it is to leave.
func (w *routing) followsDelete(doc *transform.Document, body string) bool {
	return doc.Action == "" || doc.Body == "" || doc.Body == body && w.targetOf(doc.Index) == w.targets.all[0]
}

// describesRow reports whether a delete is also a message that a history stores, as a flattened one is.
func (w *routing) describesRow() bool {
	return w.value != "" && (!w.change.Deleted || w.change.Flattened)
}

// addDeletedRow stores a delete event in a history, marked as Debezium marks a flattened one.
func (w *routing) addDeletedRow(doc *transform.Document, t *target, index string, nameErr error) {
	if w.dropped {
		return
	}
	body, gaps := w.msg.Body, w.gaps
	marked, _ := transform.SetField(body.Raw, "__deleted", "true") // the body is an object
	w.msg.Body, w.gaps = object(marked), debezium.Gaps{}
	w.add(doc, t, index, nameErr)
	w.msg.Body, w.gaps = body, gaps
}

// outdatesCopy reports whether an item that does not meet an extra index's condition takes the place of one that may have.
func (w *routing) outdatesCopy(doc *transform.Document, it *flow.Item, t *target) bool {
	// The further documents of a message are numbered in each index by itself.
	numbered := doc.ID == "" && t.rules.ownIDs() && t.rules.DocumentID.readsKey() && (w.indexer != nil || w.targets.explodes)
	switch {
	case !t.mirrors || numbered || !it.Ordered || it.Script != nil || it.Result.Verdict == pipeline.Rejected:
		return false
	case flow.Merges(it.Action): // the fields that it lacks may still match
		_, err := t.condition.MatchIn(w.partialEnv())
		return err == nil
	default:
		return it.Action == transform.ActionIndex
	}
}

// errDatedDelete is for the deletes that a config does not foretell.
var errDatedDelete = errors.New("the index is named by the record's date, so a delete cannot find its document; use a fixed name")

// vacate deletes the record's documents from where an earlier record stored them, if that is
// elsewhere. route places the deletes of the earlier state.
func (w *routing) vacate(route func()) {
	own := w.items[w.first:]
	if len(own) == 0 || slices.ContainsFunc(own, func(it flow.Item) bool { return it.Result.Verdict == pipeline.Rejected }) {
		return
	}
	type address struct{ index, id, routing string }
	taken, counts := make(map[address]bool), make(map[string]int32)
	for i := range own {
		taken[address{own[i].Index, own[i].ID, own[i].Routing}] = true
		counts[own[i].Index]++
	}
	present := *w
	w.items, w.first, w.ordinals, w.actions, w.noted = nil, 0, nil, nil, 0
	route()
	deletes := slices.DeleteFunc(w.items, func(it flow.Item) bool {
		return it.Result.Verdict == pipeline.Rejected || it.Action != transform.ActionDelete || taken[address{it.Index, it.ID, it.Routing}]
	})
	for i := range deletes {
		it := &deletes[i]
		it.Ordinal, it.Key = w.ordinal(counts[it.Index]), present.msg.Key
		counts[it.Index]++
	}
	*w = present
	// They go first: under another routing, the same id may be on the same shard.
	w.items = slices.Insert(w.items, w.first, deletes...)
}

// vacateFormerRow follows an update that changes a column which names the document.
func (w *routing) vacateFormerRow(ctx context.Context, in filter.Input) {
	w.vacate(func() {
		in.Former = true
		_ = w.filter(ctx, &in, filter.Watcher{}) // what cannot be placed was never stored
	})
}

// vacateExtendedID removes a MongoDB document from under the extended JSON of its id.
func (w *routing) vacateExtendedID(key []byte) {
	w.vacate(func() {
		if w.msg.Key = key; w.msg.Body.Get("_id").Exists() {
			body, _ := transform.SetField(w.msg.Body.Raw, "_id", gjson.Parse(gjson.GetBytes(key, "id").Str)) // PlainKey has checked it
			w.msg.Body = object(body)
		}
		w.place(&transform.Document{}, true)
	})
}

// deleteEvents remembers the latest delete event of each partition. Debezium follows it with a tombstone,
// which lacks its version and its table, and would therefore delete what the event has rightly spared.
type deleteEvents struct {
	mu     sync.Mutex
	latest map[transform.Position]deleteEvent
}

type deleteEvent struct {
	offset int64
	key    string
}

func (d *deleteEvents) note(record *flow.Record) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.latest == nil {
		d.latest = make(map[transform.Position]deleteEvent)
	}
	d.latest[partitionOf(record)] = deleteEvent{record.Offset, string(record.Key)}
}

func (d *deleteEvents) precede(tombstone *flow.Record) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	event, found := d.latest[partitionOf(tombstone)]
	return found && event.offset == tombstone.Offset-1 && event.key == string(tombstone.Key)
}

func partitionOf(record *flow.Record) transform.Position {
	return transform.Position{Topic: record.Topic, Partition: record.Partition}
}
