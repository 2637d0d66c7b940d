package flow

import (
	"context"
	"math"
	"runtime"
)

// flushBytes is how much a busy source gathers before the transformers get it.
const flushBytes = 512 << 10

// Intake is a Source's way into the pipeline. It is for use by one goroutine.
type Intake struct {
	pipeline *Pipeline
	gathered []*batch
	// bytes is the cost of the gathered records.
	bytes   int
	batches batchPool
}

// Open starts a Stream: one assignment of a partition, or one file.
func (in *Intake) Open() *Stream {
	p := in.pipeline
	s := &Stream{pipeline: p, end: -1, barrier: math.MaxInt64}
	s.ctx, s.cancel = context.WithCancel(p.draining)
	s.staying, s.leave = context.WithCancel(s.ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.streams[s] = struct{}{}
	return s
}

// Add takes a stream's next record. It never blocks: the source holds back while Full is true.
// Records are gathered, so the source calls Flush whenever it has nothing more at hand.
func (in *Intake) Add(s *Stream, record Record) {
	b := s.gathering
	if b == nil || int64(b.bytes) >= in.pipeline.budget.batchBytes.Load() {
		b = in.batches.get()
		b.stream, s.gathering = s, b
		in.gathered = append(in.gathered, b)
	}
	record.batch, record.unfinished, record.letters, record.outcome = b, -1, 0, OutcomeSkipped
	b.records = append(b.records, record)
	cost := record.Cost()
	b.bytes += cost
	if in.bytes += cost; int64(in.bytes) >= min(flushBytes, in.pipeline.budget.room.Load()) {
		in.Flush()
		// The workers get these while they are in the processor's cache, and fewer records pile up.
		runtime.Gosched()
	}
}

// Flush passes on the gathered records.
func (in *Intake) Flush() {
	if len(in.gathered) == 0 {
		return
	}
	p := in.pipeline
	for i, b := range in.gathered {
		in.gathered[i] = in.batches.fit(b)
	}
	p.mu.Lock()
	for _, b := range in.gathered {
		b.stream.gathering = nil
		b.stream.accept(b)
	}
	p.unlock()
	clear(in.gathered)
	in.gathered, in.bytes = in.gathered[:0], 0
}

// Advance notes that a stream has no more records below offset, as after transaction markers.
func (in *Intake) Advance(s *Stream, offset int64) {
	in.Flush()
	in.pipeline.mu.Lock()
	defer in.pipeline.mu.Unlock()
	s.end = offset
}

// Full reports whether the records in hand have used up the budget.
func (in *Intake) Full() bool { return in.pipeline.budget.room.Load() <= 0 }

// AwaitRoom blocks while Full is true. It returns false if ctx was done first.
func (in *Intake) AwaitRoom(ctx context.Context) bool {
	if !in.Full() {
		return true
	}
	in.Flush()
	return in.pipeline.await(ctx, func() bool { return !in.Full() })
}

// Drain blocks until no record is in hand. Once the pipeline is stopping, the drain timeout bounds it.
func (in *Intake) Drain() {
	in.Flush()
	p := in.pipeline
	defer p.hurry()()
	p.await(p.draining, func() bool {
		for s := range p.streams {
			if s.first != nil {
				return false
			}
		}
		return true
	})
}

// DrainStream blocks until no record of s is in hand, ctx is done or the drain timeout of a stop has passed.
func (in *Intake) DrainStream(ctx context.Context, s *Stream) {
	in.Flush()
	defer in.pipeline.hurry()()
	in.await(ctx, s.ctx, func() bool { return s.first == nil })
}

// AwaitWrites blocks until no write of s is in flight, and reports whether that came before ctx was done.
// A source calls it after Stream.Stop, so that no request lands after those of the stream's next owner.
// In a stop, it waits for no more than 15 seconds past the drain timeout.
func (in *Intake) AwaitWrites(ctx context.Context, s *Stream) bool {
	return in.await(ctx, in.pipeline.work, func() bool { return s.inFlight == 0 })
}

// await gives up when either context is done.
func (in *Intake) await(ctx, limit context.Context, condition func() bool) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(limit, cancel)()
	return in.pipeline.await(ctx, condition)
}
