package kafka

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/commitnote"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/events"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/lease"
)

func idOf(at ck.TopicPartition) kafkaread.ID {
	return kafkaread.ID{Topic: *at.Topic, Partition: at.Partition}
}

// partition is one assignment of a partition.
type partition struct {
	kafkaread.ID
	stream *pipeline.Stream
	// next is the offset that is expected next, or negative if that is not known yet.
	next  int64
	note  commitnote.Note
	lease *lease.Lease
	// end is where the partition ended when it was assigned.
	end int64
	// released is set once nothing more will be settled.
	released atomic.Bool
	// committed and trail are the committer's own. trail is nil for a partition without logging events.
	committed commit
	trail     *events.Trail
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
