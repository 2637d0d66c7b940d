package flow

import "time"

// HasWaited says how long records may have waited before they are added, as in a broker. That time is taken off the linger.
func (in *Intake) HasWaited(wait time.Duration) {
	in.pipeline.mu.Lock()
	defer in.pipeline.mu.Unlock()
	in.pipeline.sourceWait = wait
}

// dueAfter returns when the stream's records that are read now must be sent. They cannot have waited for longer
// than since its last fetch, so what a busy stream has left over from a full write can wait for the next.
func (s *Stream) dueAfter(now time.Time) time.Time {
	linger, waited := s.pipeline.opts.Linger, s.pipeline.sourceWait
	// What comes soon after a fetch may be the rest of it. A fetch that has waited in full still gets a moment to arrive.
	if since := now.Sub(s.fetched); since >= waited/4 {
		s.fetched, s.due = now, now.Add(max(linger-min(waited, since), linger/20))
	}
	return s.due
}

// lingers reports whether items that are due at some time should wait for more. It has the pipeline woken then.
// Nothing waits while the source cannot add more, or is itself waiting for the items.
func (p *Pipeline) lingers(due time.Time) bool {
	wait := time.Until(due)
	if wait <= 0 || p.drainers > 0 || p.budget.room.Load() <= 0 {
		return false
	}
	if p.wakes.IsZero() || due.Before(p.wakes) {
		p.wakes = due
		p.after(wait, func() { p.wakes = time.Time{} })
	}
	return true
}

// hurry has nothing linger until done is called.
func (p *Pipeline) hurry() (done func()) {
	change := func(by int) {
		p.mu.Lock()
		defer p.unlock()
		p.drainers += by
	}
	change(1)
	return func() { change(-1) }
}
