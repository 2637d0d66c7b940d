package flow

import (
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Stats is a snapshot of a pipeline's work since it started.
type Stats struct {
	Records   Counts
	Documents Counts
	// Retries counts the items that were sent again, by verdict. Transform is the part of Blocked
	// that the Transformer asked for.
	Retries struct{ Pressure, Blocked, Transform int64 }
	// BufferedBytes is the memory held by records that are not settled.
	BufferedBytes int64
	// Stalls has an entry for each stream that is waiting.
	Stalls []Stall
	// Opened is set once the sinks are open.
	Opened bool
	// Moved is when a sink last answered, or records were last dropped.
	Moved time.Time
	// Oldest is the unsettled record that was read first, and Transforming the one that has been
	// with the Transformer for longest.
	Oldest, Transforming Held
}

// Held is a record, and the time since which it is in some state. The zero value is none.
type Held struct {
	Position transform.Position
	Since    time.Time
}

func (h Held) before(other Held) bool {
	return !h.Since.IsZero() && (other.Since.IsZero() || h.Since.Before(other.Since))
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
	stats.BufferedBytes = p.held.Load()
	for s := range p.streams {
		if s.stalled != nil {
			stats.Stalls = append(stats.Stalls, s.stall)
		}
		if oldest := s.oldest(); oldest.before(stats.Oldest) {
			stats.Oldest = oldest
		}
	}
	for s := range p.working {
		if s.transforming.before(stats.Transforming) {
			stats.Transforming = s.transforming
			stats.Transforming.Position.Offset = s.transformingAt.Load()
		}
	}
	return stats
}
