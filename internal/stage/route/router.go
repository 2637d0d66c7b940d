// Package route makes the writes for a record: it decodes it, runs the filters and the indexer, and
// then alone decides each document's index, id and action.
package route

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/debezium"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Options are the parts of a Router. Config and Extra must have been validated.
type Options struct {
	Config Config
	Extra  map[string]ExtraIndex
	// Indices is the master list.
	Indices []transform.Index
	// DeadLetterIndex is never the target of a document.
	DeadLetterIndex string
	// MaxMessageBytes is the size above which a record is refused unread.
	MaxMessageBytes int
	// MaxDocumentValues, unless it is 0, is the most that a document may have. Each costs the engine far more memory than its bytes.
	MaxDocumentValues int

	Decoder *decode.Decoder
	Filters *filter.Chain
	// OnFilterStep, which is optional, is told what each filter did.
	OnFilterStep func(filter.Step)
	// Indexer is optional. Each call to it gets IndexerTimeout, and a message gets IndexerAttempts calls.
	Indexer         transform.CustomEsIndexer
	IndexerTimeout  time.Duration
	IndexerAttempts int
	// AwaitIndexer has a message Blocked after those calls, unless the indexer has answered another meanwhile.
	// It needs a caller that uses the Lookahead.
	AwaitIndexer bool

	// OneTopic is set when all records come from one topic.
	OneTopic bool

	Logger *slog.Logger
}

// Router is the pipeline's Transformer.
type Router struct {
	opts         Options
	targets      targets
	indexer      *transform.KafkaToElasticTransform
	history      history
	hides        bool
	deleteEvents deleteEvents
	log          *observe.FoldedLog
	// routings spares each record an allocation.
	routings sync.Pool
}

// New returns a Router.
func New(opts Options) (*Router, error) {
	targets, err := newTargets(opts)
	if err != nil {
		return nil, err
	}
	if err := opts.Config.Trace.addField(opts.Decoder.TraceField()); err != nil {
		return nil, err
	}
	r := &Router{opts: opts, targets: targets, hides: opts.Filters.Hides(), log: observe.Fold(opts.Logger)}
	if opts.Indexer != nil {
		r.indexer = transform.NewKafkaToElasticTransform("", opts.Indexer)
		r.history.partitions = make(map[transform.Position]*partitionHistory)
	}
	return r, nil
}

// routing is the work on one message of a record.
type routing struct {
	*Router
	record *flow.Record
	// parts counts the record's messages.
	parts int32
	// msg's body is the one being worked on, and shape describes it.
	msg   transform.Message
	shape jsonscan.Shape
	// schema is that of the record's value, or nil.
	schema *fieldtype.Schema
	items  []flow.Item
	// first is the index in items of the message's first.
	first int
	// ordinals counts the message's items by index, once it has more than a few.
	ordinals map[string]int32
	// actions holds the last action on each document among the first noted items, once there are many.
	actions map[documentKey]transform.Action
	noted   int
	// decoded is the text of the record's whole value.
	decoded string
	// firstID is the position id of ordinal 0, once an item has needed one.
	firstID string
	// value is the message, decoded, or empty for a tombstone. outlined is its outline once that has been needed.
	value    string
	outlined *expression.Env
	row
	// captured is set for a record that Debezium or Kafka Connect wrote.
	captured bool
	// dropped is set for a delete that a filter would have dropped as a document.
	dropped bool
	// asked counts the message's calls for the indexer. With gathered, they are only listed there, and the work leaves no mark.
	asked    int
	gathered *questions
	*lasting
}

// lasting is the part of a routing that outlasts its record.
type lasting struct {
	deadline deadline
	scanner  jsonscan.Scanner
	fields   jsonedit.Object
}

// AppendItems appends the record's writes to items. A failure before the documents are known gives a
// single item, so that no part of a message is stored unless all of it was transformed.
func (r *Router) AppendItems(ctx context.Context, items []flow.Item, record *flow.Record) []flow.Item {
	first := len(items)
	items = r.route(ctx, items, record, nil)
	if record.Memo != nil && (len(items) == first || items[first].Result.Verdict != pipeline.Blocked) {
		record.Memo = nil
	}
	return items
}

