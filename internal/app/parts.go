package app

import (
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/lettertopic"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/route"
)

// assemble makes the parts of a pipeline that reads from source, and a function that closes them.
func (a *App) assemble(source flow.Source) (flow.Options, func(), error) {
	config := &a.config.file.Sink
	routing, err := a.routeOptions()
	if err != nil {
		return flow.Options{}, nil, err
	}
	routing.AwaitIndexer = true
	router, err := route.New(routing)
	if err != nil {
		return flow.Options{}, nil, err
	}
	opts := flow.Options{
		Source: source, Transformer: router, Lookahead: router.Lookahead(), Observer: a.observer, Rate: flow.NewRate(config.Bulk.RateLimit),
		BufferBytes: config.Bulk.BufferBytes, RequestBytes: config.Bulk.MaxBytes, Concurrency: config.Bulk.Concurrency,
		Linger: time.Duration(config.Bulk.Linger), DrainTimeout: time.Duration(config.Bulk.DrainTimeout), StuckAfter: time.Duration(config.DeadLetter.StuckAfter),
	}
	for _, skipped := range config.DeadLetter.Skip {
		opts.Skip = append(opts.Skip, offsets.Range(skipped))
	}

	var closers []func()
	if a.opts.Sink != nil {
		opts.Sink = flow.FromSink(a.opts.Sink)
		opts.DeadLetters = opts.Sink
	} else {
		sink, err := a.newSink()
		if err != nil {
			return flow.Options{}, nil, err
		}
		opts.Charge = sink.Charge
		opts.Sink, opts.DeadLetters = sink, sink.DeadLetters(a.config.deadLetterIndex(), a.config.group(), router.Redact)
		closers = append(closers, sink.Close)
	}
	if config.OnReject == onRejectHalt {
		opts.DeadLetters = nil
	} else if config.DeadLetter.Topic != "" {
		topic := lettertopic.New(a.config.file.Source.Properties, config.DeadLetter.Topic, a.observer)
		opts.DeadLetters, closers = topic, append(closers, topic.Close)
	}
	return opts, func() {
		for _, closePart := range closers {
			closePart()
		}
	}, nil
}

// LimitRate takes the place of sinkConfig.bulk.rateLimit.
func (a *App) LimitRate(perSecond int) { a.config.file.Sink.Bulk.RateLimit = perSecond }

func (a *App) newSink() (*elastic.Sink, error) {
	file := &a.config.file
	writes := a.config.writes()
	return elastic.NewSink(elastic.Options{
		Indexer: a.opts.Indexer != nil, Keyed: writes.Keyed, Merges: writes.Merges,
		Config: file.Sink.elasticConfig, Indices: a.indices, Rescue: file.Sink.OnReject == onRejectRescue,
		ValuesHidden: file.Transform.Filters.Hides(), Traced: file.Sink.Traced(), Group: a.config.group(), Observer: a.observer,
	})
}

func (a *App) routeOptions() (route.Options, error) {
	file := &a.config.file
	var schemas decode.Schemas
	if file.Source.SchemaRegistry != nil {
		client, err := registry.New(*file.Source.SchemaRegistry)
		if err != nil {
			return route.Options{}, err
		}
		schemas = client
	}
	decoder, err := decode.New(file.Source.decodeConfig, schemas)
	return route.Options{
		Config: file.Sink.routeConfig, Extra: file.Transform.Extra, Indices: a.indices,
		DeadLetterIndex: a.config.deadLetterIndex(), MaxMessageBytes: file.Sink.Bulk.MaxMessageBytes, MaxDocumentValues: file.Sink.Bulk.MaxDocumentValues,
		Decoder: decoder, Filters: &file.Transform.Filters,
		Indexer: a.opts.Indexer, IndexerTimeout: a.opts.IndexerTimeout, IndexerAttempts: a.opts.IndexerAttempts,
		OneTopic: a.config.oneTopic(), Logger: a.opts.Logger,
	}, err
}
