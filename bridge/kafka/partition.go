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
)

type partitionKey struct {
	topic  string
	number int32
}

func keyOf(at ck.TopicPartition) partitionKey { return partitionKey{*at.Topic, at.Partition} }

func (k partitionKey) id() kafkaread.ID { return kafkaread.ID{Topic: k.topic, Partition: k.number} }

func (k partitionKey) String() string { return k.id().String() }

// partition is one assignment of a partition.
type partition struct {
	partitionKey
	stream *pipeline.Stream
	// next is the offset that is expected next, or negative if that is not known yet.
	next int64
	note commitnote.Note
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
		list[i] = ck.TopicPartition{Topic: &p.topic, Partition: p.number}
	}
	return list
}

// describe lists partitions as orders[0 1 2].
func describe(partitions []*partition) string {
	numbers := make(map[string][]int32)
	for _, p := range partitions {
		numbers[p.topic] = append(numbers[p.topic], p.number)
	}
	var topics []string
	for _, topic := range slices.Sorted(maps.Keys(numbers)) {
		slices.Sort(numbers[topic])
		topics = append(topics, fmt.Sprint(topic, numbers[topic]))
	}
	return strings.Join(topics, " ")
}
