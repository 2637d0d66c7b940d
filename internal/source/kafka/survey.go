package kafka

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
)

// watchInterval is how soon a recreated topic is noticed. Nothing is lost meanwhile: it is then read from its beginning.
const watchInterval = 3 * time.Second

// survey moves partitions past offsets that hold no record, such as transaction markers, so that lag reaches zero.
// With drained, the client has nothing queued.
func (s *session) survey(drained bool) {
	if len(s.partitions) == 0 {
		return
	}
	positions, err := s.consumer.Position(listOf(s.assigned()))
	if err != nil {
		return // the next survey will do
	}
	for _, at := range positions {
		p, offset, epoch := s.partitions[idOf(at)], int64(at.Offset), epochOf(at.LeaderEpoch)
		if offset < 0 && p.flowing {
			p.astray, s.seekDue = true, true // the client has moved by itself, after an election
		}
		if low, high, err := s.consumer.GetWatermarkOffsets(p.Topic, p.Partition); err == nil && drained && !p.paused && low == high && p.next >= 0 && low > offset {
			offset, epoch = low, p.epoch() // retention has emptied it
		}
		if offset > max(p.next, 0) && s.moveTo(p, offset, epoch) {
			p.next = offset
			s.intake.Advance(p.stream, offset)
		}
	}
}

// watchTopics ends the session when a topic's id changes. The client would carry on at the old offset.
func (s *session) watchTopics() {
	for backoff.Sleep(s.ctx, watchInterval) == nil {
		reading := make(map[string]string)
		s.mu.Lock()
		for _, p := range s.partitions {
			reading[p.Topic] = p.note.TopicID
		}
		s.mu.Unlock()
		current, _ := broker.TopicIDs(s.ctx, s.admin, slices.Collect(maps.Keys(reading))) // the consumer reports an outage
		for topic, id := range current {
			if was := reading[topic]; was != "" && id != "" && id != was {
				s.end(fmt.Errorf("%w: topic %s was recreated", errRejoin, topic))
			}
		}
	}
}
