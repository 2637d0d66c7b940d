package rebuild

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"net/http"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// send runs the pipeline into the new index for some copies and deletes, which come from any number of goroutines.
func (r *rebuild) send(ctx context.Context, rate *flow.Rate, produce func(ctx context.Context, add func(document) bool) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	opts := r.Pipeline
	opts.Sink = flow.SinkFunc(r.Sink.Write) // which is never opened: a rebuild must not create the config's other indices
	// One document that is left out fails the rebuild.
	opts.DeadLetters = flow.SinkFunc(func(_ context.Context, items []*flow.Item) {
		fail(fmt.Errorf("the document %q cannot be copied: %w", items[0].Record.Key, items[0].Failure))
	})
	opts.Rate, opts.Lookahead, opts.Skip, opts.StuckAfter, opts.DrainTimeout = rate, flow.Lookahead{}, nil, 0, 0
	opts.Transformer = copier{r.lock.work().newMark(), r.hider()}
	opts.Source = flow.SourceFunc(func(ctx context.Context, intake *flow.Intake) error {
		var (
			mu     sync.Mutex
			stream = intake.Open()
			offset int64
		)
		return produce(ctx, func(d document) bool {
			mu.Lock()
			defer mu.Unlock()
			if !intake.AwaitRoom(ctx) {
				return false
			}
			offset++
			intake.Add(stream, d.record(transform.Position{Topic: r.report.Old, Offset: offset}))
			return true
		})
	})
	err := flow.New(opts).Run(ctx)
	return cmp.Or(context.Cause(ctx), err)
}

func (r *rebuild) hider() func(string) string {
	if r.opts.Force {
		return nil
	}
	return r.Hider
}

// document is one of the old index. Without a source, it stands for an id that is not there.
type document struct {
	id, routing, source string
	version             int64
}

// record carries a document through the pipeline, whose budget then bounds the memory.
func (d document) record(position transform.Position) flow.Record {
	record := flow.Record{Position: position, Key: []byte(d.id), Headers: []transform.Header{{Key: d.routing, Value: binary.AppendVarint(nil, d.version)}}}
	if d.source != "" {
		record.Value = []byte(d.source)
	}
	return record
}

// copier is the Transformer for the records of documents.
type copier struct {
	index string
	hider func(body string) string
}

func (c copier) AppendItems(_ context.Context, items []flow.Item, record *flow.Record) []flow.Item {
	version, _ := binary.Varint(record.Headers[0].Value)
	it := flow.Item{Copy: new(flow.Copy), Routed: true}
	it.Document = transform.Document{Index: c.index, ID: string(record.Key), Routing: record.Headers[0].Key, Action: transform.ActionDelete, Version: &version}
	if record.Value == nil {
		return append(items, it)
	}
	var err error
	it.Action = transform.ActionIndex
	if it.Body, it.Shape, err = jsonscan.Object(string(record.Value)); it.Shape.Reserved {
		it.Body, it.Copy.Own = elastic.BodyOf(it.Body)
		it.Body, it.Shape, err = jsonscan.Object(it.Body)
	}
	reject := func(reason, remedy string) {
		it.Result = flow.Result{Verdict: pipeline.Rejected, Cause: &pipeline.Cause{Stage: pipeline.StageFilter, Reason: reason, Remedy: remedy}}
	}
	if err != nil {
		reject("its source cannot be read: "+err.Error(), "correct or delete it")
	} else if c.hider != nil {
		if place := c.hider(it.Body); place != "" {
			reject("it has a value that "+place+" hides", "write it again with kebridge run --from, delete it, or pass --force to copy it as it is")
		}
	}
	return append(items, it)
}

// copyWrites copies the documents that were written to the old index since the last call.
func (r *rebuild) copyWrites(ctx context.Context, rate *flow.Rate, progress func(int64)) error {
	const shardsAtOnce = 2
	stats, err := call(ctx, r.Client, http.MethodGet, "%s/_stats/docs?level=shards&filter_path=indices.*.shards.*.seq_no,indices.*.shards.*.routing.primary", "", r.report.Old)
	if err != nil {
		return err
	}
	shards := stats.Get("indices.*.shards").Map()
	// Every copy of a shard has the writes up to its global checkpoint, so any search after this refresh sees them.
	if err := r.refresh(ctx, r.report.Old); err != nil {
		return err
	}
	reached := make(map[string]int64)
	err = r.send(ctx, rate, func(ctx context.Context, add func(document) bool) error {
		scans, ctx := errgroup.WithContext(ctx)
		scans.SetLimit(shardsAtOnce)
		for number := range r.report.old.Get("settings.index.number_of_shards").Int() {
			shard := strconv.FormatInt(number, 10)
			numbers := shards[shard].Get(`#(routing.primary==true).seq_no`)
			request := query.Request{Indices: []string{r.report.Old}, Shard: shard, PageSize: r.pageSize()}
			copied, begun := r.copied[shard]
			reached[shard] = numbers.Get("global_checkpoint").Int()
			switch {
			case !numbers.Exists():
				scans.Go(func() error { return fmt.Errorf("shard %s of %s is not available", shard, r.report.Old) })
				continue
			case begun && numbers.Get("max_seq_no").Int() <= copied:
				continue
			case begun:
				request.Query = query.AtLeast("_seq_no", copied+1)
			}
			scans.Go(func() error {
				for hit, err := range query.Snapshot(ctx, r.Client, request) {
					if err != nil {
						return fmt.Errorf("cannot read %s: %w", r.report.Old, err)
					}
					if progress(1); !add(document{hit.ID, hit.Routing, cmp.Or(hit.Source.Raw, "null"), hit.Version}) {
						return ctx.Err()
					}
				}
				return nil
			})
		}
		return scans.Wait()
	})
	if err == nil { // or the next call copies them again: the check counts documents, and would not miss an update
		r.copied = reached
	}
	return err
}

// pageSize aims at pages of a few megabytes. An index is smaller than its sources, by a factor that is seldom above five.
func (r *rebuild) pageSize() int {
	const pageBytes, compression = 8 << 20, 5
	return int(min(max(pageBytes*r.report.Documents/max(compression*r.report.Bytes, 1), 10), 2000))
}