func (r *Router) route(ctx context.Context, items []flow.Item, record *flow.Record, gathered *questions) []flow.Item {
	work, reused := r.routings.Get().(*routing)
	if !reused {
		work = &routing{lasting: new(lasting)}
	}
	defer r.routings.Put(work)
	// Field by field, since a literal of this size would be built aside and then copied.
	kept := work.lasting
	*work = routing{}
	work.Router, work.record, work.parts, work.items, work.first, work.gathered, work.lasting = r, record, 1, items, len(items), gathered, kept
	work.msg.Position, work.msg.Timestamp, work.msg.Key, work.msg.Headers = record.Position, record.Timestamp, record.Key, record.Headers
	if cause := work.run(ctx); cause != nil {
		work.fail(cause)
	}
	work.trace()
	return work.items
}

// fail puts one item in the place of the message's.
func (w *routing) fail(cause *pipeline.Cause) {
	verdict := pipeline.Rejected
	if waits(cause) {
		verdict = pipeline.Blocked
	}
	w.items = append(w.items[:w.first], flow.Item{
		Record: w.record, Key: w.msg.Key, Part: int32(w.msg.Part), Ordinal: w.ordinal(0), Result: flow.Result{Verdict: verdict, Cause: cause},
	})
}

// waits reports whether a failure is a server's, and not the record's.
func waits(cause *pipeline.Cause) bool {
	return cause.Stage == pipeline.StageDecode && errors.Is(cause, decode.ErrUnavailable) || errors.Is(cause, errIndexerDown)
}

func (w *routing) run(ctx context.Context) *pipeline.Cause {
	if w.record.Decoded {
		return w.runDecoded(ctx)
	}
	value, err := w.opts.Decoder.Unpack(w.record.Topic, w.record.Value, w.record.Headers, w.opts.MaxMessageBytes)
	if errors.Is(err, decode.ErrTooLarge) {
		return &pipeline.Cause{
			Stage:  pipeline.StageDecode,
			Reason: fmt.Sprintf("the message is larger than %d bytes", w.opts.MaxMessageBytes),
			Remedy: "raise sinkConfig.bulk.maxMessageBytes, then run kebridge replay",
		}
	} else if err != nil {
		return undecoded(err)
	}
	tombstone := w.opts.Decoder.IsTombstone(value)
	if tombstone {
		if w.record.MarkTombstone(); !w.opts.Config.deletesOnTombstone() || w.deleteEvents.precede(w.record) {
			return nil
		}
	}
	text, cause := w.decode(ctx, value, tombstone)
	if cause != nil {
		return cause
	}
	if w.decoded = text; !tombstone {
		if err := w.setBody(text); err != nil {
			return w.runSeveral(ctx, value, text, err)
		}
	}
	return w.runMessage(ctx)
}

// runMessage places the documents of the current message, which has no body if it is a tombstone.
func (w *routing) runMessage(ctx context.Context) *pipeline.Cause {
	source := debezium.Record{Topic: w.record.Topic, Key: w.msg.Key, Headers: w.record.Headers, Schema: w.schema, History: w.targets.history}
	w.value, w.captured = w.msg.Body.Raw, w.opts.Filters.Deletes() || source.Evident()
	switch {
	case w.captured:
		return w.runCaptured(ctx, source)
	case w.value == "" || w.opts.Filters.Len() > 0 || w.opts.Config.DeleteIf != nil:
		return w.filter(ctx, &filter.Input{Message: w.msg, Record: source}, w.watcher())
	default:
		return w.index(ctx)
	}
}

func (w *routing) watcher() filter.Watcher {
	if w.gathered != nil {
		return filter.Watcher{}
	}
	return filter.Watcher{Ignored: w.logIgnored, Step: w.opts.OnFilterStep}
}

