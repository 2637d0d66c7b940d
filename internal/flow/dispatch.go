package flow

import (
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// dispatcher queues items for one Sink. A write starts as soon as a sender is free, with whatever
// is ready, so batches grow only while all senders are busy. All but write run under the pipeline's lock.
type dispatcher struct {
	pipeline *Pipeline
	sink     Sink
	window   window
	busy     int
	// again goes out ahead of ready, since it holds the oldest offsets.
	again, ready queue
	// parked holds the items that wait for a retry, by their number of failures.
	parked [backoff.Steps + 1][]*Item
	chains map[documentKey]*chain
	// blockedSince is keyed by index.
	blockedSince map[string]period
}

type documentKey struct{ index, id string }

// chain holds the later writes to an id while an earlier one is queued or in flight.
type chain struct {
	key     documentKey
	waiting []*Item
}

func newDispatcher(p *Pipeline, sink Sink) *dispatcher {
	return &dispatcher{
		pipeline:     p,
		sink:         observedSink{sink, p.opts.Observer},
		window:       newWindow(p.opts.RequestBytes, p.opts.Concurrency),
		chains:       make(map[documentKey]*chain),
		blockedSince: make(map[string]period),
	}
}

func (d *dispatcher) add(it *Item) {
	if it.Ordered && it.Failure == nil {
		key := documentKey{it.Index, it.ID}
		if it.chain = d.chains[key]; it.chain != nil {
			it.chain.waiting = append(it.chain.waiting, it)
			return
		}
		it.chain = &chain{key: key}
		d.chains[key] = it.chain
	}
	d.ready.push(it)
}

// advance lets the next write to an id go, now that those before it are finished.
func (d *dispatcher) advance(c *chain) {
	switch {
	case c == nil:
	case len(c.waiting) == 0:
		delete(d.chains, c.key)
	default:
		d.again.push(c.waiting[0])
		c.waiting = c.waiting[1:]
	}
}

func (d *dispatcher) startWrites() {
	for d.busy < d.window.senders && d.again.len()+d.ready.len() > 0 && d.pipeline.work.Err() == nil {
		if items := d.take(); len(items) > 0 {
			d.busy++
			countInFlight(items, 1)
			d.pipeline.workers.Go(func() { d.write(items) })
		}
	}
}

// take returns the items of the next write. Writes to one id are next to each other, and go
// together only if those after a refused one can be applied again.
func (d *dispatcher) take() []*Item {
	items := make([]*Item, 0, min(d.again.len()+d.ready.len(), 4096))
	for room := d.window.bytes; room > 0; {
		it := d.again.pop()
		if it == nil {
			if it = d.ready.pop(); it == nil {
				break
			}
		}
		c := it.chain
		if !it.stream().wants(it) {
			it.stream().finishItem(it, outcomeAbandoned)
			d.advance(c)
			continue
		}
		for needsDocument := false; ; {
			needsDocument = needsDocument || it.Action == transform.ActionUpdate
			it.Result = Result{}
			items, room = append(items, it), room-it.size()
			if c == nil || room <= 0 || len(c.waiting) == 0 || !it.repeatable() {
				break
			}
			if it = c.waiting[0]; !it.repeatable() || !it.stream().wants(it) || needsDocument && it.Action == transform.ActionDelete {
				break
			}
			c.waiting = c.waiting[1:]
		}
	}
	return items
}

func (d *dispatcher) write(items []*Item) {
	p := d.pipeline
	d.sink.Write(p.work, items)
	refused := 0
	for _, it := range items {
		if it.Result.Verdict == pipeline.Pressure {
			refused++
		}
	}

	p.mu.Lock()
	defer p.unlock()
	if p.work.Err() != nil {
		return // cut short by a stop, which says nothing about the items
	}
	countInFlight(items, -1)
	rest := d.window.adjust(refused, len(items))
	p.stats.Moved = time.Now()
	d.conclude(items, p.stats.Moved)
	if rest > 0 {
		p.unlock()
		_ = backoff.Wait(p.work, rest) // keeping the sender busy is what spares the engine
		p.mu.Lock()
	}
	d.busy--
}

// conclude acts on the results of a write.
func (d *dispatcher) conclude(items []*Item, now time.Time) {
	for len(items) > 0 {
		c, length := items[0].chain, 1
		for c != nil && length < len(items) && items[length].chain == c {
			length++
		}
		run := items[:length]
		items = items[length:]
		for len(run) > 0 && d.finish(run[0], now) {
			run = run[1:]
		}
		if len(run) == 0 {
			d.advance(c)
			continue
		}
		// What followed the refused write to an id is repeated after it, whatever its own result.
		if len(run) > 1 {
			c.waiting = slices.Concat(run[1:], c.waiting)
		}
		d.retry(run[0])
	}
}

// finish ends an item, or passes it on as a dead letter. It returns false if the item must be sent again.
func (d *dispatcher) finish(it *Item, now time.Time) bool {
	p := d.pipeline
	if it.Failure != nil && it.Result.Verdict == pipeline.Rejected {
		it.Result.Verdict = pipeline.Blocked // a dead letter has nowhere else to go
	}
	if verdict := it.Result.Verdict; verdict == pipeline.Pressure || verdict == pipeline.Blocked {
		d.noteWait(it, now)
	}
	switch it.Result.Verdict {
	case pipeline.Stored, pipeline.Rescued:
		d.noteProgress(it, now)
		it.stream().countInexact(it)
		it.stream().finishItem(it, it.storedAs())
	case pipeline.Rejected:
		p.reject(it)
	default:
		return false
	}
	return true
}

func (it *Item) storedAs() Outcome {
	switch {
	case it.Failure != nil:
		return OutcomeDeadLettered
	case it.Result.Verdict == pipeline.Rescued:
		return OutcomeRescued
	default:
		return OutcomeStored
	}
}

func (d *dispatcher) retry(it *Item) {
	if it.Result.Verdict == pipeline.Resend {
		d.again.push(it)
		return
	}
	// Items that have failed equally often share a timer, and so a request.
	step := min(it.wait.failures, backoff.Steps)
	if d.parked[step] = append(d.parked[step], it); len(d.parked[step]) > 1 {
		return
	}
	time.AfterFunc(backoff.Delay(step), func() {
		d.pipeline.mu.Lock()
		defer d.pipeline.unlock()
		for _, it := range d.parked[step] {
			d.again.push(it)
		}
		d.parked[step] = nil
	})
}

// maxCopiedBytes bounds the copies of a record in its dead letters, which would otherwise grow with the square of its size.
const maxCopiedBytes = 16 << 20

// reject turns an item into a dead letter, or stops the pipeline if there is no place for those.
func (p *Pipeline) reject(it *Item) {
	s, position, cause := it.stream(), it.Record.Position, it.cause()
	if p.opts.DeadLetters == nil {
		if p.halted == nil && s.wants(it) {
			p.halted = &pipeline.HaltError{Position: position, Index: it.Index, Cause: cause}
			p.halt(p.halted)
		}
		s.barrier = min(s.barrier, position.Offset)
		s.finishItem(it, outcomeAbandoned)
		return
	}
	if s.stalled == it {
		s.stalled = nil
	}
	it.Failure, it.Memo, it.chain, it.wait = cause, nil, nil, nil
	it.Brief = int(it.Record.letters)*it.Record.cost() >= maxCopiedBytes
	it.Record.letters++
	p.deadLetters.add(it)
}

func (it *Item) cause() *pipeline.Cause {
	if it.Result.Cause == nil {
		return &pipeline.Cause{Stage: pipeline.StageIndex, Reason: "the sink did not accept it"}
	}
	return it.Result.Cause
}
