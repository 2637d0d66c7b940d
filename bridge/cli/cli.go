// Package cli is the command line of kebridge. An embedder's whole main is
//
//	cli.Main(bridge.WithIndexer(myIndexer{}))
//
// and the binary then has every command, each with that indexer.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

// Exit codes.
const (
	exitFailure = 1
	exitUsage   = 2
)

// commands has a field for each command, whose type has a Run method that takes an *invocation.
type commands struct {
	Config   string     `short:"c" default:"config.json" env:"KEBRIDGE_CONFIG" placeholder:"FILE" help:"The config file (${default})."`
	Pipeline []string   `short:"p" env:"KEBRIDGE_PIPELINE" placeholder:"NAME" help:"Only these of the config's pipelines."`
	LogLevel slog.Level `default:"info" env:"KEBRIDGE_LOG_LEVEL" placeholder:"LEVEL" help:"debug, info, warn or error."`

	Run      runCommand      `cmd:"" help:"Move messages from Kafka to the engine until stopped."`
	Validate validateCommand `cmd:"" help:"Check the config, and with --connect the servers too."`
	Preview  previewCommand  `cmd:"" help:"Show what would be indexed where, and write nothing."`
	Mapping  mappingCommand  `cmd:"" help:"Suggest indexMappings from sample messages, and write nothing."`
	Status   statusCommand   `cmd:"" help:"Show lag, documents, rescues, dead letters and what is stuck."`
	Search   searchCommand   `cmd:"" help:"Search the bridge's indices."`
	Trace    traceCommand    `cmd:"" help:"Follow an id across topics, or say what became of one record."`
	UI       uiCommand       `cmd:"" name:"ui" help:"Serve a read-only page for status, search and traces."`
	Verify   verifyCommand   `cmd:"" help:"Account for every record up to the committed offsets."`
	Replay   replayCommand   `cmd:"" help:"Send dead letters or rescued documents through today's config."`
	Rebuild  rebuildCommand  `cmd:"" help:"Make an index again under today's mapping, with no downtime."`
	Import   importCommand   `cmd:"" help:"Index JSON Lines, JSON arrays or text logs from files."`
	Health   healthCommand   `cmd:"" help:"Ask a running bridge whether it is alive, or ready."`
	Schema   schemaCommand   `cmd:"" help:"Print the JSON Schema of the config, for editors."`
	Version  versionCommand  `cmd:"" help:"Print the version."`
}

// invocation is what a command runs with. Results go to stdout, and logs and progress to stderr.
type invocation struct {
	ctx            context.Context
	configPath     string
	pipelines      []string
	options        app.Options
	log            *slog.Logger
	stdin          io.Reader
	stdout, stderr io.Writer
}

// errFinding ends a command that has printed a finding, such as a missing record.
var errFinding = errors.New("see the output")

// usageError is a mistake in the arguments that shows only once they are used.
type usageError struct{ error }

// Main runs the command that os.Args names, and exits: with 0 on success, 1 on a failure or a
// finding, and 2 on bad usage or a bad config. SIGINT or SIGTERM stops the command in good order,
// and a second one at once.
func Main(options ...bridge.Option) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// Some supervisors signal the process and its group together, which is not a second request.
	context.AfterFunc(ctx, func() { time.AfterFunc(200*time.Millisecond, stop) })
	tuneRuntime()
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr, options))
}

func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer, options []bridge.Option) int {
	var (
		line   commands
		helped bool
	)
	parser := kong.Must(&line, kong.Name("kebridge"), kong.Writers(stdout, stderr), kong.Exit(func(int) { helped = true }),
		kong.Description("Moves Kafka messages into Elasticsearch or OpenSearch."), kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
	switch {
	case len(args) == 0:
		args = []string{"--help"}
	case args[0] == "help":
		args = slices.Concat(args[1:], []string{"--help"})
	case args[0] == "--version":
		args = []string{"version"}
	}
	command, err := parser.Parse(args)
	if helped {
		return 0
	}
	if err != nil {
		remedy := "see kebridge --help"
		if strings.HasPrefix(err.Error(), "unexpected argument") && strings.Contains(err.Error(), ".json") {
			remedy = "name a config with --config"
		}
		fmt.Fprintf(stderr, "kebridge: %v; %s\n", err, remedy)
		return exitUsage
	}

	in := &invocation{ctx: ctx, configPath: line.Config, pipelines: line.Pipeline, log: newLogger(stderr, line.LogLevel), stdin: stdin, stdout: stdout, stderr: stderr}
	chosen := bridge.Options{Logger: in.log}
	for _, option := range options {
		option(&chosen)
	}
	in.options = app.Options(chosen)
	name := command.Selected().Name
	tuneAllocator(name == "verify" || name == "replay" || line.Run.Backfill.given())
	return in.report(command.Run(in))
}

// report prints a command's error, and returns its exit code.
func (in *invocation) report(err error) int {
	if mistakes, ok := errors.AsType[conf.Problems](err); ok {
		fmt.Fprintf(in.stderr, "%s is not valid:%s\n", in.configPath, indented(mistakes))
		return exitUsage
	}
	switch {
	case err == nil:
		return 0
	case errors.As(err, new(usageError)), errors.Is(err, app.ErrChoice):
		fmt.Fprintln(in.stderr, "kebridge:", err)
		return exitUsage
	case !errors.Is(err, errFinding):
		fmt.Fprintln(in.stderr, "kebridge:", terminal.Line(err.Error())) // an engine or an indexer may quote a message
	}
	return exitFailure
}

// indented puts each mistake on a new line.
func indented(mistakes conf.Problems) string {
	return strings.ReplaceAll("\n"+mistakes.Error(), "\n", "\n  ")
}

// load returns the pipelines that --pipeline names, or all.
func (in *invocation) load(need app.Need) (app.Pipelines, error) {
	file, err := app.LoadConfig(in.configPath)
	if err != nil {
		return nil, err
	}
	return app.New(file, in.options, need, in.pipelines...)
}

// newApp is load for a command that works on one pipeline.
func (in *invocation) newApp(need app.Need) (*app.App, error) {
	all, err := in.load(need)
	if err != nil {
		return nil, err
	}
	return all.One()
}

// newLogger writes text for a person at a terminal, and JSON for a collector.
func newLogger(to io.Writer, level slog.Level) *slog.Logger {
	opts := &slog.HandlerOptions{Level: level}
	if terminal.IsTerminal(to) {
		return slog.New(slog.NewTextHandler(to, opts))
	}
	return slog.New(slog.NewJSONHandler(to, opts))
}

// explainStop words the error of a command that a signal has stopped.
func (in *invocation) explainStop(err error) error {
	if in.ctx.Err() != nil {
		return errors.New("interrupted; it is safe to run the command again")
	}
	return err
}
