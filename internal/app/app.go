// Package app checks a config and wires the parts together, for package bridge and for each command.
package app

import (
	"context"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe/monitor"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// App is one valid pipeline, with an embedder's options.
type App struct {
	config   Config
	opts     Options
	indices  []transform.Index
	observer *observe.Observer
	admins   *broker.Admins
	// readsTopics is false if the command or an embedder's Source does without them.
	readsTopics bool
}

func newApp(config Config, opts Options, need Need) (*App, error) {
	for name, indexer := range opts.Indexers {
		if strings.EqualFold(name, config.name) {
			opts.Indexer = indexer
		}
	}
	if config.name != "" {
		opts.Logger = opts.Logger.With("pipeline", config.name)
	}
	reads := opts.Source == nil && (need == Topics || need == TopicsIfNamed && len(config.file.Source.Topics) > 0)
	indices, err := config.validate(opts, reads)
	if err != nil {
		return nil, err
	}
	return &App{config: config, opts: opts, indices: indices, readsTopics: reads, observer: observe.New(opts.Logger)}, nil
}

// Indices returns the master list of indices, with the default first.
func (a *App) Indices() []transform.Index { return append([]transform.Index(nil), a.indices...) }

// Name is empty for the one pipeline of a config that lists none.
func (a *App) Name() string { return a.config.name }

// run waits for both servers, calls started, and moves messages until ctx is done. It then drains and commits.
func (a *App) run(ctx context.Context, started func()) error {
	a.logStart()
	source := flow.FromSource(a.opts.Source)
	if a.readsTopics {
		source = a.newKafkaSource()
	}
	opts, closeParts, err := a.assemble(flow.SourceFunc(func(ctx context.Context, intake *flow.Intake) error {
		started()
		return source.Run(ctx, intake)
	}))
	if err != nil {
		return err
	}
	defer closeParts()
	a.observer.SetLimits(a.limits())
	p := flow.New(opts)
	err = p.Run(ctx)
	var counts []any
	for outcome, count := range p.Stats().Records {
		counts = append(counts, flow.Outcome(outcome).String(), count)
	}
	a.opts.Logger.Info("stopped", counts...)
	return err
}

func (a *App) limits() observe.Limits {
	calls := a.opts.IndexerAttempts + 3 // besides a message's own: its batch, a probe, and one after that
	limits := observe.Limits{Transform: time.Duration(calls) * (a.opts.IndexerTimeout + backoff.Max)}
	if a.opts.Source == nil {
		limits.Poll = time.Duration(a.config.file.Sink.Bulk.DrainTimeout) + time.Minute // a rebalance drains, and then asks the cluster a few things
	}
	return limits
}

func (a *App) logStart() {
	a.logNotices()
	facts := []any{"version", monitor.ReadBuild().Version}
	if source := &a.config.file.Source; a.opts.Source == nil {
		facts = append(facts, "topics", strings.Join(source.Topics, ","), "brokers", source.Properties.Brokers(), "group", a.config.group())
	}
	if nodes := a.nodes(); nodes != "" {
		facts = append(facts, "nodes", nodes)
	}
	a.opts.Logger.Info("starting", append(facts, "index", a.indices[0].Name)...)
}

// nodes lists the engine's addresses, with no secrets. An embedder's sink needs none.
func (a *App) nodes() string {
	client, err := engine.NewClient(a.config.file.Sink.Connection)
	if err != nil {
		return ""
	}
	defer client.Close()
	return client.String()
}

// runOnce runs a source that ends by itself, and counts its records.
func (a *App) runOnce(ctx context.Context, source flow.Source, adapt func(*flow.Options)) (flow.Counts, error) {
	a.logNotices()
	opts, closeParts, err := a.assemble(source)
	if err != nil {
		return flow.Counts{}, err
	}
	defer closeParts()
	adapt(&opts)
	p := flow.New(opts)
	err = p.Run(ctx)
	return p.Stats().Records, err
}
