package recovery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/logfold"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/malloc"
)

// maxCatchUps bounds the race with a running bridge over ids that keep being written.
const maxCatchUps = 10

// Delivery is one run of the pipeline.
type Delivery struct {
	Source      pipeline.Source
	Transformer pipeline.Transformer
	// OnFailure is told of each item that fails, perhaps concurrently and more than once. It says
	// whether to write the dead letter, which is never done where the config has no place for one.
	OnFailure func(*pipeline.Item) bool
}

// Send runs the pipeline until the source ends. It waits out refusals as a run does, but gives up on no record.
// Searches see its writes only after Store.Forget.
func (k *Kit) Send(ctx context.Context, d Delivery) error {
	opts := k.Pipeline
	if !k.opened {
		for _, sink := range []pipeline.Sink{opts.Sink, opts.DeadLetters} {
			if sink == nil {
				continue
			}
			if err := sink.Open(ctx); err != nil {
				return err
			}
		}
		k.opened, k.failures = true, logfold.New(opts.Logger)
	}
	opts.Source, opts.Transformer, opts.Skip, opts.StuckAfter = d.Source, d.Transformer, nil, 0
	opts.Sink, opts.DeadLetters = openSink{opts.Sink}, failureSink{openSink{opts.DeadLetters}, d.OnFailure, k.failures}
	opts.FailuresLogged = true
	return cmp.Or(pipeline.New(opts).Run(ctx), ctx.Err())
}

// Only returns today's router, less the items for which keep is false.
func (k *Kit) Only(keep func(*pipeline.Item) bool) pipeline.Transformer {
	return selection{k.Pipeline.Transformer, keep}
}

type selection struct {
	router pipeline.Transformer
	keep   func(*pipeline.Item) bool
}

func (s selection) AppendItems(ctx context.Context, items []pipeline.Item, record *pipeline.Record) []pipeline.Item {
	first := len(items)
	items = s.router.AppendItems(ctx, items, record)
	kept := slices.DeleteFunc(items[first:], func(it pipeline.Item) bool { return it.Result.Verdict != pipeline.Blocked && !s.keep(&it) })
	return items[:first+len(kept)]
}

// Restore follows the sending of watched writes, which come in the order of their partitions. It applies
// again what came after each: partial updates, and whatever a running bridge has written since LookAhead.
func (k *Kit) Restore(ctx context.Context, watch *Watch, sent []*Write) error {
	type place struct {
		documentKey
		kafkaread.ID
	}
	first, last, from := make(map[place]*Write), make(map[place]*Write), make(map[kafkaread.ID]int64)
	for _, w := range sent {
		at := place{w.document.key, w.partition()}
		if first[at] == nil {
			first[at] = w
		}
		last[at] = w
		if end, read := watch.ends[at.ID]; read && w.Followed() {
			lower(from, at.ID, w.next())
		} else if read {
			lower(from, at.ID, end)
		}
	}
	var found atomic.Bool
	later := k.Only(func(it *pipeline.Item) bool {
		at := place{documentKey{it.Index, it.ID}, kafkaread.IDAt(it.Record.Position)}
		follows := first[at] != nil && momentOf(it.Record).after(first[at]) && it.Result.Verdict != pipeline.Rejected
		if follows && it.Script != nil { // it must run once
			follows = momentOf(it.Record).after(last[at]) && it.Record.Offset < last[at].LostBefore
		}
		if follows {
			found.Store(true)
		}
		return follows
	})
	for round, again := 0, len(from) > 0; again; round, again = round+1, found.Swap(false) {
		if round == maxCatchUps {
			k.Pipeline.Logger.Warn("some of these ids are written all the time, so one may be a write behind until its next", "remedy", "run kebridge verify")
			break
		}
		partitions, err := k.partitions(ctx, from)
		if err != nil {
			return err
		}
		source := &kafkaread.Source{Reader: k.Reader}
		for _, p := range partitions {
			if start, wanted := from[p.ID]; wanted {
				source.Ranges, from[p.ID] = append(source.Ranges, kafkaread.Range{ID: p.ID, From: max(start, p.Start), To: p.End}), p.End
			}
		}
		// A write that fails here has its dead letter, or gets it when the bridge comes to it.
		if err := k.Send(ctx, Delivery{source, later, func(*pipeline.Item) bool { return false }}); err != nil {
			return fmt.Errorf("cannot apply the later writes again: %w", err)
		}
		malloc.ReleaseFreed()
	}
	return nil
}
