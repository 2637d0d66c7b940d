// Package bench measures kebridge on each path that a user can take. It reads from a real broker,
// and writes to a real engine or to an endpoint that stores nothing. Either way, a run fails
// unless every message arrives. Linux only.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
)

// Options says how to run the scenarios.
type Options struct {
	// Binary is the kebridge to measure.
	Binary string
	// Base, if set, is an earlier kebridge, which some scenarios are compared with.
	Base string
	// Engine names the real engine, such as es8.
	Engine string
	// Cluster starts three brokers in place of one.
	Cluster bool
	// Runs is the number of runs whose median is reported.
	Runs int
	// RepeatAll gives those runs also to the scenarios that usually have one.
	RepeatAll bool
	// Scale multiplies the size of each input.
	Scale float64
	// Messages, if not zero, is the most that an input has.
	Messages int
	// Outage is how long the endpoint is away in the outage scenario.
	Outage time.Duration
	// Steady and Isolation are how long messages are timed in a scenario of those families.
	Steady, Isolation time.Duration
	// ShortReplies filters every bulk reply, asked or not. No engine does that: it shows how much
	// of a shipper's CPU goes on reading full replies.
	ShortReplies bool
	// PerfDir, if set, gets a `perf record` profile of the whole machine for each scenario.
	PerfDir string
	// Progress gets a line for each run.
	Progress io.Writer
}

// size applies the options to a number of messages. Each partition keeps a few.
func (o Options) size(messages int) int {
	messages = int(float64(messages) * o.Scale)
	if o.Messages > 0 {
		messages = min(messages, o.Messages)
	}
	return max(messages, 2*partitions)
}

type bench struct {
	Options
	broker string
	kafka  *client.Kafka
	// engineURL starts the real engine on its first call.
	engineURL func() (string, error)
	// indexed counts the documents that the real engine has taken.
	indexed int
	// trickled is set once it has also taken many small requests.
	trickled bool
	// topics holds the loaded inputs of the current round.
	topics map[*input]string
	names  int
}

// Run starts the servers, measures the scenarios and writes a table of those that did not fail.
func Run(ctx context.Context, scenarios []Scenario, options Options, table io.Writer) (err error) {
	addr, broker, err := startKafka(ctx, options.Cluster)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, broker.Close()) }()
	var engine *stack.Engine
	defer func() {
		if engine != nil {
			err = errors.Join(err, engine.Close())
		}
	}()
	b := &bench{Options: options, broker: addr, engineURL: sync.OnceValues(func() (string, error) {
		started, err := stack.StartEngine(ctx, options.Engine, stack.EngineOptions{
			Sustained: true, Settings: map[string]string{"action.destructive_requires_name": "false"},
		})
		if err != nil {
			return "", err
		}
		engine = started
		fmt.Fprintln(options.Progress, "the engine is", engine.Version)
		return engine.URL, nil
	})}
	return b.run(ctx, scenarios, table)
}

// startKafka leaves out the JVM's optimising compiler, so that Kafka takes the same share of the cores in every run.
func startKafka(ctx context.Context, cluster bool) (addr string, _ io.Closer, _ error) {
	if cluster {
		brokers, err := stack.StartKafkaCluster(ctx, stack.KafkaOptions{})
		if err != nil {
			return "", nil, err
		}
		return brokers.Addr, brokers, nil
	}
	broker, err := stack.StartKafka(ctx, stack.KafkaOptions{})
	if err != nil {
		return "", nil, err
	}
	return broker.Addr, broker, nil
}

func (b *bench) run(ctx context.Context, scenarios []Scenario, table io.Writer) (err error) {
	if b.kafka, err = client.NewKafka(b.broker); err != nil {
		return err
	}
	defer b.kafka.Close()
	if b.Base == "" {
		scenarios = slices.DeleteFunc(scenarios, func(s Scenario) bool { return strings.HasSuffix(s.name, baseSuffix) })
	}
	results := map[string][]figures{}
	for _, round := range rounds(scenarios) {
		if ctx.Err() == nil {
			err = errors.Join(err, b.takeTurns(ctx, round, results))
		}
	}
	return errors.Join(err, ctx.Err(), writeTable(table, scenarios, results))
}

// rounds groups the scenarios that run in turns: those of one input, and all on the real engine.
// That round is the last, since the engine takes CPU once started.
func rounds(scenarios []Scenario) (rounds [][]Scenario) {
	var onEngine []Scenario
	for _, s := range scenarios {
		switch i := slices.IndexFunc(rounds, func(round []Scenario) bool { return round[0].input == s.input }); {
		case s.engine:
			onEngine = append(onEngine, s)
		case i < 0:
			rounds = append(rounds, []Scenario{s})
		default:
			rounds[i] = append(rounds[i], s)
		}
	}
	return append(rounds, onEngine)
}

// takeTurns runs scenarios in turns, so that a slow spell of the machine hits all. One that fails
// loses its results, and the others go on.
func (b *bench) takeTurns(ctx context.Context, round []Scenario, results map[string][]figures) (failures error) {
	b.topics = map[*input]string{}
	defer func() {
		for _, topic := range b.topics {
			failures = errors.Join(failures, b.deleteTopic(ctx, topic))
		}
	}()
	for run := range b.Runs {
		for _, s := range round {
			if ctx.Err() != nil || run > 0 && (s.once && !b.RepeatAll || results[s.name] == nil) {
				continue
			}
			if err := b.warmUp(ctx, s); err != nil {
				return errors.Join(failures, err)
			}
			result, err := b.trial(ctx, s)
			if results[s.name] = append(results[s.name], result); err != nil {
				delete(results, s.name)
				failures = errors.Join(failures, err)
			}
		}
	}
	return failures
}

// topicOf returns the topic that holds an input until the round ends.
func (b *bench) topicOf(ctx context.Context, in *input) (string, error) {
	if topic, loaded := b.topics[in]; loaded {
		return topic, nil
	}
	topic, err := b.newTopic(ctx, in)
	if err == nil {
		b.topics[in] = topic
	}
	return topic, err
}

func (b *bench) newName() string {
	b.names++
	return fmt.Sprintf("bench-%d-%d", os.Getpid(), b.names)
}
