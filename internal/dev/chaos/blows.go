package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
)

// backlog is the number of messages that come at once.
const backlog = 2400

// blow is something done to the process that sent a request.
type blow func(ctx context.Context, t *trial, sender int) error

// blows hit a request or its process. They leave a request that lands late, or a process that holds records of partitions it has lost.
func blows() []fault {
	outlast := func(ctx context.Context, _ *trial, _ int) error { return sleep(ctx, requestTimeout) }
	terminate := func(_ context.Context, t *trial, sender int) error {
		return errors.Join(t.fleet.stop(sender), t.fleet.fill())
	}
	kill := func(_ context.Context, t *trial, sender int) error {
		return errors.Join(t.fleet.kill(sender), t.fleet.fill())
	}
	return []fault{
		everywhere("a request that hangs", atARequest(faultproxy.Fault{Hang: true}, outlast)),
		everywhere("SIGTERM during a slow request", atARequest(faultproxy.Fault{Delay: 200 * time.Millisecond}, terminate)),
		everywhere("a request held past its timeout", holdAcross(outlast)),
		everywhere("a request held across SIGTERM", holdAcross(terminate)),
		everywhere("a request held across SIGKILL", holdAcross(kill)),
		everywhere("a request held across SIGHUP", holdAcross(reload)),
		everywhere("a request held across a rebalance", holdAcross(join)),
		everywhere("a request held across a rollover", holdAcross(func(ctx context.Context, t *trial, _ int) error {
			if err := catchUp(ctx, t); err != nil {
				return err
			}
			return t.rollOver(ctx)
		})),
		everywhere("an instance frozen in a backlog", freezeInBacklog),
		everywhere("SIGKILL to all in a backlog, then a rollover", killInBacklog),
	}
}

// fromLiving takes the requests of the processes that run now. One may still arrive from a process that is gone.
func (t *trial) fromLiving(f faultproxy.Fault) trap {
	living := t.fleet.numbers()
	return func(bulk faultproxy.Bulk) (faultproxy.Fault, bool) {
		return f, slices.Contains(living, senderOf(bulk))
	}
}

// atARequest gives one bulk request of several writes a fault, and strikes while it is in flight.
func atARequest(f faultproxy.Fault, strike blow) action {
	const several = 4
	return func(ctx context.Context, t *trial) error {
		var sprung atomic.Bool
		take := t.fromLiving(f)
		return t.blow.spring(ctx, func(bulk faultproxy.Bulk) (faultproxy.Fault, bool) {
			f, taken := take(bulk)
			return f, taken && len(bulk.Items) >= several && sprung.CompareAndSwap(false, true)
		}, func(sender int) error { return strike(ctx, t, sender) })
	}
}

// holdAcross holds one request through a blow, and lets it land once later messages are committed.
func holdAcross(strike blow) action {
	return func(ctx context.Context, t *trial) error {
		hold, landed := make(chan struct{}), make(chan struct{})
		held := faultproxy.Fault{Hold: hold, Landed: func(faultproxy.Reply) { close(landed) }}
		return atARequest(held, func(ctx context.Context, t *trial, sender int) error {
			if err := errors.Join(strike(ctx, t, sender), deliver(ctx, t)); err != nil {
				return err
			}
			// A server that is away would lose the request.
			t.run.servers.whole.RLock()
			defer t.run.servers.whole.RUnlock()
			close(hold)
			_, err := receive(ctx, landed, "the held request has not landed")
			return err
		})(ctx, t)
	}
}

func reload(ctx context.Context, t *trial, sender int) error {
	process := t.fleet.running[sender]
	before := strings.Count(process.Logs(), reloadedLine)
	process.Signal(syscall.SIGHUP)
	return until(ctx, func(context.Context) error {
		if strings.Count(process.Logs(), reloadedLine) == before {
			return fmt.Errorf("process %d has not reloaded:\n%s", sender, process.Tail())
		}
		return nil
	})
}

// withNewcomer adds a process, gives its requests a fault, and calls then at the first of them.
func (t *trial) withNewcomer(ctx context.Context, timeout time.Duration, f faultproxy.Fault, then func(newcomer int) error) error {
	if err := t.fleet.add(timeout); err != nil {
		return err
	}
	newcomer := t.fleet.started
	return t.blow.spring(ctx, func(bulk faultproxy.Bulk) (faultproxy.Fault, bool) { return f, senderOf(bulk) == newcomer }, then)
}

// join adds a process, and stops the sender once the new one has partitions to write for.
func join(ctx context.Context, t *trial, sender int) error {
	err := t.withNewcomer(ctx, requestTimeout, faultproxy.Fault{}, func(int) error { return catchUp(ctx, t) })
	return errors.Join(err, t.fleet.stop(sender))
}

// freezeInBacklog stops a process with a backlog in its hands, until others have written that and more.
// Its requests have a long timeout, so that it wakes to their answers and goes straight on.
func freezeInBacklog(ctx context.Context, t *trial) error {
	hold := make(chan struct{})
	release := sync.OnceFunc(func() { close(hold) })
	defer release()
	return t.withNewcomer(ctx, patience, faultproxy.Fault{Hold: hold}, func(newcomer int) error {
		if err := errors.Join(t.produce(ctx, backlog), sleep(ctx, time.Second)); err != nil {
			return err
		}
		process := t.fleet.running[newcomer]
		process.Pause()
		release()
		err := deliver(ctx, t)
		process.Resume()
		return errors.Join(err, sleep(ctx, t.run.Spell), t.fleet.stop(newcomer))
	})
}

// killInBacklog kills every process just after the engine has stored a request, before its commit.
func killInBacklog(ctx context.Context, t *trial) error {
	if err := t.produce(ctx, backlog); err != nil {
		return err
	}
	landed, dead := make(chan struct{}), make(chan struct{})
	stored := sync.OnceFunc(func() { close(landed) })
	unanswered := faultproxy.Fault{Landed: func(faultproxy.Reply) { stored(); <-dead }}
	err := t.blow.spring(ctx, t.fromLiving(unanswered), func(int) error {
		_, err := receive(ctx, landed, "no request has landed")
		return errors.Join(err, t.fleet.each(t.fleet.kill))
	})
	if close(dead); err != nil {
		return err
	}
	return errors.Join(t.rollOver(ctx), t.fleet.fill())
}
