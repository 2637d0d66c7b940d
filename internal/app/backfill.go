package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

// Period is the records from From up to, and not including, Until. A zero time stands for that end of a partition.
type Period struct{ From, Until time.Time }

// Backfill indexes a period of the bridge's topics, and leaves the group's offsets alone. It returns
// its counts, which are nil if it could not begin, and what a stop has left undone.
func (a *App) Backfill(ctx context.Context, period Period, stderr io.Writer) (_ *recovery.Backfilled, left []offsets.Range, err error) {
	reader, err := a.newReader()
	if err != nil {
		return nil, nil, err
	}
	defer reader.Close()
	partitions, err := reader.Partitions(ctx)
	if err != nil {
		return nil, nil, err
	}
	ranges, err := a.rangesOf(ctx, reader, partitions, period)
	if err != nil {
		return nil, nil, err
	}
	var counts recovery.Backfilled
	if !a.hasOwnIDs() || a.opts.Sink != nil {
		bar := terminal.StartBar(stderr, "offsets read", offsets.Total(ranges))
		defer bar.Finish()
		source := &kafkaread.Source{Reader: reader, Ranges: ranges, OnProgress: bar.Add, Repeats: true}
		counts.Counts, err = a.runOnce(ctx, source, func(opts *flow.Options) { opts.Skip = nil }) // those may since have been replayed
		return &counts, source.Remaining(), err
	}
	a.logNotices()
	fromKafka := *a
	fromKafka.opts.Source = nil
	err = fromKafka.withRecovery(stderr, func(bridge *recovery.Bridge) (err error) {
		counts, err = bridge.Backfill(ctx, partitions, ranges)
		return err
	})
	if err != nil {
		left = offsets.Merge(ranges)
	}
	if ctx.Err() != nil {
		err = nil // a stop is told by what is left
	}
	return &counts, left, err
}

func (a *App) rangesOf(ctx context.Context, reader *kafkaread.Reader, partitions []kafkaread.Partition, period Period) (_ []offsets.Range, err error) {
	for _, topic := range a.config.file.Source.Topics {
		if !broker.IsPattern(topic) && !slices.ContainsFunc(partitions, func(p kafkaread.Partition) bool { return p.Topic == topic }) {
			return nil, fmt.Errorf("topic %s does not exist, or this login may not see it; correct sourceConfig.topics", topic)
		}
	}
	if len(partitions) == 0 {
		return nil, errors.New("no topic matches sourceConfig.topics")
	}
	var starts, ends map[offsets.ID]int64
	if !period.From.IsZero() {
		if starts, err = reader.OffsetsAt(ctx, partitions, period.From); err != nil {
			return nil, err
		}
	}
	if !period.Until.IsZero() {
		if ends, err = reader.OffsetsAt(ctx, partitions, period.Until); err != nil {
			return nil, err
		}
	}
	ranges := make([]offsets.Range, len(partitions))
	for i, p := range partitions {
		ranges[i] = offsets.Range{ID: p.ID, From: max(p.Start, starts[p.ID]), To: p.End}
		if ends != nil {
			ranges[i].To = ends[p.ID]
		}
	}
	return ranges, nil
}
