// Package app checks a config and wires the parts together, for package bridge and for each command.
package app

import (
	"context"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// App is a valid config, with an embedder's options.
type App struct {
	config  Config
	opts    Options
	indices []transform.Index
}

// New checks a config and connects to nothing. Its error is a conf.Problems with every mistake.
func New(config Config, options ...Option) (*App, error) {
	opts := collect(options)
	indices, err := config.validate(opts)
	if err != nil {
		return nil, err
	}
	return &App{config: config, opts: opts, indices: indices}, nil
}

// Indices returns the master list of indices, with the default first.
func (a *App) Indices() []transform.Index { return append([]transform.Index(nil), a.indices...) }

// Run waits for both servers and moves messages until ctx is done. It then drains, commits and
// returns nil. With onReject "halt", the first failure comes back as a *pipeline.HaltError.
func (a *App) Run(ctx context.Context) error {
	log, source := a.opts.Logger, a.opts.Source
	for _, notice := range a.Notices() {
		log.Info(notice)
	}
	if source == nil {
		source = a.newKafkaSource()
		log.Info("starting", "topics", strings.Join(a.config.file.Source.Topics, ","), "brokers", a.config.file.Source.Properties.Brokers(),
			"group", a.config.group(), "index", a.indices[0].Name)
	}
	opts, closeParts, err := a.assemble(source)
	if err != nil {
		return err
	}
	defer closeParts()
	p := pipeline.New(opts)
	err = p.Run(ctx)
	var counts []any
	for outcome, count := range p.Stats().Records {
		counts = append(counts, pipeline.Outcome(outcome).String(), count)
	}
	log.Info("stopped", counts...)
	return err
}
