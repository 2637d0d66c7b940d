// Package flow is the loop between a Source and a Sink. Records go one way, through a
// Transformer, into batches of items; only outcomes come back. A record is settled once every
// item made from it is stored or dead-lettered, and a Source commits no further than that.
package flow

import (
	"context"
	"errors"
	"math/bits"
	"sync"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
)

// Source reads records.
type Source interface {
	// Run adds records to the intake until there are no more or ctx is done. If it keeps its place,
	// it then calls Intake.Drain and saves each Stream's Settled offset.
	Run(ctx context.Context, intake *Intake) error
}

// SourceFunc is a function as a Source.
type SourceFunc func(context.Context, *Intake) error

// Run calls f.
func (f SourceFunc) Run(ctx context.Context, intake *Intake) error { return f(ctx, intake) }

// Transformer makes the items for a record. It is called concurrently, but in order within a Stream.
type Transformer interface {
	// AppendItems appends none for a record that is dropped on purpose. An item that cannot be
	// written comes with a Rejected result. A single Blocked item has the record tried again later.
	AppendItems(ctx context.Context, items []Item, record *Record) []Item
}

// Sink stores items.
type Sink interface {
	// Open prepares the target, and waits for it if need be. Nothing is read before it returns.
	Open(ctx context.Context) error
	// Write makes one attempt, in the order given, and sets each item's Result. An item left
	// without one is sent again. Write is called concurrently, and must not keep the items.
	Write(ctx context.Context, items []*Item)
}

// SinkFunc is a function as a Sink that needs no opening.
type SinkFunc func(context.Context, []*Item)

// Open does nothing.
func (SinkFunc) Open(context.Context) error { return nil }

// Write calls f.
func (f SinkFunc) Write(ctx context.Context, items []*Item) { f(ctx, items) }

// Options are the parts and limits of a Pipeline. All are required unless a comment says otherwise.
type Options struct {
	Source      Source
	Transformer Transformer
	Sink        Sink
	// DeadLetters stores the items that failed, each with its Failure. If it is nil, the first
	// failure stops the pipeline.
	DeadLetters Sink
	Observer    *observe.Observer

	// BufferBytes is the budget for records that are read and not yet settled.
	BufferBytes int
	// RequestBytes and Concurrency bound the size and number of concurrent writes.
	RequestBytes int
	Concurrency  int
	// Linger, which may be zero, is how long a record waits for others to share its write.
	Linger time.Duration
	// Charge, which is optional, is given a write's first item for an index. It returns a function that tells how much
	// memory the Sink takes to write to such an item's id, beyond the item's own. Both run under the pipeline's lock.
	Charge func(first *Item) func(*Item) int
	// DrainTimeout bounds the time spent on records in hand after a stop.
	DrainTimeout time.Duration
	// StuckAfter, if not zero, is how long items are Blocked before they become dead letters.
	StuckAfter time.Duration
	// Rate, which is optional, limits the items a second.
	Rate *Rate
	// Skip, which is optional, lists records that become dead letters untried.
	Skip []offsets.Range
	// Lookahead, which is optional, belongs to the Transformer.
	Lookahead Lookahead
}

// Open opens the Sink, and then that of the dead letters.
func (o *Options) Open(ctx context.Context) error {
	if err := o.Sink.Open(ctx); err != nil || o.DeadLetters == nil {
		return err
	}
	return o.DeadLetters.Open(ctx)
}

// lastWrites is how long, after the drain timeout of a stop, a source may await writes in flight.
// With the default timeout, a last commit then still fits Kubernetes' grace period of 30 seconds.
const lastWrites = 15 * time.Second

