// Command chaos puts kebridge through faults, and checks that no message is lost, duplicated, altered or undone.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/chaos"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
)

func main() {
	options := chaos.Options{Progress: os.Stderr}
	flag.Uint64Var(&options.Seed, "seed", 1, "decides the messages, the order of the faults and the group protocol")
	flag.IntVar(&options.Rate, "rate", 200, "messages a second in each workload")
	flag.IntVar(&options.Rounds, "rounds", 1, "how often each fault comes")
	flag.DurationVar(&options.Spell, "spell", time.Second, "how long a fault lasts")
	flag.BoolVar(&options.Single, "single", false, "run one broker and one engine node")
	flag.BoolVar(&options.Unfenced, "unfenced", false, `set "version": "none", to see the run fail`)
	flag.StringVar(&options.Only, "only", "", "take only the steps with this text in their name, to look into a failure")
	flag.StringVar(&options.Engine, "engine", stack.DefaultEngine, "es7, es8, es9, os2 or os3")
	flag.StringVar(&options.Binary, "binary", "bin/kebridge", "the kebridge to run")
	timeout := flag.Duration("timeout", 20*time.Minute, "fail if the run takes longer")
	flag.Parse()
	if err := run(options, *timeout); err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

func run(options chaos.Options, timeout time.Duration) (err error) {
	if _, err := os.Stat(options.Binary); err != nil {
		return fmt.Errorf("--binary: %w; run make build", err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if options.LogDir, err = os.MkdirTemp("", "kebridge-chaos-"); err != nil {
		return err
	}
	reports, err := chaos.Run(ctx, options)
	if err = errors.Join(err, chaos.Print(os.Stdout, reports)); err == nil {
		return os.RemoveAll(options.LogDir)
	}
	if os.Remove(options.LogDir) != nil { // it holds logs
		err = fmt.Errorf("%w\nthe instances' configs and logs, and every write, are in %s", err, options.LogDir)
	}
	return err
}
