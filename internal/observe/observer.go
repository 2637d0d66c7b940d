// Package observe is where the parts of a pipeline say what they do: one Observer takes their log
// lines, their counts and their state. Package monitor serves metrics and health from it.
package observe

import (
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
)

// Observer follows one pipeline from run to run, so its counts outlive a reload. It is safe for concurrent use.
type Observer struct {
	*slog.Logger
	// Folded is the log for events that can recur.
	Folded *FoldedLog
	// Monitored says that somebody can ask for a Snapshot. Parts spare themselves what only that shows.
	Monitored bool

	mu sync.Mutex
	// readWork is nil between two runs.
	readWork func() Work
	// known has as its Work only the counts of the runs that have ended.
	known Snapshot
}

// Snapshot is all that is known of a pipeline at one moment.
type Snapshot struct {
	Work
	Consumer Consumer
	Writes   Writes
	// Halted says why the pipeline has ended by itself, and is empty otherwise.
	Halted string

	now     time.Time
	limits  Limits
	awaited string
}

// Limits say how long parts of a healthy pipeline can be busy with one thing.
type Limits struct {
	// Transform is for one record, and Poll for one turn of the poll loop. A source that is no Consumer has no Poll.
	Transform, Poll time.Duration
}

// New returns an Observer that writes to log.
func New(log *slog.Logger) *Observer {
	return &Observer{Logger: log, Folded: Fold(log), known: Snapshot{Writes: Writes{Inexact: make(Tally)}}}
}

func (o *Observer) update(change func(*Snapshot)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change(&o.known)
}

// SetLimits comes before a run.
func (o *Observer) SetLimits(limits Limits) { o.update(func(s *Snapshot) { s.limits = limits }) }

// Watch notes that a run has begun. Until end is called, each Snapshot calls read.
func (o *Observer) Watch(read func() Work) (end func()) {
	o.update(func(s *Snapshot) { o.readWork, s.awaited, s.Halted = read, "", "" })
	return func() {
		last := read()
		o.update(func(s *Snapshot) { o.readWork, s.Work = nil, Work{}.plus(s.Work).plus(last) })
	}
}

// Await logs that the run cannot begin until a server answers, and keeps the reason for /readyz.
// The variant is as for a FoldedLog.
func (o *Observer) Await(server, variant, reason string, args ...any) {
	message := "waiting for " + server
	o.update(func(s *Snapshot) { s.awaited = message + ": " + reason })
	o.Folded.Warn(message, variant, append(args, "reason", reason)...)
}

// Halt notes that the pipeline has ended by itself. That stands until its next run.
func (o *Observer) Halt(err error) {
	reason := err.Error()
	if halt, ok := errors.AsType[*pipeline.HaltError](err); ok { // whose text may quote a message
		reason = Stall{Position: halt.Position, Index: halt.Index}.place() + ": " + halt.Cause.Error()
	}
	o.update(func(s *Snapshot) { s.Halted = reason })
}

// Snapshot takes the run's lock, so a deadlock there fails a probe by its timeout.
func (o *Observer) Snapshot() Snapshot {
	o.mu.Lock()
	s, read := o.known, o.readWork
	s.Writes.Inexact = maps.Clone(s.Writes.Inexact)
	o.mu.Unlock()
	if read != nil {
		s.Work = read().plus(s.Work)
	}
	s.now = time.Now()
	return s
}
