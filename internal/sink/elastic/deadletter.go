package elastic

import (
	"context"
	"encoding/json"
	"strings"
	"unicode/utf8"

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
// redact is called only if values are hidden, or for a value that is not text.
func (s *Sink) DeadLetters(indexName, group string, redact func(context.Context, *flow.Record) letter.Redaction) flow.Sink {
	definition := transform.Index{Name: indexName, Mappings: json.RawMessage(letter.Mapping)}
	return &deadLetters{sink: s, index: &index{name: indexName, definition: definition, holdsLetters: true}, group: group, redact: redact}
}

type deadLetters struct {
	sink   *Sink
	index  *index
	group  string
	redact func(context.Context, *flow.Record) letter.Redaction
}

func (d *deadLetters) Open(ctx context.Context) error { return d.sink.open(ctx, d.index) }

func (d *deadLetters) Write(ctx context.Context, items []*flow.Item) {
	t := &target{index: d.index, items: items}
	d.sink.catalog.noticeChanges(ctx, []*target{t})
	var (
		blocked *obstacle
		letters map[*flow.Item]letter.Letter
	)
	if t.view, blocked = d.sink.catalog.prepare(ctx, d.index, false); blocked == nil {
		letters = d.lettersOf(ctx, items)
		blocked = d.sink.removeTwins(ctx, t, func(it *flow.Item) []string { return otherLetterIDs(it, letters[it]) })
	}
	if blocked != nil {
		blocked.apply(items)
		return
	}
	request := d.sink.bulk.newRequest(items)
	var action bulkline.Action
	for _, it := range items {
		t.view.setAction(&action, d.index.name, letters[it].ID(), transform.ActionIndex)
		action.Pipeline = "_none" // a template for the data must not rework its dead letters
		request.body = append(letters[it].AppendDocument(action.Append(request.body), memoOf(it).shortened), '\n')
		request.add(it, &action)
	}
	for _, twin := range t.clearing.deletes {
		t.view.setAction(&action, twin.Index, twin.ID, twin.Action)
		request.body = action.Append(request.body)
		request.add(twin, &action)
	}
	d.sink.bulk.send(ctx, request)
	t.awaitClearing()
	d.sink.tellOfTwins(t)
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

func (d *deadLetters) lettersOf(ctx context.Context, items []*flow.Item) map[*flow.Item]letter.Letter {
	letters, redactions := make(map[*flow.Item]letter.Letter, len(items)), make(map[*flow.Record]letter.Redaction)
	for _, it := range items {
		switch letters[it] = it.Letter(d.group); {
		case !d.sink.opts.ValuesHidden:
			if !it.Brief && !utf8.Valid(it.Record.Value) {
				letters[it] = letters[it].FoundBy(d.textOf(ctx, it, redactions))
			}
		case it.Failure.Stage == pipeline.StageDecode: // no filter could have told the values apart
			letters[it] = letters[it].Redacted(letter.Redaction{})
		default:
			if _, known := redactions[it.Record]; !known {
				redactions[it.Record] = d.redact(ctx, it.Record)
			}
			letters[it] = letters[it].Redacted(redactions[it.Record])
		}
	}
	return letters
}

// textOf returns the item's document or, for one of a record's letters, its decoded value.
func (d *deadLetters) textOf(ctx context.Context, it *flow.Item, decoded map[*flow.Record]letter.Redaction) string {
	if _, known := decoded[it.Record]; known || it.Body != "" {
		return it.Body
	}
	decoded[it.Record] = d.redact(ctx, it.Record)
	return decoded[it.Record].Message
}

func otherLetterIDs(it *flow.Item, l letter.Letter) []string {
	ids := it.OtherPositionIDs(letter.PositionID(l.ID()))
	for i := range ids {
		ids[i] = l.IDUnder(ids[i])
	}
	return ids
}
