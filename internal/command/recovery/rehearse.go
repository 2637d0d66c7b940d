package recovery

import (
	"cmp"
	"context"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// Rehearse shows look, a batch at a time and perhaps concurrently, the writes that some records make and for which keep is true. It writes nothing.
func (b *Bridge) Rehearse(ctx context.Context, ranges []offsets.Range, keep func(*flow.Item) bool, look func(context.Context, []*flow.Item) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	opts := b.Pipeline
	opts.Source = &kafkaread.Source{Reader: b.Reader, Ranges: ranges}
	opts.Sink = flow.SinkFunc(func(ctx context.Context, items []*flow.Item) {
		if err := look(ctx, items); err != nil {
			fail(err)
		}
		for _, it := range items {
			it.Result.Verdict = pipeline.Stored
		}
	})
	opts.Transformer = b.only(func(it *flow.Item) bool { return it.Result.Verdict != pipeline.Rejected && keep(it) })
	opts.DeadLetters, opts.Rate, opts.Charge, opts.Skip, opts.StuckAfter, opts.DrainTimeout = nil, nil, nil, nil, 0, 0
	err := flow.New(opts).Run(ctx)
	return cmp.Or(context.Cause(ctx), err)
}
