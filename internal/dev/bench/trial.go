package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/fetch"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/proc"
)

const (
	stallLimit   = time.Minute
	stopGrace    = 5 * time.Second
	pollInterval = 5 * time.Millisecond
)

// trial is one run of one scenario, with a new group, index and folder.
type trial struct {
	*bench
	Scenario
	messages int
	dir      string
	config   client.Config
	ledger   *ledger
	link     *link
	// realEngine is the engine's own address. The config has the link's.
	realEngine string
	enginePID  int
	// patience is how long no message may arrive.
	patience time.Duration
	// process is the last that the trial started.
	process *proc.Process
	// cleanups run in reverse order when the trial ends.
	cleanups []func() error
}

func (b *bench) trial(ctx context.Context, s Scenario) (result figures, err error) {
	t := &trial{bench: b, Scenario: s, messages: b.size(s.input.messages), patience: stallLimit}
	usual := drain
	if s.input.perSecond > 0 {
		usual, t.messages = steady, t.leadIn()+t.timed()
	}
	if t.program == nil {
		t.program = kebridge
	}
	if t.measure == nil {
		t.measure = usual
	}
	began := time.Now()
	if err = t.prepare(ctx); err == nil {
		result, err = t.measure(ctx, t)
	}
	for _, cleanup := range slices.Backward(t.cleanups) {
		err = errors.Join(err, cleanup())
	}
	outcome := result.String()
	if err != nil {
		outcome, err = "failed", fmt.Errorf("%s: %w", s.name, err)
	}
	fmt.Fprintf(b.Progress, "%s %-36s %5.1f s  %s\n", began.Format(time.TimeOnly), s.name, time.Since(began).Seconds(), outcome)
	return result, err
}

func (t *trial) atEnd(cleanup func()) {
	t.cleanups = append(t.cleanups, func() error { cleanup(); return nil })
}

// topic returns the topic with the trial's input, or an empty one for an input that is yet to arrive.
func (t *trial) topic(ctx context.Context) (string, error) {
	if t.input.perSecond == 0 {
		return t.topicOf(ctx, t.input)
	}
	topic, err := t.newTopic(ctx, t.input)
	if err == nil {
		t.cleanups = append(t.cleanups, func() error { return t.deleteTopic(ctx, topic) })
	}
	return topic, err
}

// prepare makes the topic, the folder, the link and the config.
func (t *trial) prepare(ctx context.Context) error {
	topic, err := t.topic(ctx)
	if err != nil {
		return err
	}
	if t.dir, err = os.MkdirTemp("", "kebridge-bench-"); err != nil {
		return err
	}
	t.cleanups = append(t.cleanups, func() error { return os.RemoveAll(t.dir) })
	t.config = client.Config{Broker: t.broker, Topic: topic, Group: t.newName(), Index: "bench"}
	if t.ledger = newLedger(t.messages); t.input.key != nil {
		t.ledger.chain(t.input.key)
	}
	t.link = &link{next: newEndpoint(t.ledger, t.routes, t.misfits), ledger: t.ledger, delay: t.delay}
	switch {
	case t.engine:
		if t.realEngine, err = t.engineURL(); err != nil {
			return err
		}
		relay, closeIdle, err := newRelay(t.ledger, t.realEngine, t.misfits, t.neighbourDelay)
		if err != nil {
			return err
		}
		t.atEnd(closeIdle)
		t.cleanups = append(t.cleanups, func() error { return t.clearEngine(ctx) })
		t.link.next, t.config.Index = relay, t.config.Group
		t.indexed += t.messages
		if t.enginePID, err = processOf(ctx, t.realEngine); err != nil {
			return err
		}
	case t.ShortReplies:
		t.link.next = withShortReplies(t.link.next)
	}
	server := httptest.NewServer(t.link)
	t.atEnd(server.Close)
	if t.config.Engine = server.URL; t.configure != nil {
		t.configure(&t.config)
	}
	return nil
}

// start launches the scenario's program.
func (t *trial) start(ctx context.Context) error {
	cmd, err := t.program(ctx, t)
	if err != nil {
		return err
	}
	return t.launch(cmd)
}

// launch starts a process that ends with the trial at the latest.
func (t *trial) launch(cmd *exec.Cmd) error {
	process, err := proc.Start(cmd, filepath.Join(t.dir, "log"))
	if err != nil {
		return err
	}
	t.process = process
	t.atEnd(process.Kill)
	if t.PerfDir == "" {
		return nil
	}
	return t.profile()
}

func (t *trial) profile() error {
	perf, err := fetch.Tool("perf", "apt install linux-perf")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(t.PerfDir, 0o755); err != nil {
		return err
	}
	output := filepath.Join(t.PerfDir, strings.ReplaceAll(t.name, "/", "-")+".data")
	// Following one process would miss the threads that it is just starting, and make each of its switches dearer.
	cmd := exec.Command(perf, "record", "--quiet", "-g", "--all-cpus", "--output", output)
	cmd.Stderr = os.Stderr
	recorder, err := proc.Start(cmd, filepath.Join(t.dir, "perf.log"))
	if err == nil {
		t.atEnd(func() { recorder.Stop(time.Minute) })
	}
	return err
}

// drain has the program ship the whole input, and charges it all the CPU that it used from its
// start to the last message. The engine's CPU includes a refresh after that.
func drain(ctx context.Context, t *trial) (figures, error) {
	engineBefore, err := t.engineTime()
	if err != nil {
		return figures{}, err
	}
	if err := t.start(ctx); err != nil {
		return figures{}, err
	}
	if err := t.awaitPending(ctx, 0); err != nil {
		return figures{}, err
	}
	cpu, errCPU := cpuTime(t.process.PID())
	peak, errPeak := peakMegabytes(t.process.PID())
	if err = errors.Join(errCPU, errPeak); err == nil && t.engine {
		err = t.checkCount(ctx, t.config.Index)
	}
	engineAfter, errEngine := t.engineTime()
	return figures{
		rate: t.ledger.rate(), cpuMicros: t.perMessage(cpu), engineMicros: t.perMessage(engineAfter - engineBefore), peakMB: peak,
	}, errors.Join(err, errEngine)
}

func (t *trial) perMessage(cpu time.Duration) (micros float64) {
	return float64(cpu.Microseconds()) / float64(t.messages)
}

// awaitPending waits until at most target messages are still to come, for as long as some keep coming.
func (t *trial) awaitPending(ctx context.Context, target int) error {
	fewest, progressed := math.MaxInt, time.Now()
	for ; ctx.Err() == nil; time.Sleep(pollInterval) {
		pending, err := t.ledger.pending()
		switch {
		case err != nil:
			return fmt.Errorf("%w; the log ends:\n%s", err, t.process.Tail())
		case pending <= target:
			return nil
		case pending < fewest:
			fewest, progressed = pending, time.Now()
		case t.process.Exited() || time.Since(progressed) > t.patience:
			return fmt.Errorf("%d messages never arrived; the log ends:\n%s", pending, t.process.Tail())
		}
	}
	return ctx.Err()
}
