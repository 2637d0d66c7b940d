// Command stack runs a real Kafka broker and real search engines on loopback.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
)

const usage = `Usage:
  stack up    [flags]             leave the servers up until interrupted
  stack exec  [flags] -- COMMAND  run COMMAND against the servers, then stop them
  stack fetch [flags]             download every server and tool that the tests need
`

func main() {
	flags := flag.NewFlagSet("stack", flag.ExitOnError)
	engines := flags.String("engine", stack.DefaultEngine, "engines to start, separated by commas: es7, es8, es9, os2, os3")
	var options stack.EngineOptions
	flags.StringVar(&options.Heap, "heap", "1g", "heap of each engine")
	flags.BoolVar(&options.Sustained, "sustained", false, "tune the servers for long load, not for a quick start")
	flags.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flags.PrintDefaults()
		os.Exit(2)
	}
	if len(os.Args) < 2 {
		flags.Usage()
	}
	_ = flags.Parse(os.Args[2:]) // It exits on an error.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	switch mode, command := os.Args[1], flags.Args(); {
	case mode == "fetch" && len(command) == 0:
		err = stack.FetchAll(ctx, strings.Split(*engines, ","))
	case mode == "up" && len(command) == 0, mode == "exec" && len(command) > 0:
		err = run(ctx, strings.Split(*engines, ","), options, command)
	default:
		flags.Usage()
	}
	stop()
	if failed, ok := errors.AsType[exitCodeError](err); ok {
		os.Exit(int(failed))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "stack:", err)
		os.Exit(1)
	}
}

// exitCodeError is the exit code of a command that has already reported its own failure.
type exitCodeError int

func (c exitCodeError) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// run keeps the servers up while command runs or, without one, until a signal.
func run(ctx context.Context, engines []string, options stack.EngineOptions, command []string) (err error) {
	began := time.Now()
	servers, err := stack.Start(ctx, engines, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, servers.Close()) }()

	fmt.Fprintf(os.Stderr, "Up in %s:\n  %-22s %s\n", time.Since(began).Round(time.Second), "kafka "+stack.KafkaVersion, servers.Kafka.Addr)
	for _, engine := range servers.Engines {
		fmt.Fprintf(os.Stderr, "  %-22s %s\n", engine.Version, engine.URL)
	}
	if len(command) > 0 {
		return execute(ctx, command, servers.Env())
	}
	for _, pair := range servers.Env() {
		fmt.Println("export", pair)
	}
	fmt.Fprintln(os.Stderr, "Press Ctrl-C to stop the servers and delete their data.")
	<-ctx.Done()
	return nil
}

func execute(ctx context.Context, command, env []string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), env...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exitCodeError(exit.ExitCode())
	}
	return err
}
