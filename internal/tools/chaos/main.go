// Command chaos puts kebridge through faults, and checks that no message is lost, duplicated or altered.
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

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/chaos"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack"
)

func main() {
	options := chaos.Options{Progress: os.Stderr}
	flag.Uint64Var(&options.Seed, "seed", 1, "decides the messages, the order of the faults and the group protocol")
	flag.IntVar(&options.Messages, "messages", 1_000_000, "messages in all")
	flag.IntVar(&options.Rounds, "rounds", 2, "how often the versioned workload meets each fault")
	flag.DurationVar(&options.Spell, "spell", 2*time.Second, "how long a fault lasts")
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
		err = fmt.Errorf("%w\nthe instances' configs and logs are in %s", err, options.LogDir)
	}
	return err
}
