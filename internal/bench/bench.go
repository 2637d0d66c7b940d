// Package bench measures the kebridge binary beside rsyslog. Both read from a real broker, and
// write to a bulk endpoint that stores nothing but checks that every message arrives. Linux only.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/fetch"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/proc"
)

const (
	partitions = 6
	stopGrace  = 5 * time.Second
)

// Options says how to run the scenarios.
type Options struct {
	// Binary is the kebridge to measure.
	Binary string
	// Runs is the number of runs whose median is reported.
	Runs int
	// Messages, if not zero, replaces the size of each loaded topic.
	Messages int
	// Peer runs rsyslog in the scenarios that have it.
	Peer bool
	// ShortReplies filters every bulk reply, asked or not. No engine does that: it shows how much
	// of a shipper's CPU goes on reading full replies.
	ShortReplies bool
	// PerfDir, if set, gets a `perf record` profile of kebridge for each scenario.
	PerfDir string
	// Progress gets a line for each run, with the shipper's process id.
	Progress io.Writer
}

type bench struct {
	Options
	broker string
	kafka  *client.Kafka
	peer   shipper
	names  int
}

// Run starts a broker, measures the scenarios and writes a table. After a failure, the table has
// the scenarios before it.
func Run(ctx context.Context, scenarios []Scenario, options Options, table io.Writer) (err error) {
	b := &bench{Options: options}
	if b.Peer && slices.ContainsFunc(scenarios, func(s Scenario) bool { return s.Peer }) {
		if b.peer, err = rsyslog(); err != nil {
			return err
		}
	}
	// Without its optimising compiler at work, the broker takes the same share of the cores in every run.
	broker, err := stack.StartKafka(ctx, stack.KafkaOptions{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, broker.Close()) }()
	b.broker = broker.Addr
	if b.kafka, err = client.NewKafka(b.broker); err != nil {
		return err
	}
	defer b.kafka.Close()

	var rows []row
	for _, scenario := range scenarios {
		measured, err := b.scenario(ctx, scenario)
		if err != nil {
			return errors.Join(fmt.Errorf("%s: %w", scenario.Name, err), writeTable(table, rows))
		}
		rows = append(rows, measured...)
	}
	return writeTable(table, rows)
}

func (b *bench) scenario(ctx context.Context, scenario Scenario) (rows []row, err error) {
	shippers := []shipper{kebridge(b.Binary)}
	if b.Peer && scenario.Peer {
		shippers = append(shippers, b.peer)
	}
	var topic string
	if !scenario.Quiet {
		scenario.Messages = cmp.Or(b.Messages, scenario.Messages)
		if topic, err = b.newTopic(ctx); err != nil {
			return nil, err
		}
		if err := b.kafka.Load(ctx, topic, partitions, scenario.Messages, scenario.Record); err != nil {
			return nil, err
		}
		// Otherwise the kernel would write the topic to disk during a run.
		syscall.Sync()
	}
	// The shippers take turns, so that a slow spell of the machine hits both.
	runs := make([][]figures, len(shippers))
	for range b.Runs {
		for i, shipper := range shippers {
			result, err := b.trial(ctx, scenario, shipper, topic)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", shipper.name, err)
			}
			runs[i] = append(runs[i], result)
		}
	}
	for i, shipper := range shippers {
		rows = append(rows, row{scenario: scenario.Name, shipper: shipper.name, figures: median(runs[i])})
	}
	if len(rows) > 1 {
		rows[0].peer = rows[1].figures
	}
	return rows, nil
}

func (b *bench) newName() string {
	b.names++
	return "bench-" + strconv.Itoa(b.names)
}

func (b *bench) newTopic(ctx context.Context) (string, error) {
	topic := b.newName()
	return topic, b.kafka.CreateTopic(ctx, topic, partitions, nil)
}

// trial runs a shipper once, in a new group. A quiet scenario also gets a new topic.
func (b *bench) trial(ctx context.Context, scenario Scenario, shipper shipper, topic string) (result figures, err error) {
	if scenario.Quiet {
		if topic, err = b.newTopic(ctx); err != nil {
			return result, err
		}
	}
	dir, err := os.MkdirTemp("", "kebridge-bench-")
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	arrivals := newLedger(scenario.Messages, scenario.Dropped)
	handler := newEndpoint(arrivals, scenario.Routes)
	if b.ShortReplies {
		handler = withShortReplies(handler)
	}
	server := httptest.NewServer(handler)
	defer server.Close()

	config := client.Config{Broker: b.broker, Topic: topic, Group: b.newName(), Engine: server.URL, Index: "bench"}
	if scenario.Configure != nil {
		scenario.Configure(&config)
	}
	cmd, err := shipper.command(dir, config)
	if err != nil {
		return result, err
	}
	process, err := proc.Start(cmd, filepath.Join(dir, "log"))
	if err != nil {
		return result, err
	}
	defer process.Stop(stopGrace)
	if b.PerfDir != "" && shipper.name == kebridgeName {
		perf, err := b.profile(scenario.Name, process.PID(), dir)
		if err != nil {
			return result, err
		}
		defer perf.Stop(time.Minute)
	}
	fmt.Fprintf(b.Progress, "%-20s %-9s pid %-8d", scenario.Name, shipper.name, process.PID())
	result, err = trial{scenario, b.kafka, topic, arrivals, process}.measure(ctx)
	fmt.Fprintln(b.Progress, result)
	return result, err
}

func (b *bench) profile(scenario string, pid int, logDir string) (*proc.Process, error) {
	perf, err := fetch.Tool("perf", "apt install linux-perf")
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(b.PerfDir, 0o755); err != nil {
		return nil, err
	}
	output := filepath.Join(b.PerfDir, strings.ReplaceAll(scenario, "/", "-")+".data")
	cmd := exec.Command(perf, "record", "--quiet", "-g", "--pid", strconv.Itoa(pid), "--output", output)
	cmd.Stderr = os.Stderr
	return proc.Start(cmd, filepath.Join(logDir, "perf.log"))
}
