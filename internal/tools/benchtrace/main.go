// Command benchtrace times kebridge trace on a real engine that holds a million documents.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/bench"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack"
)

func main() {
	options := bench.Options{Progress: os.Stderr}
	engine := flag.String("engine", stack.DefaultEngine, "es7, es8, es9, os2 or os3")
	flag.StringVar(&options.Binary, "binary", "bin/kebridge", "the kebridge to measure")
	flag.IntVar(&options.Messages, "messages", 1_000_000, "documents in the index")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := bench.TimeTrace(ctx, *engine, options, os.Stdout)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "benchtrace:", err)
		os.Exit(1)
	}
}
