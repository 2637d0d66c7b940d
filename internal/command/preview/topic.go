package preview

import (
	"context"
	"errors"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// MaxLast bounds how many records Last holds.
const MaxLast = 1000

// lookBack bounds how far behind a partition's end Last looks for a record.
const lookBack = 1 << 16

// Last returns the latest count records of the topics, oldest first. With no topic it reads the bridge's.
func Last(ctx context.Context, reader *kafkaread.Reader, count int, topics ...string) ([]flow.Record, error) {
	partitions, err := reader.Partitions(ctx, topics...)
	if err != nil {
		return nil, err
	}
	if len(partitions) == 0 {
		return nil, errors.New("no such topic in Kafka; check sourceConfig.topics or --topic")
	}
	// Transaction markers and compaction leave offsets without a record, so a range may have to grow.
	for span := int64(count); ; span *= 8 {
		var ranges []offsets.Range
		for _, p := range partitions {
			ranges = append(ranges, offsets.Range{ID: p.ID, From: max(p.Start, p.End-span), To: p.End})
		}
		var latest []flow.Record
		found := make(map[offsets.ID]int)
		err := reader.Read(ctx, ranges, func(record flow.Record) error {
			found[offsets.IDAt(record.Position)]++
			latest = keepLatest(latest, record, count)
			return nil
		})
		short := slices.ContainsFunc(partitions, func(p kafkaread.Partition) bool { return found[p.ID] < count && p.End-span > p.Start })
		if err != nil || !short || span >= lookBack {
			return latest, err
		}
	}
}

// keepLatest inserts a record by its time, but never ahead of an earlier one of its partition.
func keepLatest(latest []flow.Record, record flow.Record, count int) []flow.Record {
	at := len(latest)
	for ; at > 0; at-- {
		before := &latest[at-1]
		if !before.Timestamp.After(record.Timestamp) || before.Topic == record.Topic && before.Partition == record.Partition {
			break
		}
	}
	if latest = slices.Insert(latest, at, record); len(latest) > count {
		return slices.Delete(latest, 0, 1)
	}
	return latest
}
