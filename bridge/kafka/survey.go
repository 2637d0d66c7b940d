package kafka

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/vitals"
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
		p, position := s.partitions[idOf(at)], int64(at.Offset)
		if low, high, err := s.consumer.GetWatermarkOffsets(p.Topic, p.Partition); err == nil && drained && low == high && p.next >= 0 {
			position = max(position, low) // retention has emptied it
		}
		if position > max(p.next, 0) {
			s.explainGap(p, position)
			p.next = position
			s.intake.Advance(p.stream, position)
		}
	}
}

// explainGap reports a jump in offsets, unless compaction or a transaction accounts for it.
func (s *session) explainGap(p *partition, offset int64) {
	if p.next < 0 {
		return
	}
	if offset < p.next {
		s.opts.Logger.Warn("a partition's log was cut back or replaced, and is read again", "partition", p.String(), "expected", p.next, "from", offset)
		return
	}
	if low, _, err := s.consumer.GetWatermarkOffsets(p.Topic, p.Partition); err == nil && low > p.next {
		s.board.Update(func(state *vitals.State) { state.Expired += min(low, offset) - p.next })
		s.opts.Logger.Error("records were deleted from Kafka before they were read",
			"partition", p.String(), "first", p.next, "last", min(low, offset)-1,
			"remedy", "raise the topic's retention, or keep the bridge running and its lag low")
	}
}

// watchTopics ends the session when a topic's id changes. The client would carry on at the old offset.
func (s *session) watchTopics() {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		}
		reading := make(map[string]string)
		s.mu.Lock()
		for _, p := range s.partitions {
			reading[p.Topic] = p.note.TopicID
		}
		s.mu.Unlock()
		current, _ := kafkaread.TopicIDs(s.ctx, s.admin, slices.Collect(maps.Keys(reading))) // the consumer reports an outage
		for topic, id := range current {
			if was := reading[topic]; was != "" && id != "" && id != was {
				s.end(fmt.Errorf("%w: topic %s was recreated", errRejoin, topic))
			}
		}
	}
}
