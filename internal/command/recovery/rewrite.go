package recovery

import (
	"context"
	"fmt"
	"sync"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/audit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

const (
	// batchTasks is how many writes one read of Kafka serves.
	batchTasks = 50_000
	// maxCatchUps bounds the race with a running bridge over ids that keep being written.
	maxCatchUps = 10
)

// Rewrite sends a schedule, and then applies again whatever a running bridge may have written to
// those ids since the watch first looked. It sets the delivery's Source and Transformer.
func (w *Watch) Rewrite(ctx context.Context, schedule *audit.Schedule, d Delivery) error {
	b, onFailure := w.bridge, d.OnFailure
	defer b.Store.Forget()
	bar, end := b.Begin("writing", int64(schedule.Len()))
	defer end()
	err := schedule.Batches(batchTasks, func(tasks []audit.Task) error {
		source := &kafkaread.Source{Reader: b.Reader, OnSettled: d.OnSettled, OnProgress: bar.Add, Repeats: d.AsRun}
		follows := make(map[audit.Ref]bool, len(tasks))
		for _, t := range tasks {
			source.Ranges = offsets.Append(source.Ranges, offsets.RangeAt(t.Position))
			if _, known := follows[t.Ref]; !known {
				follows[t.Ref] = t.Follows
			}
		}
		d.Source, d.Transformer = source, b.only(func(it *flow.Item) bool {
			_, due := follows[audit.RefOf(it)]
			return due
		})
		d.OnFailure = func(it *flow.Item) bool { return !follows[audit.RefOf(it)] && onFailure(it) }
		return b.Send(ctx, d)
	})
	if err != nil {
		return err
	}
	return b.catchUp(ctx, w.ends, &schedule.Touched)
}

// catchUp applies again the writes to some ids from the offsets on, and then those that came meanwhile, until none did.
func (b *Bridge) catchUp(ctx context.Context, from map[offsets.ID]int64, ids *audit.IDs) error {
	for round := 0; !ids.Empty(); round++ {
		if round == maxCatchUps {
			b.Pipeline.Observer.Warn("some of these ids are written all the time, so one may be a write behind until its next", "remedy", "run kebridge verify")
			break
		}
		partitions, err := b.partitions(ctx, from)
		if err != nil {
			return err
		}
		source := &kafkaread.Source{Reader: b.Reader, Ranges: onward(partitions, orStart(partitions, from))}
		from = make(map[offsets.ID]int64)
		for _, p := range partitions {
			from[p.ID] = p.End
		}
		var (
			mu     sync.Mutex
			before = ids
		)
		ids = new(audit.IDs)
		later := b.only(func(it *flow.Item) bool {
			follows := audit.Shares(it) && it.Script == nil && before.MayHave(it.Index, it.ID) // a script must run once
			if follows {
				mu.Lock()
				defer mu.Unlock()
				ids.Add(it.Index, it.ID)
			}
			return follows
		})
		// A write that fails here has its dead letter, or gets it when the bridge comes to it.
		if err := b.Send(ctx, Delivery{Source: source, Transformer: later, OnFailure: func(*flow.Item) bool { return false }}); err != nil {
			return fmt.Errorf("cannot apply the later writes again: %w", err)
		}
	}
	return nil
}
