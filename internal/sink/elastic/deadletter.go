package elastic

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/letter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/bulkline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// This file defines the dead-letter document, which is a stored format.

const deadLetterMapping = `{"dynamic":false,"properties":{"@timestamp":{"type":"date"},"text":{"type":"text"},` +
	`"kebridge":{"properties":{` + kafkaMapping + `,` + traceMapping + `,` + rescuedMapping + `,"deadLetter":{"properties":{` +
	`"group":` + shortWord + `,"stage":` + shortWord + `,"reason":` + shortWord + `,"index":` + shortWord + `,"documentId":` + shortWord +
	`,"detail":{"type":"text"},"omitted":` + shortWord + `}}}}}}`

const (
	// maxWholeBytes is the size of the largest value that a dead letter holds whole.
	maxWholeBytes = 2 << 20
	// beginningBytes is how much is kept of a larger one. Each refusal of a letter cuts that to a sixteenth.
	beginningBytes   = 64 << 10
	maxShortenings   = 4
	briefShortenings = 2
	maxDetailBytes   = 4 << 10
)

// DeadLetterIndex returns the default name of a group's dead-letter index.
func DeadLetterIndex(group string) string {
	name := indexname.DeadLetterPrefix + indexname.Clean(group)
	return strings.ToValidUTF8(name[:min(len(name), 255)], "")
}

// DeadLetters returns the Sink that stores failed items in an index. It shares the sink's connections.
func (s *Sink) DeadLetters(indexName, group string) flow.Sink {
	definition := transform.Index{Name: indexName, Mappings: json.RawMessage(deadLetterMapping)}
	return &deadLetters{sink: s, index: &index{name: indexName, definition: definition, holdsLetters: true}, group: group}
}

type deadLetters struct {
	sink  *Sink
	index *index
	group string
}

func (d *deadLetters) Open(ctx context.Context) error { return d.sink.open(ctx, d.index) }

func (d *deadLetters) Write(ctx context.Context, items []*flow.Item) {
	d.sink.catalog.noticeChanges(ctx, []*target{{index: d.index}})
	v, blocked := d.sink.catalog.prepare(ctx, d.index, false)
	if blocked != nil {
		blocked.apply(items)
		return
	}
	request, now := d.sink.bulk.newRequest(items), time.Now()
	for _, it := range items {
		var action bulkline.Action
		v.setAction(&action, d.index.name, deadLetterID(it, d.group, d.sink.opts.ValuesHidden), transform.ActionIndex)
		action.Pipeline = "_none" // a template for the data must not rework its dead letters
		request.body = append(d.appendLetter(action.Append(request.body), it, now), '\n')
		request.add(it, &action)
	}
	d.sink.bulk.send(ctx, request)
	for _, it := range items {
		switch m := memoOf(it); {
		case it.Result.Verdict == pipeline.Rejected && m.shortened < maxShortenings:
			m.shortened++
			it.Result.Verdict = pipeline.Resend
		case it.Result.Verdict == pipeline.Rejected:
			m.shortened = 0 // so its size was not the trouble: once it is let in, it is whole
		case it.Result.Verdict == pipeline.Blocked && m.refusal.meaning == vanished:
			d.index.forget()
		}
	}
}

// deadLetterID is the same for each delivery of a document to a target, so a letter overwrites itself.
func deadLetterID(it *flow.Item, group string, valuesHidden bool) string {
	sum := sha256.Sum256([]byte(group + "\x00" + it.Index))
	return fmt.Sprintf("%s@%x", it.Record.PositionID(int(it.Ordinal), valuesHidden), sum[:6])
}

func (d *deadLetters) appendLetter(dst []byte, it *flow.Item, now time.Time) []byte {
	record, failure, hidden := it.Record, it.Failure, d.sink.opts.ValuesHidden
	shortened := memoOf(it).shortened
	if it.Brief {
		shortened = max(shortened, briefShortenings)
	}
	whole := !hidden && shortened == 0 && len(record.Value) <= maxWholeBytes
	room := beginningBytes >> (4 * shortened)
	member := func(name, text string) {
		if text != "" {
			dst = jsonscan.AppendString(append(append(append(dst, `,"`...), name...), `":`...), text)
		}
	}

	dst = jsonscan.AppendString(append(dst, `{"@timestamp":`...), now.UTC().Format("2006-01-02T15:04:05.000Z"))
	switch {
	case whole:
		member("text", searchable(record.Value))
	case !hidden:
		member("text", searchable(record.Value[:min(len(record.Value), room)]))
	}
	dst = appendOrigin(append(dst, `,"kebridge":{`...), it, record.Key, !hidden && !it.Brief && shortened < maxShortenings-1)
	dst = jsonscan.AppendString(append(dst, `,"deadLetter":{"format":1,"group":`...), d.group) // even when empty, as for an import
	member("stage", string(failure.Stage))
	member("reason", failure.Reason)
	member("remedy", failure.Remedy)
	member("index", it.Index)
	if letter.Once(it) {
		dst = append(dst, `,"once":true`...)
	}
	if it.Ordered && !hidden {
		member("documentId", it.ID)
	}
	if !hidden {
		member("detail", letter.Detail(failure, min(room, maxDetailBytes)))
	}
	dst = strconv.AppendInt(append(dst, `,"valueBytes":`...), int64(len(record.Value)), 10)
	switch {
	case hidden:
		member("omitted", "hidden")
	case !whole:
		member("omitted", "size")
	case record.Value != nil:
		dst = append(base64.StdEncoding.AppendEncode(append(dst, `,"valueBase64":"`...), record.Value), '"')
	}
	return append(dst, "}}}"...)
}

// searchable returns a value as text in which a search finds its words. Escapes in JSON would glue
// letters to them.
func searchable(value []byte) string {
	text := strings.ToValidUTF8(string(value), "\ufffd")
	if valid, _, err := jsonscan.Value(text); err == nil && strings.Contains(valid, `\`) {
		return misfit.Text(valid)
	}
	return text
}
