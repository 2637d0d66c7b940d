package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
)

// Period is the records from From up to, and not including, Until. A zero time stands for that end of a partition.
type Period struct{ From, Until time.Time }

// Backfill indexes a period of the bridge's topics, and leaves the group's offsets alone. It tells
// begin the number of offsets, which returns what is told of the progress. It returns what a stop has left undone.
func (a *App) Backfill(ctx context.Context, period Period, begin func(offsets int64) func(int64)) (pipeline.Counts, []kafkaread.Range, error) {
	reader, err := a.newReader()
	if err != nil {
		return pipeline.Counts{}, nil, err
	}
	defer reader.Close()
	ranges, err := a.rangesOf(ctx, reader, period)
	if err != nil {
		return pipeline.Counts{}, nil, err
	}
	if !period.Until.IsZero() && a.hasOwnIDs() {
		a.opts.Logger.Warn("a document that was written again after --until goes back to its older content, unless it has a version")
	}
	source := &kafkaread.Source{Reader: reader, Ranges: ranges, OnProgress: begin(kafkaread.Total(ranges))}
	counts, err := a.runOnce(ctx, source, func(opts *pipeline.Options) { opts.Skip = nil }) // those may since have been replayed
	return counts, source.Remaining(), err
}

func (a *App) rangesOf(ctx context.Context, reader *kafkaread.Reader, period Period) ([]kafkaread.Range, error) {
	partitions, err := reader.Partitions(ctx)
	if err != nil {
		return nil, err
	}
	for _, topic := range a.config.file.Source.Topics {
		if !broker.IsPattern(topic) && !slices.ContainsFunc(partitions, func(p kafkaread.Partition) bool { return p.Topic == topic }) {
			return nil, fmt.Errorf("topic %s does not exist, or this login may not see it; correct sourceConfig.topics", topic)
		}
	}
	if len(partitions) == 0 {
		return nil, errors.New("no topic matches sourceConfig.topics")
	}
	var starts, ends map[kafkaread.ID]int64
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
	ranges := make([]kafkaread.Range, len(partitions))
	for i, p := range partitions {
		ranges[i] = kafkaread.Range{ID: p.ID, From: max(p.Start, starts[p.ID]), To: p.End}
		if ends != nil {
			ranges[i].To = ends[p.ID]
		}
	}
	return ranges, nil
}