// Pipeline moves records from a Source to a Sink.
type Pipeline struct {
	opts    Options
	workers sync.WaitGroup
	// draining outlives the context of Run by the drain timeout, and no write starts after it.
	// work is the context of writes, which lasts longer for a source that awaits them.
	draining, work context.Context
	halt           context.CancelCauseFunc

	// mu guards what follows, and the state of all streams, batches and dispatchers.
	mu      sync.Mutex
	changed chan struct{}
	streams map[*Stream]struct{}
	// working has the streams with a worker, closed ones too.
	working     map[*Stream]struct{}
	documents   *dispatcher
	deadLetters *dispatcher
	budget      budget
	// freeItems has a pool for each power of two of items.
	freeItems [bits.UintSize]sync.Pool
	// sourceWait is what HasWaited was told, and wakes when the next write that lingers is due.
	sourceWait time.Duration
	wakes      time.Time
	// drainers counts those who wait for records to be settled.
	drainers int
	stats    Stats
	halted   error
	// deferred is what afterUnlock was given.
	deferred []func()
}

// New returns a Pipeline that can be run once.
func New(opts Options) *Pipeline {
	p := &Pipeline{opts: opts, streams: make(map[*Stream]struct{}), working: make(map[*Stream]struct{})}
	p.budget.limit = opts.BufferBytes
	p.publishBudget()
	p.documents = newDispatcher(p, opts.Sink)
	p.deadLetters = newDispatcher(p, opts.DeadLetters)
	return p
}

// Run returns when the source ends or ctx is done, after the records in hand are settled or the
// drain timeout has passed. A stop by ctx is not an error.
func (p *Pipeline) Run(ctx context.Context) error {
	defer p.watch(ctx)()
	if err := p.opts.Open(ctx); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}

	p.mu.Lock()
	p.stats.Opened = true
	p.mu.Unlock()

	reading, halt := context.WithCancelCause(ctx)
	defer halt(nil)
	work, endWork := context.WithCancel(context.WithoutCancel(ctx))
	defer endWork()
	draining, endDrain := context.WithCancel(work)
	defer endDrain()
	p.draining, p.work, p.halt = draining, work, halt
	p.cancelAfter(reading, p.opts.DrainTimeout, endDrain)
	p.cancelAfter(draining, lastWrites, endWork)

	intake := &Intake{pipeline: p}
	err := p.opts.Source.Run(reading, intake)
	if reading.Err() != nil && errors.Is(err, reading.Err()) {
		err = nil
	}
	if err != nil {
		halt(err)
	}
	intake.Drain()

	p.mu.Lock()
	endWork() // under the lock, so that no worker starts from here on
	err = errors.Join(p.halted, err)
	p.mu.Unlock()
	p.awaitWorkers()
	return err
}

// cancelAfter calls cancel a while after ctx is done, unless the work has ended by then.
func (p *Pipeline) cancelAfter(ctx context.Context, wait time.Duration, cancel context.CancelFunc) {
	context.AfterFunc(ctx, func() {
		if backoff.Sleep(p.work, wait) == nil {
			cancel()
		}
	})
}

// awaitWorkers gives up after a moment, since an indexer may ignore its context.
func (p *Pipeline) awaitWorkers() {
	done := make(chan struct{})
	go func() {
		p.workers.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(time.Second):
	}
}

// await blocks until condition, which runs under the lock, holds or ctx is done. It reports which.
func (p *Pipeline) await(ctx context.Context, condition func() bool) bool {
	for {
		p.mu.Lock()
		if condition() {
			p.mu.Unlock()
			return true
		}
		if p.changed == nil {
			p.changed = make(chan struct{})
		}
		changed := p.changed
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// unlock starts the writes that are due, wakes whoever awaits a change, and releases the lock.
func (p *Pipeline) unlock() {
	p.publishBudget()
	p.documents.startWrites()
	p.deadLetters.startWrites()
	p.publishBudget()
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
	deferred := p.deferred
	p.deferred = nil
	p.mu.Unlock()
	for _, do := range deferred {
		do()
	}
}

// afterUnlock has unlock call do. It is for logging, which may block, and so is never done under the lock.
func (p *Pipeline) afterUnlock(do func()) { p.deferred = append(p.deferred, do) }

// after calls do under the lock, after a while.
func (p *Pipeline) after(wait time.Duration, do func()) {
	time.AfterFunc(wait, func() {
		p.mu.Lock()
		defer p.unlock()
		do()
	})
}
