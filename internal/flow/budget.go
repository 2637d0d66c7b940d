package flow

import (
	"sync/atomic"
	"time"
)

// budget is the memory of the records in hand, and of what is made from them. The pipeline's lock guards all but its atomics.
type budget struct {
	limit int
	// used counts all of it, paused the part that paused streams hold, and derived the bodies that are not their record's own bytes.
	used, paused, derived int
	// room is what the source may still add, and batchBytes how much it gathers in one batch.
	// It reads them for each record, so they change only when the lock is released.
	room, batchBytes atomic.Int64
}

// publishBudget works out the room for the source. Only a third of what paused streams hold counts against
// the limit, so the streams that move keep most of the budget, and the total stays below three times the limit.
func (p *Pipeline) publishBudget() {
	b, batchBytes := &p.budget, flushBytes
	if b.paused > 0 {
		batchBytes = min(p.share()/2, batchBytes) // a pause cannot give back part of a batch
	}
	b.batchBytes.Store(int64(batchBytes))
	b.room.Store(int64(b.limit - b.paused/3 - (b.used - b.paused)))
}

// share is what a stream may hold without being in the way of others. It is never 0, or the
// worker of a stream with no items could rest, and nothing would wake it.
func (p *Pipeline) share() int { return max(p.budget.limit/4/max(len(p.streams), 1), 1) }

func (s *Stream) charge(bytes int) {
	b := &s.pipeline.budget
	if s.bytes, b.used = s.bytes+bytes, b.used+bytes; s.paused {
		b.paused += bytes
	}
}

func (s *Stream) chargeDerived(bytes int) {
	s.derived += bytes
	s.pipeline.budget.derived += bytes
	s.charge(bytes)
}

// fallBehind notes that an item waits for a lane in trouble.
func (s *Stream) fallBehind(it *Item, l *lane) {
	s.behind = l
	if b := it.Record.batch; !b.behind { // one item keeps its whole batch in memory
		b.behind, s.behindBytes = true, s.behindBytes+b.bytes
	}
}

// allowance returns how many bytes of items the stream's worker may make now. At 0 it rests until one of the stream's items is finished.
func (s *Stream) allowance() int {
	b, share := &s.pipeline.budget, s.pipeline.share()
	switch {
	case s.ctx.Err() != nil:
		return handOverBytes // its records are given up
	case s.items > 0 && s.behindBytes > share && b.paused > b.limit/2: // without an item, nothing would wake it
		return 0
	case b.derived < b.limit/2:
		return handOverBytes
	default:
		return max(min(share-s.derived, handOverBytes), 0)
	}
}

// isInTheWay reports whether the stream holds more than its share, and is not about to give that back.
func (s *Stream) isInTheWay(now time.Time) bool {
	share, old := s.pipeline.share(), 0
	for b := s.first; b != nil && now.Sub(b.due) > slowAfter; b = b.next {
		old += b.bytes
	}
	// While one stream is paused, a short wait for the Transformer counts, since others often share its trouble.
	lags := s.untransformed != nil && (s.slowTransform || s.pipeline.budget.paused > 0 && now.Sub(s.untransformed.read) > slowAfter/20)
	return s.behindBytes > share || old > share || lags && s.bytes > share
}

// Pause pauses a stream that holds back others or, with force, any stream. A source calls it while the budget is
// full, and adds no record to a paused stream until Resume. Pause drops the latest records that no worker has
// begun on, and returns the offset from which the source must read them again, or -1 if it dropped none.
func (in *Intake) Pause(s *Stream, force bool) (from int64, paused bool) {
	in.Flush()
	p := in.pipeline
	p.mu.Lock()
	defer p.unlock()
	if s.paused || !force && !s.isInTheWay(time.Now()) {
		return -1, false
	}
	from, s.slowTransform = -1, s.untransformed != nil && s.hasWorker && !s.limited
	keeps := p.share()
	if s.allowance() == 0 {
		keeps = 0
	}
	for b := s.last; b != nil && b.isUntouched() && s.bytes-b.bytes >= keeps; b = s.last {
		if from = b.records[0].Offset; b == s.untransformed {
			s.untransformed = nil
		}
		s.end, b.unfinished = from, 1
		s.release(b)
	}
	s.paused, s.resumeBytes = true, s.bytes/2
	p.budget.paused += s.bytes
	return from, true
}

// Resume reports whether a paused stream has given back half of what it held, and is to be read again.
func (in *Intake) Resume(s *Stream) bool {
	p := in.pipeline
	p.mu.Lock()
	defer p.unlock()
	if s.bytes > s.resumeBytes || in.Full() {
		return false
	}
	s.paused = false
	p.budget.paused -= s.bytes
	return true
}
