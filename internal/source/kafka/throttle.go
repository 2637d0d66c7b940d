package kafka

import (
	"context"
	"fmt"
	"time"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const (
	// throttleInterval is how often partitions are paused and resumed. While one is paused, others are likely to
	// follow and to hold up the rest until they are, so the pausing is then done every quickInterval.
	throttleInterval, quickInterval = 100 * time.Millisecond, 10 * time.Millisecond
	// holdOff is how long the poll loop waits for room. It then pauses every partition, so that it can poll again.
	holdOff = 2 * time.Second
	// maxResumes is how many partitions are resumed at a time. They may soon be paused again, and a pause drops what was fetched.
	maxResumes = 8
)

// throttle waits while the pipeline is full, and pauses the partitions that keep it so. It returns in time to keep the consumer in its group.
func (s *session) throttle() {
	if s.paused == 0 && !s.intake.Full() {
		return
	}
	for start := time.Now(); s.ctx.Err() == nil; {
		now, interval := time.Now(), throttleInterval
		if s.paused > 0 {
			interval = quickInterval
		}
		force := now.Sub(start) >= min(holdOff, s.pollInterval/3)
		if s.intake.Full() && (force || now.Sub(s.pausedAt) >= interval) {
			s.pausedAt = now
			s.pause(force)
		}
		if !s.intake.Full() && now.Sub(s.resumedAt) >= throttleInterval {
			s.resumedAt = now
			s.resume()
		}
		if force || s.paused == len(s.partitions) || !s.intake.Full() {
			return
		}
		wait, cancel := context.WithTimeout(s.ctx, interval)
		s.intake.AwaitRoom(wait)
		cancel()
	}
}

func (s *session) pause(force bool) {
	var list []*partition
	floods := s.floods()
	for _, p := range s.partitions {
		from, paused := s.intake.Pause(p.stream, force || floods[p.Topic])
		if !paused {
			continue
		}
		if from >= 0 {
			s.goBack(p, from)
		}
		p.paused, s.paused, list = true, s.paused+1, append(list, p)
	}
	s.tell(s.consumer.Pause, listOf(list))
}

func (s *session) resume() {
	var list []*partition
	for _, p := range s.partitions {
		if p.paused && len(list) < maxResumes && s.intake.Resume(p.stream) {
			p.paused, s.paused, list = false, s.paused-1, append(list, p)
		}
	}
	if len(list) > 0 {
		s.seek()
		s.tell(s.consumer.Resume, listOf(list))
	}
}

func (s *session) tell(change func([]ck.TopicPartition) error, list []ck.TopicPartition) {
	if len(list) == 0 {
		return
	}
	if err := change(list); err != nil {
		s.end(fmt.Errorf("%w: cannot pause or resume: %w", errRejoin, err))
	}
}
