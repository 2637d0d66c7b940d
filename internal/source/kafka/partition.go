package kafka

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/commitnote"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/events"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/lease"
)

func idOf(at ck.TopicPartition) offsets.ID {
	return offsets.ID{Topic: *at.Topic, Partition: at.Partition}
}

// partition is one assignment of a partition.
type partition struct {
	offsets.ID
	position
	stream *flow.Stream
	note   commitnote.Note
	lease  *lease.Lease
	// cluster is the id of the cluster that the partition is read from.
	cluster string
	// paused belongs to the polling goroutine.
	paused bool
	// servedAt is when next was last seen to have moved, to served, or to be at the end.
	served   int64
	servedAt time.Time
	// released is set once nothing more will be settled.
	released atomic.Bool
	// committed and cutter are the committer's own. cutter is nil for a partition without logging events.
	committed commit
	cutter    *events.Cutter
	// reported is how far its events are published, and failedUntil the end of a failed range there.
	reported, failedUntil int64
}

func (p *partition) at(offset int64, epoch int32) ck.TopicPartition {
	return ck.TopicPartition{Topic: &p.Topic, Partition: p.Partition, Offset: ck.Offset(offset), LeaderEpoch: &epoch}
}

func (p *partition) place(offset int64) commitnote.Place {
	return commitnote.Place{Cluster: p.cluster, Topic: p.Topic, TopicID: p.note.TopicID, Offset: offset}
}

func (s *session) assigned() []*partition { return slices.Collect(maps.Values(s.partitions)) }

func listOf(partitions []*partition) []ck.TopicPartition {
	list := make([]ck.TopicPartition, len(partitions))
	for i, p := range partitions {
		list[i] = ck.TopicPartition{Topic: &p.Topic, Partition: p.Partition}
	}
	return list
}

// describe lists partitions as orders[0 1 2].
func describe(partitions []*partition) string {
	numbers := make(map[string][]int32)
	for _, p := range partitions {
		numbers[p.Topic] = append(numbers[p.Topic], p.Partition)
	}
	var topics []string
	for _, topic := range slices.Sorted(maps.Keys(numbers)) {
		slices.Sort(numbers[topic])
		topics = append(topics, fmt.Sprint(topic, numbers[topic]))
	}
	return strings.Join(topics, " ")
}