// filter runs the filters, and places what comes of them.
func (w *routing) filter(ctx context.Context, in *filter.Input, watcher filter.Watcher) *pipeline.Cause {
	in.PastDrops, in.MaxValues = w.opts.Config.DeleteIf != nil, w.opts.MaxDocumentValues
	results, err := w.opts.Filters.ApplyTo(in, watcher, make([]filter.Result, 0, 1))
	if err != nil {
		return &pipeline.Cause{Stage: pipeline.StageFilter, Reason: err.Error(), Err: err}
	}
	for i := range results {
		result := &results[i]
		if w.change = result.Change; w.value == "" {
			result.Delete = true
		} else if err := w.setRow(result.Body); err != nil {
			return &pipeline.Cause{Stage: pipeline.StageFilter, Reason: "the filters gave a body that is " + summary(err), Err: err}
		}
		kept, err := w.decideDelete(result)
		if err != nil {
			return &pipeline.Cause{Stage: pipeline.StageRoute, Reason: err.Error(), Err: err}
		}
		if !kept {
			continue
		}
		if cause := w.index(ctx); cause != nil {
			return cause
		}
	}
	return nil
}

// decode sets the key and the schema, and returns the value's text, unchecked.
func (w *routing) decode(ctx context.Context, value []byte, tombstone bool) (text string, cause *pipeline.Cause) {
	record, decoder := w.record, w.opts.Decoder
	key, err := decoder.Key(ctx, record.Position.Topic, record.Key, record.Headers)
	if err != nil {
		return "", undecoded(err)
	}
	if w.msg.Key = key; tombstone {
		return "", nil
	}
	if text, w.schema, err = decoder.Value(ctx, record.Position.Topic, value, record.Headers); err != nil {
		return "", undecoded(err)
	}
	return text, nil
}

func undecoded(err error) *pipeline.Cause {
	return &pipeline.Cause{Stage: pipeline.StageDecode, Reason: err.Error(), Err: err}
}

// notObject is the failure of a message that setBody refused.
func notObject(err error, remedy string) *pipeline.Cause {
	return &pipeline.Cause{Stage: pipeline.StageDecode, Reason: "the message is " + summary(err), Remedy: remedy, Err: err}
}

// setBody checks a body, unless it is the one already being worked on.
func (w *routing) setBody(body string) error {
	if body != "" && body == w.msg.Body.Raw {
		return nil
	}
	body, shape, err := w.scanner.Object(body, w.msg.Body.Raw, w.shape)
	if err != nil {
		return err
	}
	w.msg.Body, w.shape = object(body), shape
	return nil
}

// summary leaves out where a syntax error is, so that reasons can be grouped.
func summary(err error) string {
	if errors.Is(err, jsonscan.ErrNotJSON) {
		return jsonscan.ErrNotJSON.Error()
	}
	return err.Error()
}

func (w *routing) logIgnored(err *filter.Error) {
	w.log.Warn("ignoring a filter's failure", err.Filter, "position", w.record.Position.String(), "error", err.Error())
}

// index places the documents for the current body.
func (w *routing) index(ctx context.Context) *pipeline.Cause {
	if w.indexer == nil {
		doc := transform.Document{Body: w.msg.Body.Raw}
		w.place(&doc, w.msg.Delete)
		return nil
	}
	msg, shape, row := w.msg, w.shape, w.row
	if w.gapped != nil && !w.change.Deleted {
		msg.Body = w.gapped.Body // so that the gaps go wherever the indexer puts their fields
	}
	docs, cause := w.ask(ctx, msg)
	if cause != nil {
		return cause
	}
	body := w.msg.Body
	for _, doc := range docs {
		w.msg.Body, w.shape, w.row = body, shape, row
		deletes := msg.Delete && w.followsDelete(&doc, msg.Body.Raw)
		// A history stores the body of a flattened delete.
		if doc.Action != transform.ActionDelete && (!deletes || doc.Body != "" && doc.Body != msg.Body.Raw && w.describesRow()) {
			if err := w.setRow(doc.Body); err != nil {
				return &pipeline.Cause{Stage: pipeline.StageIndexer, Reason: "the indexer returned a body that is " + summary(err), Err: err}
			}
		}
		w.place(&doc, deletes)
	}
	return nil
}
