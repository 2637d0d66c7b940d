package flow

import (
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// dispatcher gathers items into writes for one Sink. The lanes of healthy indices share their writes,
// and a lane in trouble has its own. All but send run under the pipeline's lock.
type dispatcher struct {
	pipeline *Pipeline
	sink     Sink
	lanes    map[string]*lane
	// latest is the lane of the last item, and queued has the lanes with items to send, in turn.
	latest *lane
	queued []*lane
	// sharedWrites and apartWrites count the writes in flight.
	sharedWrites, apartWrites int
	chains                    map[documentKey]*chain
	// blockedSince is keyed by index.
	blockedSince map[string]period
}

type documentKey struct{ index, id string }

// chain holds the later writes to an id while an earlier one is queued or in flight.
type chain struct {
	key     documentKey
	waiting []*Item
}

// write is one call of the Sink.
type write struct {
	items []*Item
	// parts says which of the items are which lane's.
	parts []part
	// charged is what the Sink's work on the items takes from the budget.
	charged               int
	apart, slow, returned bool
}

type part struct {
	lane  *lane
	items []*Item
}

func newDispatcher(p *Pipeline, sink Sink) *dispatcher {
	return &dispatcher{
		pipeline:     p,
		sink:         observedSink{sink, p.opts.Observer},
		lanes:        make(map[string]*lane),
		chains:       make(map[documentKey]*chain),
		blockedSince: make(map[string]period),
	}
}

func (d *dispatcher) add(it *Item) {
	l := d.laneOf(it)
	if l.items++; l.failing {
		it.stream().fallBehind(it, l)
	}
	it.bytes = it.Size()
	if it.Ordered && it.Failure == nil {
		key := documentKey{it.Index, it.ID}
		if it.chain = d.chains[key]; it.chain != nil {
			it.chain.waiting = append(it.chain.waiting, it)
			return
		}
		it.chain = &chain{key: key}
		d.chains[key] = it.chain
	}
	l.ready.push(it)
	d.queue(l)
}

// advance lets the next write to an id go, now that those before it are finished.
func (d *dispatcher) advance(l *lane, c *chain) {
	switch {
	case c == nil:
	case len(c.waiting) == 0:
		delete(d.chains, c.key)
	default:
		l.again.push(c.waiting[0])
		c.waiting = c.waiting[1:]
		d.queue(l)
	}
}

func (d *dispatcher) queue(l *lane) {
	if !l.queued {
		l.queued, d.queued = true, append(d.queued, l)
	}
}

// startWrites starts every write that is due and has a sender.
func (d *dispatcher) startWrites() {
	opts := &d.pipeline.opts
	if len(d.queued) == 0 || d.pipeline.work.Err() != nil {
		return
	}
	shares := func(l *lane) bool { return !l.apart && l.writes < opts.Concurrency }
	for d.sharedWrites < opts.Concurrency && d.isDue(shares, opts.RequestBytes) {
		d.start(d.take(shares, opts.RequestBytes))
	}
	for _, l := range slices.Clone(d.queued) {
		only := func(other *lane) bool { return other == l }
		for l.apart && d.hasSender(l) && d.isDue(only, l.window.bytes) {
			d.start(d.take(only, l.window.bytes))
		}
	}
}

// isDue reports whether some lanes have a write to send now. A write that is not full waits for more
// items until the first of them is due, and the pipeline is woken then.
func (d *dispatcher) isDue(takes func(*lane) bool, fullBytes int) bool {
	var (
		bytes int
		due   time.Time
	)
	for _, l := range d.queued {
		if !takes(l) {
			continue
		}
		if bytes += l.ready.bytes; l.again.len() > 0 || bytes >= fullBytes {
			return true
		}
		if first := l.ready.due(); due.IsZero() || first.Before(due) {
			due = first
		}
	}
	return !due.IsZero() && !d.pipeline.lingers(due)
}

// take makes a write of some lanes' items. Those that keep some go to the back, so that a flood does not hold up the others.
func (d *dispatcher) take(takes func(*lane) bool, room int) *write {
	w := new(write)
	for i := 0; i < len(d.queued) && room > 0; {
		l := d.queued[i]
		if !takes(l) {
			i++
			continue
		}
		before := len(w.items)
		if room = d.takeFrom(l, w, room); len(w.items) > before {
			w.parts, w.apart = append(w.parts, part{l, w.items[before:]}), l.apart
		}
		d.queued = slices.Delete(d.queued, i, i+1)
		if l.queued = false; l.again.len()+l.ready.len() > 0 {
			d.queue(l)
		}
	}
	return w
}

// takeFrom adds a lane's items to a write, and returns the room that is left. Writes to one id are next
// to each other, and go together only if those after a refused one can be applied again.
func (d *dispatcher) takeFrom(l *lane, w *write, room int) int {
	w.items = slices.Grow(w.items, min(l.again.len()+l.ready.len(), 4096))
	var charge func(*Item) int
	for room > 0 {
		it := l.again.pop()
		if it == nil {
			if it = l.ready.pop(); it == nil {
				break
			}
		}
		c := it.chain
		if !it.stream().wants(it) {
			it.stream().finishItem(it, outcomeAbandoned)
			l.items--
			d.advance(l, c)
			continue
		}
		if chargeFor := d.pipeline.opts.Charge; chargeFor != nil && it.Failure == nil {
			if charge == nil {
				charge = chargeFor(it)
			}
			bytes := charge(it)
			w.charged, room = w.charged+bytes, room-bytes
		}
		for needsDocument := false; ; {
			needsDocument = needsDocument || it.Action == transform.ActionUpdate
			it.Result = Result{}
			w.items, room = append(w.items, it), room-it.bytes
			if c == nil || room <= 0 || len(c.waiting) == 0 || !it.repeatable() {
				break
			}
			if it = c.waiting[0]; !it.repeatable() || !it.stream().wants(it) || needsDocument && it.Action == transform.ActionDelete {
				break
			}
			c.waiting = c.waiting[1:]
		}
	}
	return room
}

func (d *dispatcher) start(w *write) {
	if len(w.items) == 0 {
		return
	}
	d.count(w, 1)
	d.pipeline.budget.used += w.charged
	countInFlight(w.items, 1)
	d.pipeline.workers.Go(func() { d.send(w) })
}

// count notes that a write takes a sender, with 1, or gives it back, with -1.
func (d *dispatcher) count(w *write, change int) {
	if w.apart {
		d.apartWrites += change
	} else {
		d.sharedWrites += change
	}
	// A slow write of several lanes counts against none of them, since any one may be healthy.
	if !w.slow || len(w.parts) == 1 {
		for _, part := range w.parts {
			part.lane.writes += change
		}
	}
}

func (d *dispatcher) send(w *write) {
	p := d.pipeline
	watchdog := time.AfterFunc(slowAfter, func() { d.noteSlow(w) })
	d.sink.Write(p.work, w.items)
	watchdog.Stop()

	p.mu.Lock()
	defer p.unlock()
	if w.returned = true; p.work.Err() != nil {
		return // cut short by a stop, which says nothing about the items
	}
	d.count(w, -1)
	p.budget.used -= w.charged
	countInFlight(w.items, -1)
	p.stats.Moved = time.Now()
	for _, part := range w.parts {
		d.adapt(part.lane, part.items, w.slow)
	}
}
