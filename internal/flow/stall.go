package flow

import (
	"fmt"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
)

// quietPressure is how long an item is retried under pressure before the log says so.
const quietPressure = time.Second

// Stall returns what the stream is waiting for, if anything.
func (s *Stream) Stall() (observe.Stall, bool) {
	s.pipeline.mu.Lock()
	defer s.pipeline.mu.Unlock()
	return s.waitsFor()
}

// LastRefusal returns the latest wait that a refusal caused, and whether it still lasts. A slow write is none.
func (s *Stream) LastRefusal() (_ observe.Stall, lasts bool) {
	s.pipeline.mu.Lock()
	defer s.pipeline.mu.Unlock()
	return s.stall, s.stalled != nil
}

// waitsFor names the stream's own refusal if it has one, and else what it is queued behind.
func (s *Stream) waitsFor() (stall observe.Stall, waits bool) {
	if s.stalled != nil {
		stall, stall.Paused = s.stall, s.paused
		return stall, true
	}
	oldest := s.oldest()
	switch {
	case oldest.Since.IsZero():
		return stall, false
	case s.behind != nil && s.behind.failing && (s.paused || s.behindBytes > 0 || time.Since(oldest.Since) > slowAfter):
		stall = s.behind.trouble
	case s.paused && s.slowTransform:
		stall = observe.Stall{Reason: "its transform is slow", Remedy: "check the indexer, and the schema registry"}
	default:
		return stall, false
	}
	stall.Position, stall.Since, stall.Paused = oldest.Position, oldest.Since, s.paused
	return stall, true
}

// stall describes an item that was refused.
func (it *Item) stall() observe.Stall {
	cause := it.cause()
	stall := observe.Stall{
		Position: it.Record.Position, Index: it.Index, Blocked: it.Result.Verdict == pipeline.Blocked,
		Reason: cause.Reason, Remedy: cause.Remedy, Since: it.wait.since,
	}
	if it.Failure != nil {
		stall.Reason = "its dead letter cannot be written: " + stall.Reason
	}
	return stall
}

func (s *Stream) clearStall(it *Item) {
	s.pipeline.mu.Lock()
	defer s.pipeline.mu.Unlock()
	if s.stalled == it {
		s.stalled = nil
	}
}

// wait is the history of an item that was not stored at once.
type wait struct {
	failures            int
	since, blockedSince time.Time
}

// period is a time of refusals with no success in between.
type period struct{ first, last time.Time }

// noteWait records that an item has to wait. It rejects an item that has been blocked for too long.
func (d *dispatcher) noteWait(it *Item, now time.Time) {
	p, s, cause := d.pipeline, it.stream(), it.cause()
	if it.wait == nil {
		it.wait = &wait{since: now}
	}
	it.wait.failures++
	stall := it.stall()
	if stall.Blocked {
		if limit := p.opts.StuckAfter; limit > 0 && it.Failure == nil && now.Sub(d.blockedFrom(it, now)) >= limit {
			stuck := *cause
			stuck.Reason = fmt.Sprintf("stuck for more than %s: %s", limit, cause.Reason)
			it.Result = Result{Verdict: pipeline.Rejected, Cause: &stuck}
			return
		}
	} else {
		it.wait.blockedSince = time.Time{}
	}
	if s.stalled == nil || s.stalled == it || stall.Position.Offset < s.stall.Position.Offset {
		s.stalled, s.stall = it, stall
	}
	// Any refusal logs the stream's earliest waiting item, whose own next attempt may be minutes away.
	if stall := s.stall; (stall.Blocked || now.Sub(stall.Since) >= quietPressure) && !now.Equal(s.reported) {
		s.reported = now
		p.afterUnlock(func() {
			p.opts.Observer.Folded.Warn("waiting to write", stall.Index+stall.Reason, "position", stall.Position.String(), "index", stall.Index,
				"reason", stall.Reason, "since", stall.Since.Format(time.RFC3339), "remedy", stall.Remedy)
		})
	}
}

// blockedFrom returns when the item's index began to be blocked, so that a backlog behind a
// blocked index does not wait out the limit once for each budget's worth.
func (d *dispatcher) blockedFrom(it *Item, now time.Time) time.Time {
	blocked, known := d.blockedSince[it.Index]
	if !known || now.Sub(blocked.last) > 3*backoff.Max {
		blocked.first = now
	}
	blocked.last = now
	d.blockedSince[it.Index] = blocked
	if it.wait.blockedSince.IsZero() {
		it.wait.blockedSince = blocked.first
	}
	return it.wait.blockedSince
}

func (d *dispatcher) noteProgress(it *Item, now time.Time) {
	if len(d.blockedSince) > 0 {
		delete(d.blockedSince, it.Index)
	}
	if s := it.stream(); s.stalled == it && (s.stall.Blocked || now.Sub(s.stall.Since) >= quietPressure) {
		p, stall, index := d.pipeline, s.stall, it.Index
		p.afterUnlock(func() {
			p.opts.Observer.Folded.Info("writing again", index, "position", stall.Position.String(), "index", index,
				"waited", now.Sub(stall.Since).Round(time.Millisecond).String())
		})
	}
}
