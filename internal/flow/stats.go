package flow

import "github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"

// Stats is a snapshot of a pipeline's work since it started.
type Stats struct {
	Records, Documents Counts
	observe.Work
}

// Counts is indexed by Outcome.
type Counts [outcomeAbandoned]int64

func (c *Counts) add(outcome Outcome) {
	if outcome != outcomeAbandoned {
		c[outcome]++
	}
}

// Stats may be called at any time, from any goroutine.
func (p *Pipeline) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	stats := p.stats
	stats.BufferedBytes = int64(p.budget.used)
	for s := range p.streams {
		if stall, waits := s.waitsFor(); waits {
			stats.Stalls = append(stats.Stalls, stall)
		}
		if oldest := s.oldest(); oldest.Before(stats.Oldest) {
			stats.Oldest = oldest
		}
	}
	for s := range p.working {
		if s.transforming.Before(stats.Transforming) {
			stats.Transforming = s.transforming
			stats.Transforming.Position.Offset = s.transformingAt.Load()
		}
	}
	return stats
}
