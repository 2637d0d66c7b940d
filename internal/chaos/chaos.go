// Package chaos runs instances of the bridge through faults, between a real broker and a real engine
// of its own, and then compares every id and body in the engine with a model of the messages.
package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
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

// plan is a workload and what it goes through.
type plan struct {
	name                 string
	messages, keyedShare int
	faults               []fault
	// source and sink are further members for those parts of the config.
	source, sink string
	redelivers   bool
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

// groupProtocol returns a protocol's name, and the members of sourceConfig that choose it.
func groupProtocol(seed uint64) (name, members string) {
	classic := fmt.Sprintf(`"heartbeat.interval.ms": 300, "session.timeout.ms": %d`, sessionTimeout.Milliseconds())
	switch seed % 3 {
	case 0:
		return "consumer", `"group.protocol": "consumer"`
	case 1:
		return "eager", classic
	default:
		return "cooperative", classic + `, "partition.assignment.strategy": "cooperative-sticky"`
	}
}

func plans(opts Options, protocol string) []plan {
	random := rand.New(rand.NewPCG(opts.Seed, 0))
	schedule := func(rounds int, faults []fault) (all []fault) {
		for range rounds {
			random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
			all = append(all, faults...)
		}
		// Last, because a process keeps its requests small for minutes after a 413.
		return append(all, fault{"413 over a size", limitSize})
	}
	// The buffer is small, so that an outage fills it and pauses the partitions.
	const keyed = `"documentId": "key", "tombstones": "delete", "indexMappings": {%[1]q: ` + mappings + `}, ` +
		`"bulk": {"bufferBytes": 2097152, "maxBytes": 262144, "drainTimeout": %[2]q}`
	unversioned := plan{
		name: "unversioned", messages: opts.Messages / 5, keyedShare: 80, faults: schedule(1, answeredFaults()),
		source: `"heartbeat.interval.ms": 300`,
	}
	// No timeout may give up a request here: without a version, nothing stops it from landing late.
	unversioned.sink = fmt.Sprintf(keyed, unversioned.name, "45s")
	versioned := plan{
		name: "versioned", messages: opts.Messages - unversioned.messages, keyedShare: 25, redelivers: true,
		faults: schedule(opts.Rounds, slices.Concat(answeredFaults(), abandoningFaults())), source: protocol,
	}
	versioned.sink = fmt.Sprintf(keyed+`, "version": "offset", "requestTimeout": %[3]d`, versioned.name, "1s", requestTimeout.Milliseconds())
	return []plan{unversioned, versioned}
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
