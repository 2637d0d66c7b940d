package recovery

import (
	"context"
	"fmt"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// Queue makes the items of records under today's config, in the order of Add. With an indexer it first lets
// some gather, as a run does. A failure that says nothing about a record is an error.
type Queue struct {
	pipeline *flow.Options
	records  []*flow.Record
	uses     []func([]flow.Item) error
	bytes    int
}

// NewQueue returns a Queue, which the caller flushes after its last record.
func (b *Bridge) NewQueue() *Queue { return &Queue{pipeline: &b.Pipeline} }

// Add has use called with a record's items, now or later.
func (q *Queue) Add(ctx context.Context, record *flow.Record, use func([]flow.Item) error) error {
	q.records, q.uses, q.bytes = append(q.records, record), append(q.uses, use), q.bytes+record.Cost()
	if q.pipeline.Lookahead.Probe != nil && len(q.records) < flow.AheadRecords && q.bytes < flow.AheadBytes {
		return nil
	}
	return q.Flush(ctx)
}

// Flush is done with every record that was added.
func (q *Queue) Flush(ctx context.Context) error {
	ahead, transformer := q.pipeline.Lookahead, q.pipeline.Transformer
	defer func() { q.records, q.uses, q.bytes = q.records[:0], q.uses[:0], 0 }()
	for i, record := range q.records {
		items := ahead.AppendItems(ctx, transformer, nil, record, func() []*flow.Record { return slices.Clone(q.records[i+1:]) })
		if flow.WaitsForIndexer(items) {
			// The later record that was tried may be bad too, and a command does not wait for more.
			items = ahead.AppendItems(ctx, transformer, nil, record, func() []*flow.Record { return nil })
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if len(items) > 0 && items[0].Result.Verdict == pipeline.Blocked {
			return fmt.Errorf("cannot read %s: %w", record.Position, items[0].Result.Cause)
		}
		if err := q.uses[i](items); err != nil {
			return err
		}
		q.records[i], q.uses[i] = nil, nil
	}
	return nil
}

// readRouted reads ranges, and calls use with each record and its items.
func (b *Bridge) readRouted(ctx context.Context, ranges []offsets.Range, use func(*flow.Record, []flow.Item) error) error {
	queue := b.NewQueue()
	err := b.Reader.Read(ctx, ranges, func(record flow.Record) error {
		return queue.Add(ctx, &record, func(items []flow.Item) error { return use(&record, items) })
	})
	if err != nil {
		return err
	}
	return queue.Flush(ctx)
}
