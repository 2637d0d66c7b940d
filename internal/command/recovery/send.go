package recovery

import (
	"cmp"
	"context"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
)

// Delivery is one run of the pipeline.
type Delivery struct {
	Source      flow.Source
	Transformer flow.Transformer
	// OnFailure is told of each item that fails, perhaps concurrently and more than once. It says
	// whether to write the dead letter, which is never done where the config has no place for one.
	OnFailure func(*flow.Item) bool
	// OnSettled, which is optional, is as for a flow.Stream. Only Rewrite calls it.
	OnSettled func(*flow.Record, flow.Outcome)
	// AsRun keeps the config's halt and its stuckAfter.
	AsRun bool
}

// Send runs the pipeline until the source ends. It waits out refusals as a run does, but gives up on no record.
// Searches see its writes only after Store.Forget.
func (b *Bridge) Send(ctx context.Context, d Delivery) error {
	opts := b.Pipeline
	if !b.opened {
		if err := opts.Open(ctx); err != nil {
			return err
		}
		b.opened = true
	}
	opts.Source, opts.Transformer, opts.Skip, opts.Sink = d.Source, d.Transformer, nil, flow.SinkFunc(opts.Sink.Write) // which is open
	if _, routes := d.Transformer.(selection); !routes {
		opts.Lookahead = flow.Lookahead{}
	}
	if !d.AsRun {
		opts.StuckAfter = 0
	}
	if !d.AsRun || opts.DeadLetters != nil {
		opts.DeadLetters = onlyWanted(opts.DeadLetters, d.OnFailure)
	}
	return cmp.Or(flow.New(opts).Run(ctx), ctx.Err())
}

// onlyWanted passes the wanted dead letters to an open sink, which may be nil, and discards the others.
func onlyWanted(sink flow.Sink, wanted func(*flow.Item) bool) flow.SinkFunc {
	return func(ctx context.Context, items []*flow.Item) {
		var letters []*flow.Item
		for _, it := range items {
			if wanted(it) && sink != nil {
				letters = append(letters, it)
			} else {
				it.Result = flow.Result{Verdict: pipeline.Stored, Discarded: true}
			}
		}
		if len(letters) > 0 {
			sink.Write(ctx, letters)
		}
	}
}

// only returns today's router, less the items for which keep is false.
func (b *Bridge) only(keep func(*flow.Item) bool) flow.Transformer {
	return selection{b.Pipeline.Transformer, keep}
}

type selection struct {
	router flow.Transformer
	keep   func(*flow.Item) bool
}

func (s selection) AppendItems(ctx context.Context, items []flow.Item, record *flow.Record) []flow.Item {
	first := len(items)
	items = s.router.AppendItems(ctx, items, record)
	kept := slices.DeleteFunc(items[first:], func(it flow.Item) bool { return it.Result.Verdict != pipeline.Blocked && !s.keep(&it) })
	return items[:first+len(kept)]
}
