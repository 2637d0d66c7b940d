// Package chaos runs instances of the bridge through faults, between a real Kafka and a real engine
// of its own, and then compares every id and body in the engine with a model of the topics.
package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// The timeouts are short, so that the faults that outlast them are short too.
	sessionTimeout = 3 * time.Second
	requestTimeout = 2 * time.Second
	drainTimeout   = time.Second
	// patience bounds a wait for what must happen soon. Only a failing run uses it up.
	patience = 2 * time.Minute
)

// Options describe a run.
type Options struct {
	// Seed decides the messages, the order and pairing of the faults, and the group protocol. It cannot decide the timing.
	Seed uint64
	// Rate is each workload's messages a second, beside the backlogs that some faults bring.
	Rate int
	// Rounds is how often each fault comes, and Spell how long one lasts.
	Rounds int
	Spell  time.Duration
	// Single runs one broker and one engine node, so that no leader or primary moves.
	Single bool
	// Unfenced sets "version": "none", under which a run must fail.
	Unfenced bool
	// Only leaves out the steps that do not have this text in their name.
	Only string
	// Skip, if it is not empty, leaves out those that do.
	Skip string
	// Engine is a name such as es8, and Binary the path of kebridge.
	Engine, Binary string
	// LogDir is an existing folder for the config and log of each process, and the writes of each workload.
	LogDir   string
	Progress io.Writer
}

// run is the workloads, which go through each fault at the same time, and their servers.
type run struct {
	Options
	servers *servers
	trials  []*trial
}

// Run returns a report for each workload, and an error if any of them has one. A run that could not
// finish has no reports. It ends when ctx does, and stops every process that it started.
func Run(ctx context.Context, opts Options) (reports []Report, err error) {
	if opts.Rounds < 1 || opts.Rate < burstsPerSecond {
		return nil, fmt.Errorf("a run needs at least one round, and a rate of %d", burstsPerSecond)
	}
	steps := schedule(opts)
	if len(steps) == 0 {
		return nil, fmt.Errorf("no step has %q in its name", opts.Only)
	}
	began := time.Now()
	say := func(format string, args ...any) {
		fmt.Fprintf(opts.Progress, "%4.0fs  %s\n", time.Since(began).Seconds(), fmt.Sprintf(format, args...))
	}
	protocol, members := groupProtocol(opts.Seed)
	say("seed %d, %s group protocol; starting Kafka and %s", opts.Seed, protocol, opts.Engine)
	r := &run{Options: opts, servers: &servers{}}
	defer func() { err = errors.Join(err, r.close()) }()
	if err := r.servers.start(ctx, opts); err != nil {
		return nil, err
	}
	for _, p := range plans() {
		t := &trial{plan: p, run: r}
		r.trials = append(r.trials, t)
		if err := t.start(ctx, members); err != nil {
			return nil, err
		}
	}
	if err := r.each(ctx, deliver); err != nil {
		return nil, fmt.Errorf("before any fault: %w", err)
	}
	for i, s := range steps {
		say("%d/%d: %s", i+1, len(steps), s)
		if err := r.take(ctx, s); err != nil {
			return nil, fmt.Errorf("%s: %w", s, err)
		}
	}
	say("reading everything back")
	if err := r.each(ctx, finish); err != nil {
		return nil, fmt.Errorf("after the faults: %w", err)
	}
	for _, t := range r.trials {
		t.report.Partial = opts.Only != ""
		reports, err = append(reports, t.report), errors.Join(err, t.report.Err())
	}
	return reports, err
}

// take runs a step's faults side by side under load. It returns when the servers are whole again,
// the groups have caught up with what there was when the faults ended, and nothing can still land late.
func (r *run) take(ctx context.Context, s step) error {
	workload := s[0].workload
	if err := r.each(ctx, in(workload, func(ctx context.Context, t *trial) error { return t.begin(ctx, s) })); err != nil {
		return err
	}
	for _, f := range s {
		if f.aim != nil {
			if err := f.aim(ctx, r); err != nil {
				return err
			}
		}
	}
	over := make(chan struct{})
	group, loaded := errgroup.WithContext(ctx)
	group.Go(func() error {
		return r.each(loaded, in(workload, func(ctx context.Context, t *trial) error { return t.load(ctx, over) }))
	})
	group.Go(func() error {
		defer close(over)
		return together(loaded, s, func(ctx context.Context, f fault) error { return f.inject(ctx, r) })
	})
	if err := group.Wait(); err != nil {
		return errors.Join(err, r.each(ctx, func(_ context.Context, t *trial) error { return t.fleet.crashed() }))
	}
	return errors.Join(r.each(ctx, catchUp), r.each(ctx, awaitAnswers))
}

// each does the same to every workload at once.
func (r *run) each(ctx context.Context, act action) error {
	return together(ctx, r.trials, func(ctx context.Context, t *trial) error {
		if err := act(ctx, t); err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		return nil
	})
}

func (r *run) close() (err error) {
	for _, t := range slices.Backward(r.trials) {
		err = errors.Join(err, t.close())
	}
	return errors.Join(err, r.servers.close())
}

func together[T any](ctx context.Context, all []T, act func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, one := range all {
		group.Go(func() error { return act(ctx, one) })
	}
	return group.Wait()
}

// until polls check, and fails with its last error when patience runs out.
func until(ctx context.Context, check func(context.Context) error) error {
	for deadline := time.Now().Add(patience); ; {
		err := briefly(ctx, check)
		if err == nil || time.Now().After(deadline) || sleep(ctx, 100*time.Millisecond) != nil {
			return err
		}
	}
}

// briefly bounds a question, which may have gone to a frozen server.
func briefly(ctx context.Context, ask func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return ask(ctx)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
