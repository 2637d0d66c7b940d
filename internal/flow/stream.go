package flow

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
)

// Stream is a run of records that are transformed in order, and whose progress is tracked together.
// A partition that is assigned again gets a new Stream, so a late outcome settles nothing in it.
// Its methods are safe for concurrent use.
type Stream struct {
	// OnSettled, if set before the first record is added, is told each record's outcome. It is
	// called under the pipeline's lock, so it must be quick, and must not keep the pointer.
	OnSettled func(*Record, Outcome)
	// Lease, SentBelow and LateBelow are set, likewise, by a source whose streams pass from one instance to another.
	// An earlier owner may have sent the records below the first offset, and may have requests on their way below the second.
	Lease                Lease
	SentBelow, LateBelow int64
	// Resumed is set, likewise, if the stream begins where another instance may have left it.
	Resumed bool
	// PositionIDs, if set, takes the place of the record's own method.
	PositionIDs func(record *Record, ordinal int) []string

	pipeline *Pipeline
	ctx      context.Context
	cancel   context.CancelFunc
	// staying ends with ctx, or at Leave.
	staying context.Context
	leave   context.CancelFunc
	// gathering belongs to the Intake's goroutine.
	gathering *batch

	// first and last hold the list of batches with unfinished records, in the order read.
	first, last *batch
	// untransformed is the first batch in that list that is not transformed to its end.
	untransformed *batch
	hasWorker     bool
	// transforming is the start of the worker's run of records, and transformingAt the offset that it has reached.
	transforming   observe.Held
	transformingAt atomic.Int64
	// fetched is when its latest run of records began to come, and due when those must be sent.
	fetched, due time.Time
	// end is the offset after the last record, or -1.
	end int64
	// barrier is the lowest offset that was given up on.
	barrier int64
	// items counts those that are not finished, and inFlight those that a sink is writing.
	items, inFlight int
	// bytes is the stream's part of the budget, and derived its part of the derived bodies.
	bytes, derived int
	// behindBytes counts its batches that are behind, and behind is the last lane that one waited for.
	behindBytes int
	behind      *lane
	// slowTransform is set if the stream was paused for its Transformer, until that is quick again.
	slowTransform bool
	// limited is set if its latest items had to wait for the Rate.
	limited bool
	// A paused stream is resumed when it is down to resumeBytes.
	paused      bool
	resumeBytes int
	stall       observe.Stall
	stalled     *Item
	inexact     map[InexactIn]int64
	// reported is the time of the last write whose refusal was logged.
	reported time.Time
}

// Lease shows that a stream is still its instance's, and orders its writes after those of earlier owners.
type Lease interface {
	// Stamp returns, for the record at an offset, a version above every earlier one of the stream, and above the given one. It fails
	// if the lease is over, or is not confirmed before ctx is done.
	Stamp(ctx context.Context, offset, above int64) (int64, error)
}

// Settled returns the offset to resume from: every record before it is settled.
// It is -1 while the stream has had no record.
func (s *Stream) Settled() int64 {
	s.pipeline.mu.Lock()
	defer s.pipeline.mu.Unlock()
	return s.settled()
}

func (s *Stream) settled() int64 {
	if oldest := s.oldest(); !oldest.Since.IsZero() {
		return min(oldest.Position.Offset, s.barrier)
	}
	return min(s.end, s.barrier)
}

// oldest returns the first unfinished record, if any, and when it was read.
func (s *Stream) oldest() observe.Held {
	for b := s.first; b != nil; b = b.next {
		for i := range b.records {
			if b.records[i].unfinished != 0 {
				return observe.Held{Position: b.records[i].Position, Since: b.read}
			}
		}
	}
	return observe.Held{}
}

// Stop starts no more writes for the stream, and reports whether some are in flight. Those still settle their records.
func (s *Stream) Stop() (writing bool) {
	s.pipeline.mu.Lock()
	defer s.pipeline.unlock()
	s.cancel()
	s.startWorker()
	return s.inFlight > 0
}

// Close ends the stream. What is not settled yet is abandoned, and Settled stays where it is.
func (s *Stream) Close() {
	s.pipeline.mu.Lock()
	defer s.pipeline.unlock()
	s.barrier = s.settled()
	s.cancel()
	s.startWorker()
	delete(s.pipeline.streams, s)
}

// wants reports whether the item is still to be written.
func (s *Stream) wants(it *Item) bool {
	return s.ctx.Err() == nil && it.Record.Offset <= s.barrier
}

// countInFlight notes that a write begins, with 1, or has returned, with -1.
func countInFlight(items []*Item, change int) {
	for _, it := range items {
		it.stream().inFlight += change
	}
}

func (s *Stream) accept(b *batch) {
	b.unfinished, b.read = len(b.records)+1, time.Now()
	b.due = s.dueAfter(b.read)
	s.end = b.records[len(b.records)-1].Offset + 1
	if b.prev = s.last; s.last != nil {
		s.last.next = b
	} else {
		s.first = b
	}
	s.last = b
	if s.untransformed == nil {
		s.untransformed = b
	}
	s.charge(b.bytes)
	s.startWorker()
}

// finishItem ends an item, and its record with the last one.
func (s *Stream) finishItem(it *Item, outcome Outcome) {
	p, record := s.pipeline, it.Record
	if s.stalled == it {
		s.stalled = nil
	}
	p.stats.Documents.add(outcome)
	s.items--
	s.chargeDerived(-it.derivedBytes())
	it.Body, it.Memo = "", nil
	record.outcome = max(record.outcome, outcome)
	if record.unfinished--; record.unfinished == 0 {
		s.finishRecord(record)
	}
	s.startWorker()
}

func (s *Stream) finishRecord(record *Record) {
	record.unfinished = 0
	s.pipeline.stats.Records.add(record.outcome)
	if record.outcome == outcomeAbandoned {
		s.barrier = min(s.barrier, record.Offset)
	} else if s.OnSettled != nil {
		s.OnSettled(record, record.outcome)
	}
	s.release(record.batch)
}

// release drops one claim on a batch, and frees the batch with the last one.
func (s *Stream) release(b *batch) {
	if b.unfinished--; b.unfinished > 0 {
		return
	}
	if b.prev != nil {
		b.prev.next = b.next
	} else {
		s.first = b.next
	}
	if b.next != nil {
		b.next.prev = b.prev
	} else {
		s.last = b.prev
	}
	if s.charge(-b.bytes); b.behind {
		s.behindBytes -= b.bytes
	}
	b.free()
}
