package pipeline

// Stats is a snapshot of a pipeline's work since it started.
type Stats struct {
	Records   Counts
	Documents Counts
	// Retries counts the items that were sent again, by verdict.
	Retries struct{ Pressure, Blocked int64 }
	// BufferedBytes is the memory held by records that are not settled.
	BufferedBytes int64
	// Stalls has an entry for each stream that is waiting.
	Stalls []Stall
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
	stats.BufferedBytes = p.held.Load() + int64(p.derived)
	for s := range p.streams {
		if s.stalled != nil {
			stats.Stalls = append(stats.Stalls, s.stall)
		}
	}
	return stats
}
