package kafka

import "time"

// While the client's queue is full, each fetch begins with the same partition, and ends there if that has a
// backlog. A quiet topic would wait for all of that, so the flooding one is paused for a moment.

const (
	// starvedAfter is how long a quiet topic's records wait for their turn.
	starvedAfter = 150 * time.Millisecond
	// A topic floods if it is this many records behind, and this many times as far as a quiet one.
	floodLag, floodFactor = 10_000, 10
)

// floods returns the topics that keep a quiet one from being read.
func (s *session) floods() map[string]bool {
	now, lags, starved := time.Now(), make(map[string]int64), make(map[string]bool)
	for _, p := range s.partitions {
		_, end, err := s.consumer.GetWatermarkOffsets(p.Topic, p.Partition) // every fetch tells the ends of all
		if err != nil || p.paused || p.next < 0 || end <= p.next || p.next != p.served {
			p.served, p.servedAt = p.next, now
		}
		if err == nil && p.next >= 0 {
			lags[p.Topic] += max(end-p.next, 0)
		}
		if now.Sub(p.servedAt) >= starvedAfter {
			starved[p.Topic] = true
		}
	}
	floods := make(map[string]bool)
	for quiet := range starved {
		for topic, lag := range lags {
			if lag >= floodLag && lag >= floodFactor*lags[quiet] {
				floods[topic] = true
			}
		}
	}
	return floods
}
