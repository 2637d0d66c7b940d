package flow

import (
	"sync"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
)

// rateSlice is how much of a second's items pass at once, and how much unused time may be made up for.
const rateSlice = 50 * time.Millisecond

// Rate limits the items that workers hand over. While they wait, records pile up within the budget, and
// the source holds back as it does for a slow engine. Pipelines may share one.
type Rate struct {
	perSecond float64

	mu sync.Mutex
	// next is when the items so far are paid for.
	next time.Time
}

// NewRate returns nil, which is no limit, for 0.
func NewRate(perSecond int) *Rate {
	if perSecond == 0 {
		return nil
	}
	return &Rate{perSecond: float64(perSecond)}
}

// isSlice reports whether so many items are enough for one hand-over.
func (r *Rate) isSlice(items int) bool {
	return r != nil && items > 0 && float64(items) >= r.perSecond*rateSlice.Seconds()
}

// reserve pays for so many items, and returns how long they have to wait for those before them.
func (r *Rate) reserve(items int) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if earliest := time.Now().Add(-rateSlice); r.next.Before(earliest) {
		r.next = earliest
	}
	wait := time.Until(r.next)
	r.next = r.next.Add(time.Duration(float64(items) / r.perSecond * float64(time.Second)))
	return wait
}

// awaitTurn reports whether the turn of so many items has come before the stream was left.
func (s *Stream) awaitTurn(items int) bool {
	p := s.pipeline
	wait := p.opts.Rate.reserve(items)
	p.mu.Lock()
	if s.limited = wait > 0; s.limited {
		s.transforming, s.slowTransform = observe.Held{}, false // the wait is no fault of the Transformer's
	}
	p.mu.Unlock()
	return wait <= 0 || backoff.Sleep(s.staying, wait) == nil
}

// Leave is for a source that is about to give the stream up. The records that a Rate still holds back
// are then left to their next reader, so that a limit delays neither a rebalance nor a stop.
func (s *Stream) Leave() { s.leave() }
