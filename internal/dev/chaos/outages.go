package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
)

// victim is a server, and what it has that must move to another while it is away.
type victim struct {
	*stack.Server
	// holds counts a workload's leaders or primaries on the server. It is nil where there is no other server.
	holds func(context.Context, *trial) (int, error)
	moved func(*Report) *int
	// url is set for a data node. Requests go to it until its primaries have moved, and if it is frozen they land after the thaw.
	url string
}

type chooser func(context.Context, *run) (victim, error)

// outages take a server away from every workload at once.
func outages(single bool) []fault {
	all := []fault{
		{name: "the coordinator frozen", aim: spreadLeaders, inject: outage(broker(0), false)},
		{name: "the coordinator killed", aim: spreadLeaders, inject: outage(broker(0), true)},
		{name: "the primaries' node frozen", aim: gatherPrimaries, inject: outage(dataNode, false)},
		{name: "the primaries' node killed", aim: gatherPrimaries, inject: outage(dataNode, true)},
	}
	if !single {
		all = append(all, fault{name: "another broker killed", aim: spreadLeaders, inject: outage(broker(1), true)})
	}
	return all
}

// outage kills or freezes a server under load, until others have taken its place.
func outage(choose chooser, kill bool) func(context.Context, *run) error {
	return func(ctx context.Context, r *run) error {
		v, err := choose(ctx, r)
		if err != nil {
			return err
		}
		if err := errors.Join(r.sendTo(v.url), r.each(ctx, v.countHeld), r.each(ctx, awaitRequest)); err != nil {
			return err
		}
		r.servers.whole.Lock()
		defer r.servers.whole.Unlock()
		if kill {
			v.Kill()
		} else {
			v.Pause()
		}
		if err := errors.Join(r.each(ctx, v.awaitMove), r.sendTo("")); err != nil {
			return err
		}
		if kill {
			err = v.Restart(ctx)
		} else {
			err = sleep(ctx, v.lingering(r))
			v.Resume()
		}
		if err != nil {
			return err
		}
		return r.awaitWhole(ctx)
	}
}

// lingering is how long a server stays frozen after the move: a data node, until writes have gone on without it.
func (v victim) lingering(r *run) time.Duration {
	if v.url == "" {
		return r.Spell
	}
	return r.Spell + 2*requestTimeout
}

// sendTo points every proxy at a node, or with "" at the usual one.
func (r *run) sendTo(url string) (err error) {
	for _, t := range r.trials {
		err = errors.Join(err, t.proxy.SetEngine(cmp.Or(url, r.servers.engineURL)))
	}
	return err
}

func (v victim) countHeld(ctx context.Context, t *trial) error {
	if v.holds == nil {
		return nil
	}
	held, err := v.holds(ctx, t)
	*v.moved(&t.report) += held // awaitMove fails the run unless they do
	return err
}

func (v victim) awaitMove(ctx context.Context, t *trial) error {
	if v.holds == nil {
		return sleep(ctx, sessionTimeout)
	}
	return until(ctx, func(ctx context.Context) error {
		held, err := v.holds(ctx, t)
		if err == nil && held > 0 {
			return fmt.Errorf("%d leaders or primaries have not moved from %s", held, v.Name)
		}
		return err
	})
}
