package route

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// This file routes a record that holds several messages. Each goes its way as if it had a record of its own.

const (
	// A record's documents are all in memory at once. They may take maxRecordWeight, or
	// weightPerMessageByte times the limit on a message if that is more.
	maxRecordWeight      = 128 << 20
	weightPerMessageByte = 8
	itemWeight           = 512

	smallerBatches = "have the producer send smaller batches"
)

// ordinal numbers a document that has earlier ones from its message in its index. The first documents
// of all messages come first, then the second ones, so that no id depends on what became of another message.
func (w *routing) ordinal(earlier int32) int32 { return earlier*w.parts + int32(w.msg.Part) }

// runSeveral routes a value whose text is not one object, for the reason given.
func (w *routing) runSeveral(ctx context.Context, value []byte, text string, reason error) *pipeline.Cause {
	messages, several, err := decode.Split(text)
	switch {
	case !several:
		return notObject(reason, w.opts.Decoder.Hint(value, w.record.Headers))
	case err != nil:
		return &pipeline.Cause{Stage: pipeline.StageDecode, Reason: err.Error(), Remedy: smallerBatches}
	case len(messages) > 1 && w.indexer == nil && w.opts.Config.deletesOnTombstone():
		return &pipeline.Cause{
			Stage: pipeline.StageRoute, Reason: "the record holds several messages, and a tombstone could delete only the first",
			Remedy: "have the producer send one message a record, or remove sinkConfig.tombstones",
		}
	}
	w.record.KeepPositionIDs()
	w.items = slices.Grow(w.items, len(messages))
	var (
		blank, failed = *w, failures{}
		limit         = max(maxRecordWeight, weightPerMessageByte*w.opts.MaxMessageBytes)
		room          = limit
	)
	for part, message := range messages {
		items, firstID := w.items, w.firstID
		*w = blank
		w.items, w.first, w.firstID, w.parts, w.msg.Part = items, len(items), firstID, int32(len(messages)), part
		cause := w.runPart(ctx, message)
		if cause != nil && waits(cause) {
			*w = blank
			return cause
		} else if cause != nil {
			w.fail(cause)
		}
		if w.trace(); cause != nil {
			w.items = failed.add(w.items)
		}
		own := w.items[w.first:]
		for i := range own {
			room -= itemWeight + len(own[i].Body)
		}
		if room < 0 || len(own) > math.MaxInt32/len(messages) {
			*w = blank
			return &pipeline.Cause{Stage: pipeline.StageRoute, Reason: fmt.Sprintf("the record's messages make more than %d MiB of documents", limit>>20), Remedy: smallerBatches}
		}
		if ctx.Err() != nil {
			*w = blank
			return undecoded(ctx.Err())
		}
	}
	w.items = failed.conclude(w.items, blank.first, len(messages))
	w.first = len(w.items) // all are traced
	return nil
}

func (w *routing) runPart(ctx context.Context, message string) *pipeline.Cause {
	text, schema, err := w.opts.Decoder.Message(message)
	if err != nil {
		return undecoded(err)
	}
	w.schema = schema
	switch err := w.setBody(text); {
	case errors.Is(err, jsonscan.ErrNotJSON):
		return notObject(err, "")
	case err != nil:
		return notObject(err, w.opts.Decoder.Hint([]byte(text), nil))
	}
	return w.runMessage(ctx)
}

// failures gathers a record's messages that failed before they had documents. A dead letter holds the
// whole record, so those that fail for one reason share one.
type failures map[string]*failure

type failure struct {
	// item is the index of the first message's item, and others counts the rest.
	item, others int
}

// add takes the last item, and removes it if an earlier one stands for it.
func (f failures) add(items []flow.Item) []flow.Item {
	last := len(items) - 1
	reason := items[last].Result.Cause.Reason
	known := f[reason]
	if known == nil {
		f[reason] = &failure{item: last}
		return items
	}
	known.others++
	shared := &items[known.item]
	for _, id := range items[last].Trace {
		shared.Trace = addTraceID(shared.Trace, id)
	}
	return items[:last]
}

// conclude has each letter name its messages. replay sends all of such a letter's record again, so
// where a second write would do harm, none of the record is written now.
func (f failures) conclude(items []flow.Item, first, messages int) []flow.Item {
	if len(f) == 0 {
		return items
	}
	withheld := slices.ContainsFunc(items[first:], func(it flow.Item) bool { return it.Result.Cause == nil && it.Once() })
	var letters []int
	for _, failure := range f {
		it := &items[failure.item]
		which := fmt.Sprintf("see message %d of the record's %d", it.Part+1, messages)
		if failure.others > 0 {
			which += fmt.Sprintf(", and %d more", failure.others)
		}
		if withheld {
			which += "; the rest wait for kebridge replay too, since they could not be written twice"
		}
		it.Result.Cause.Remedy = strings.TrimSuffix(which+"; "+it.Result.Cause.Remedy, "; ")
		letters = append(letters, failure.item)
	}
	if !withheld {
		return items
	}
	slices.Sort(letters)
	for n, i := range letters {
		items[first+n] = items[i]
	}
	return items[:first+len(letters)]
}

// isKey reports whether an indexer's id is the record's key.
func (w *routing) isKey(id string) bool {
	return id == string(w.msg.Key) || id == docid.FromKey(w.msg.Key)
}

// namesRecord reports whether the id that a template gave is the record's rather than the message's,
// so that the record's other messages may get it too.
func (w *routing) namesRecord(rule *idRule, id string) bool {
	bare := w.msg
	bare.Body = object("{}")
	text, err := rule.template.Render(&bare)
	return rule.passes || err == nil && text == id
}
