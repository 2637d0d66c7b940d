package kafka

import (
	"fmt"
	"slices"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// findStartsAtEnd notes, once, the partitions whose records auto.offset.reset "latest" skips: those that
// existed at the start, in topics that the group has never read. A partition that was added since is read whole.
func (s *session) findStartsAtEnd() error {
	if s.startsAtEnd != nil || !slices.Contains([]string{"latest", "largest", "end"}, s.opts.Config.offsetReset()) {
		return nil
	}
	var list []ck.TopicPartition
	for _, id := range s.partitionsAtStart() {
		list = append(list, ck.TopicPartition{Topic: &id.Topic, Partition: id.Partition})
	}
	if len(list) > 0 {
		var err error
		if list, err = s.consumer.Committed(list, int(requestTimeout.Milliseconds())); err != nil {
			return fmt.Errorf("%w: cannot read the committed offsets: %w", errRejoin, err)
		}
	}
	read := make(map[string]bool)
	for _, at := range list {
		read[*at.Topic] = read[*at.Topic] || at.Offset >= 0
	}
	s.startsAtEnd = make(map[offsets.ID]bool)
	for _, at := range list {
		s.startsAtEnd[idOf(at)] = !read[*at.Topic]
	}
	return nil
}

// partitionsAtStart lists those of the subscribed topics, as the cluster was first seen.
func (s *Source) partitionsAtStart() (ids []offsets.ID) {
	for name, topic := range s.atStart.Topics {
		if s.opts.Config.Reads(name) {
			for _, p := range topic.Partitions {
				ids = append(ids, offsets.ID{Topic: name, Partition: p.ID})
			}
		}
	}
	return ids
}
