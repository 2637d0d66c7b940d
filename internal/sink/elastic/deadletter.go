package elastic

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/letter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/bulkline"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// DeadLetterIndex returns the default name of a group's dead-letter index.
func DeadLetterIndex(group string) string {
	name := indexname.DeadLetterPrefix + indexname.Clean(group)
	return strings.ToValidUTF8(name[:min(len(name), 255)], "")
}

// DeadLetters returns the Sink that stores failed items in an index. It shares the sink's connections.
func (s *Sink) DeadLetters(indexName, group string) flow.Sink {
	definition := transform.Index{Name: indexName, Mappings: json.RawMessage(letter.Mapping)}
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
	request := d.sink.bulk.newRequest(items)
	for _, it := range items {
		l := it.Letter(d.group)
		if d.sink.opts.ValuesHidden {
			l.Omitted = letter.Hidden
		}
		var action bulkline.Action
		v.setAction(&action, d.index.name, l.ID(), transform.ActionIndex)
		action.Pipeline = "_none" // a template for the data must not rework its dead letters
		request.body = append(l.AppendDocument(action.Append(request.body), memoOf(it).shortened), '\n')
		request.add(it, &action)
	}
	d.sink.bulk.send(ctx, request)
	for _, it := range items {
		switch m := memoOf(it); {
		case it.Result.Verdict == pipeline.Rejected && m.shortened < letter.MaxShortenings:
			m.shortened++
			it.Result.Verdict = pipeline.Resend
		case it.Result.Verdict == pipeline.Rejected:
			m.shortened = 0 // so its size was not the trouble: once it is let in, it is whole
		case it.Result.Verdict == pipeline.Blocked && m.refusal.Meaning == engine.Vanished:
			d.index.forget()
		}
	}
}
