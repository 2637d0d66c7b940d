package chaos

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
)

// fault is one thing that goes wrong.
type fault struct {
	name string
	// aim, if set, prepares the servers before anything in its step begins.
	aim func(context.Context, *run) error
	// inject has the fault meet every workload, and ends it.
	inject func(context.Context, *run) error
	// workload, if set, is the only one that the fault meets, and the only one under load meanwhile.
	workload string
}

// action is something done to one workload.
type action func(context.Context, *trial) error

func everywhere(name string, act action) fault {
	return fault{name: name, inject: func(ctx context.Context, r *run) error { return r.each(ctx, act) }}
}

func onlyIn(workload, name string, act action) fault {
	f := everywhere(name, in(workload, act))
	f.workload = workload
	return f
}

// in limits an action to one workload, unless that is "".
func in(workload string, act action) action {
	return func(ctx context.Context, t *trial) error {
		if workload != "" && workload != t.name {
			return nil
		}
		return act(ctx, t)
	}
}

// trap gives a fault to the bulk requests that it takes.
type trap func(faultproxy.Bulk) (f faultproxy.Fault, taken bool)

// slot holds a workload's trap of one kind, if there is one.
type slot struct{ atomic.Pointer[trap] }

func (s *slot) offer(bulk faultproxy.Bulk) (faultproxy.Fault, bool) {
	if take := s.Load(); take != nil {
		return (*take)(bulk)
	}
	return faultproxy.Fault{}, false
}

// spring sets a trap, calls then with the sender of the first request that it takes, and removes it.
// It fails if there is no such request, so that no fault passes for survived unmet.
func (s *slot) spring(ctx context.Context, take trap, then func(sender int) error) error {
	senders := make(chan int, 1)
	watched := trap(func(bulk faultproxy.Bulk) (faultproxy.Fault, bool) {
		f, taken := take(bulk)
		if taken {
			select {
			case senders <- senderOf(bulk):
			default:
			}
		}
		return f, taken
	})
	s.Store(&watched)
	defer s.Store(nil)
	sender, err := receive(ctx, senders, "the fault met no request")
	if err != nil {
		return err
	}
	return then(sender)
}

// receive fails with complaint if nothing comes. It allows for a server's restart, which may overlap.
func receive[T any](ctx context.Context, from <-chan T, complaint string) (value T, err error) {
	select {
	case value = <-from:
	case <-time.After(2 * patience):
		err = fmt.Errorf("%s in %s", complaint, 2*patience)
	case <-ctx.Done():
		err = ctx.Err()
	}
	return value, err
}
