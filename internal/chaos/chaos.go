// Package chaos runs instances of the bridge through faults, between a real broker and a real engine
// of its own, and then compares every id and body in the engine with a model of the messages.
package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack"
)

// MinMessages is the fewest messages in a round that give every fault work to meet.
const MinMessages = 20_000

const (
	// The timeouts are short, so that the faults that outlast them are short too.
	sessionTimeout = 3 * time.Second
	requestTimeout = 2 * time.Second
)

// Options describe a run. All are required.
type Options struct {
	// Seed decides the messages, the order of the faults and the group protocol. It cannot decide the timing.
	Seed     uint64
	Messages int
	// Rounds is how often the versioned workload meets each fault, and Spell how long a fault lasts.
	Rounds int
	Spell  time.Duration
	// Engine is a name such as es8, and Binary the path of kebridge.
	Engine, Binary string
	// LogDir is an existing folder for the config and log of each process.
	LogDir   string
	Progress io.Writer
}

// Run returns a report for each workload that it finished, and an error if any of them has one.
// It ends when ctx does, and stops every process that it started.
func Run(ctx context.Context, opts Options) (reports []Report, err error) {
	if opts.Rounds < 1 || opts.Messages < opts.Rounds*MinMessages {
		return nil, fmt.Errorf("a run needs at least one round, and %d messages for each", MinMessages)
	}
	began := time.Now()
	say := func(format string, args ...any) {
		fmt.Fprintf(opts.Progress, "%4.0fs  %s\n", time.Since(began).Seconds(), fmt.Sprintf(format, args...))
	}
	protocol, members := groupProtocol(opts.Seed)
	say("seed %d, %s group protocol; starting Kafka and %s", opts.Seed, protocol, opts.Engine)
	servers, err := startServers(ctx, opts)
	defer func() { err = errors.Join(err, servers.Close()) }()
	if err != nil {
		return nil, err
	}
	for _, p := range plans(opts, members) {
		report, trouble := runTrial(ctx, opts, p, servers, say)
		if trouble != nil {
			return reports, errors.Join(err, fmt.Errorf("%s: %w", p.name, trouble))
		}
		reports, err = append(reports, report), errors.Join(err, report.Err())
	}
	return reports, err
}

// startServers returns what it started even if it fails.
func startServers(ctx context.Context, opts Options) (*stack.Stack, error) {
	// The optimising compiler slows each start, and pays that back only under a long load.
	sustained := opts.Messages >= 500_000
	session := strconv.FormatInt(sessionTimeout.Milliseconds(), 10)
	servers := &stack.Stack{Engines: make([]*stack.Engine, 1)}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		servers.Kafka, err = stack.StartKafka(ctx, stack.KafkaOptions{Properties: map[string]string{
			"group.consumer.min.session.timeout.ms": session, "group.consumer.session.timeout.ms": session,
		}})
		return err
	})
	group.Go(func() (err error) {
		servers.Engines[0], err = stack.StartEngine(ctx, opts.Engine, stack.EngineOptions{Sustained: sustained})
		return err
	})
	return servers, group.Wait()
}
