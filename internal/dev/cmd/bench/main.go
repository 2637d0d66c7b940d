// Command bench measures kebridge on each path that a user can take, and prints one table.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"syscall"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/bench"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	options := bench.Options{Progress: os.Stderr}
	only := flag.String("only", "", "run the scenarios whose names match this `regex`, and their baselines")
	list := flag.Bool("list", false, "name the scenarios, and run none")
	peer := flag.Bool("peer", true, "measure rsyslog too")
	flag.StringVar(&options.Binary, "binary", "bin/kebridge", "the kebridge to measure")
	flag.StringVar(&options.Base, "base", "", "an earlier kebridge `binary`, to compare the keyed scenarios with")
	flag.StringVar(&options.Engine, "engine", stack.DefaultEngine, "the real engine: es7, es8, es9, os2 or os3")
	flag.BoolVar(&options.Cluster, "cluster", false, "start three brokers, with replicas, in place of one")
	flag.IntVar(&options.Runs, "runs", 3, "runs of each scenario; the table has the median")
	flag.BoolVar(&options.RepeatAll, "repeat-all", false, "repeat also the scenarios that usually run once")
	flag.Float64Var(&options.Scale, "scale", 1, "multiply each scenario's number of messages")
	flag.IntVar(&options.Messages, "messages", 0, "use at most this many messages in a scenario")
	flag.DurationVar(&options.Outage, "outage", 10*time.Second, "the length of the outage")
	flag.DurationVar(&options.Steady, "steady", 5*time.Second, "how long each steady scenario is timed")
	flag.DurationVar(&options.Isolation, "isolation", 10*time.Second, "how long each isolation scenario is timed")
	flag.BoolVar(&options.ShortReplies, "short-replies", false, "have the endpoint filter bulk replies even for a program that does not ask for it")
	flag.StringVar(&options.PerfDir, "perf", "", "write a perf profile for each scenario into this `folder`")
	flag.Parse()
	if options.Runs < 1 || options.Scale <= 0 || options.Messages < 0 || min(options.Outage, options.Steady, options.Isolation) <= 0 {
		return errors.New("--runs, --scale, --messages, --outage, --steady and --isolation must be positive")
	}
	pattern, err := regexp.Compile(*only)
	if err != nil {
		return fmt.Errorf("--only: %w", err)
	}
	scenarios, err := bench.Select(pattern, *peer)
	if err != nil {
		return fmt.Errorf("--only: %w", err)
	}
	if *list {
		for _, scenario := range scenarios {
			fmt.Println(scenario.Name())
		}
		return nil
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return bench.Run(ctx, scenarios, options, os.Stdout)
}
