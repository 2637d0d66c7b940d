package flow

import "time"

// HasWaited says how long records may have waited before they are added, as in a broker. That time is
// taken off the linger, down to a twentieth, so that the records of one fetch still share a write.
func (in *Intake) HasWaited(wait time.Duration) {
	p := in.pipeline
	p.mu.Lock()
	defer p.unlock()
	p.linger = max(p.opts.Linger-wait, p.opts.Linger/20)
}

// lingers reports whether an item that was read at some time should wait for more. It has the pipeline woken when that ends.
// Nothing waits while the source cannot add more, or is itself waiting for the items.
func (p *Pipeline) lingers(read time.Time) bool {
	due := read.Add(p.linger)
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
