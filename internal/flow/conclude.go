package flow

import (
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
)

// conclude acts on the results of one lane's items in a write. It reports whether any of them is finished.
func (d *dispatcher) conclude(l *lane, items []*Item, now time.Time) (moved bool) {
	for len(items) > 0 {
		c, length := items[0].chain, 1
		for c != nil && length < len(items) && items[length].chain == c {
			length++
		}
		run := items[:length]
		items = items[length:]
		for len(run) > 0 && d.finish(run[0], now) {
			run, moved = run[1:], true
			l.items--
		}
		if len(run) == 0 {
			d.advance(l, c)
			continue
		}
		// What followed the refused write to an id is repeated after it, whatever its own result.
		if len(run) > 1 {
			c.waiting = slices.Concat(run[1:], c.waiting)
		}
		d.retry(l, run[0])
	}
	return moved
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
	it.Brief = int(it.Record.letters)*it.Record.Cost() >= maxCopiedBytes
	it.Record.letters++
	p.deadLetters.add(it)
}

func (it *Item) cause() *pipeline.Cause {
	if it.Result.Cause == nil {
		return &pipeline.Cause{Stage: pipeline.StageIndex, Reason: "the sink did not accept it"}
	}
	return it.Result.Cause
}
