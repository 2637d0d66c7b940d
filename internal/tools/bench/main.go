// Command bench measures kebridge beside rsyslog.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/bench"
)

func main() {
	options := bench.Options{Progress: os.Stderr}
	only := flag.String("only", "", "run the scenarios whose names match this `regex`")
	flag.StringVar(&options.Binary, "binary", "bin/kebridge", "the kebridge to measure")
	flag.IntVar(&options.Runs, "runs", 3, "runs of each shipper; the table has the median")
	flag.IntVar(&options.Messages, "messages", 0, "messages in each loaded topic (default: the scenario's own number)")
	flag.BoolVar(&options.Peer, "peer", true, "measure rsyslog too")
	flag.BoolVar(&options.ShortReplies, "short-replies", false, "filter bulk replies even for a shipper that does not ask for it")
	flag.StringVar(&options.PerfDir, "perf", "", "write a perf profile of kebridge for each scenario into this `folder`")
	flag.Parse()
	if err := run(*only, options); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(only string, options bench.Options) error {
	if options.Runs < 1 || options.Messages < 0 {
		return errors.New("--runs and --messages must be positive")
	}
	pattern, err := regexp.Compile(only)
	if err != nil {
		return fmt.Errorf("--only: %w", err)
	}
	var names []string
	scenarios := slices.DeleteFunc(bench.Scenarios(), func(s bench.Scenario) bool {
		names = append(names, s.Name)
		return !pattern.MatchString(s.Name)
	})
	if len(scenarios) == 0 {
		return fmt.Errorf("--only %s matches none of %v", only, names)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return bench.Run(ctx, scenarios, options, os.Stdout)
}
