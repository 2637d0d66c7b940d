package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/events"
)

// errHalted stands for a halt, which the pipeline reports by itself.
var errHalted = errors.New("halted")

// reporter publishes the logging events of a Source.
type reporter struct {
	publisher *events.Publisher
	// ctx outlives a stop, since the last commit needs its events too.
	ctx    context.Context
	cancel context.CancelFunc
	// broken is set once an event could not be published. No offset moves from then on.
	broken atomic.Pointer[error]
}

func openReporter(ctx context.Context, opts events.Options) (*reporter, error) {
	publisher, err := events.Open(ctx, opts)
	if err != nil {
		return nil, err
	}
	r := &reporter{publisher: publisher}
	r.ctx, r.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return r, nil
}

func (r *reporter) close() {
	r.cancel()
	r.publisher.Close()
}

// failure returns the error that the source is to end with, if any.
func (r *reporter) failure() error {
	if r == nil || r.broken.Load() == nil || errors.Is(*r.broken.Load(), errHalted) {
		return nil
	}
	return *r.broken.Load()
}

// startEvents gives a partition its cutter, before its first record.
func (s *session) startEvents(p *partition) {
	if s.opts.Events.Covers(p.Topic) {
		p.cutter = events.NewCutter(p.Topic, p.Partition, max(p.next, 0), p.note.FailedUntil)
		p.reported, p.failedUntil = p.cutter.Position()
		p.stream.OnSettled = func(record *flow.Record, _ flow.Outcome) { p.cutter.Count(record.Offset) }
	}
}

// report publishes the events that are due, and lets commits move past them. It returns false if it could not.
func (s *session) report() bool {
	if s.reporter == nil {
		return true
	}
	s.mu.Lock()
	partitions := slices.DeleteFunc(s.assigned(), func(p *partition) bool { return p.cutter == nil })
	s.mu.Unlock()
	if !s.publish(partitions) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range partitions {
		p.reported, p.failedUntil = p.cutter.Position()
	}
	return true
}

func (s *session) publish(partitions []*partition) bool {
	if s.reporter.broken.Load() != nil {
		return false
	}
	halt, _ := errors.AsType[*pipeline.HaltError](context.Cause(s.ctx))
	var due []events.Event
	for _, p := range partitions {
		due = append(due, p.cutter.Cut(s.progressOf(p, halt))...)
	}
	if len(due) == 0 {
		return true
	}
	err := s.reporter.publisher.Publish(s.reporter.ctx, due)
	if err == nil || s.reporter.ctx.Err() != nil {
		return err == nil
	}
	if original := originalFailure(due, halt); original != nil {
		s.observer.Error("a failure could not be reported", "error", err.Error())
		err = original
	}
	s.reporter.broken.Store(&err)
	s.end(err)
	return false
}

// originalFailure returns the failure that the events were to report, if any.
func originalFailure(due []events.Event, halt *pipeline.HaltError) error {
	if halt != nil {
		return errHalted
	}
	for _, e := range due {
		if e.Failure != "" {
			return fmt.Errorf("sending %s/%d@%d-%d failed: %s", e.Topic, e.Partition, e.First, e.Last, e.Failure)
		}
	}
	return nil
}

func (s *session) progressOf(p *partition, halt *pipeline.HaltError) events.Progress {
	progress := events.Progress{Settled: p.stream.Settled()}
	// A refusal that began and ended since the last commit is reported too.
	if stall, waiting := p.stream.LastRefusal(); waiting || stall.Position.Offset < progress.Settled {
		progress.Failure, progress.FailedAt = stall.Reason, stall.Position.Offset
	}
	// Records before the one that halted may still be in hand, and belong to the range before it.
	if halt != nil && p.ID == offsets.IDAt(halt.Position) &&
		(p.released.Load() || progress.Settled == halt.Position.Offset) {
		progress.Failure, progress.FailedAt = halt.Cause.Reason, halt.Position.Offset
	}
	if progress.Failure != "" && progress.FailedAt >= progress.Settled {
		// Without a position, the failed range ends with the record that failed.
		if at, err := s.consumer.Position(listOf([]*partition{p})); err == nil {
			progress.Read = int64(at[0].Offset)
		}
	}
	return progress
}
