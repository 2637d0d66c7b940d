// Package bridge wires a config.json into a running pipeline. It is for programs that have a main
// of their own; package cli gives an embedder every command of the kebridge binary in one call.
package bridge

import (
	"context"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/elastic"
	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/kafka"
	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/route"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/registry"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform/decode"
)

// Bridge moves messages from Kafka to an engine.
type Bridge struct {
	config  Config
	opts    options
	indices []transform.Index
}

// New checks a config and connects to nothing. Its error is a ConfigError with every mistake.
func New(config Config, options ...Option) (*Bridge, error) {
	opts := collect(options)
	indices, err := config.validate(opts)
	if err != nil {
		return nil, err
	}
	return &Bridge{config: config, opts: opts, indices: indices}, nil
}

// Indices returns the master list of indices, with the default first.
func (b *Bridge) Indices() []transform.Index { return append([]transform.Index(nil), b.indices...) }

// Run waits for both servers and moves messages until ctx is done. It then drains, commits and
// returns nil. With onReject "halt", the first failure comes back as a *pipeline.HaltError.
func (b *Bridge) Run(ctx context.Context) error {
	log, source := b.opts.logger, b.opts.source
	for _, notice := range b.Notices() {
		log.Info(notice)
	}
	if source == nil {
		source = b.newKafkaSource()
		log.Info("starting", "topics", strings.Join(b.config.file.Source.Topics, ","), "brokers", b.config.file.Source.Properties.Brokers(),
			"group", b.config.group(), "index", b.indices[0].Name)
	}
	opts, closeParts, err := b.assemble(source)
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

// assemble makes the parts of a pipeline that reads from source, and a function that closes them.
func (b *Bridge) assemble(source pipeline.Source) (pipeline.Options, func(), error) {
	config := &b.config.file.Sink
	routing, err := b.routeOptions()
	if err != nil {
		return pipeline.Options{}, nil, err
	}
	router, err := route.New(routing)
	if err != nil {
		return pipeline.Options{}, nil, err
	}
	opts := pipeline.Options{
		Source: source, Transformer: router, Sink: b.opts.sink, DeadLetters: b.opts.sink, Logger: b.opts.logger,
		BufferBytes: config.Bulk.BufferBytes, RequestBytes: config.Bulk.MaxBytes, Concurrency: config.Bulk.Concurrency,
		DrainTimeout: time.Duration(config.Bulk.DrainTimeout), StuckAfter: time.Duration(config.DeadLetter.StuckAfter),
	}
	for _, skipped := range config.DeadLetter.Skip {
		opts.Skip = append(opts.Skip, transform.Position(skipped))
	}

	var closers []func()
	if opts.Sink == nil {
		sink, err := b.newElasticSink()
		if err != nil {
			return pipeline.Options{}, nil, err
		}
		opts.Sink, opts.DeadLetters = sink, sink.DeadLetters(b.config.deadLetterIndex(), b.config.group())
		closers = append(closers, sink.Close)
	}
	if config.OnReject == onRejectHalt {
		opts.DeadLetters = nil
	} else if config.DeadLetter.Topic != "" {
		topic := kafka.NewDeadLetterTopic(b.config.file.Source.kafkaConfig, config.DeadLetter.Topic, b.opts.logger)
		opts.DeadLetters, closers = topic, append(closers, topic.Close)
	}
	return opts, func() {
		for _, closePart := range closers {
			closePart()
		}
	}, nil
}

func (b *Bridge) newKafkaSource() *kafka.KafkaSource {
	opts := kafka.Options{
		Config: b.config.file.Source.kafkaConfig, Indexer: indexerName(b.opts.indexer),
		DrainTimeout: time.Duration(b.config.file.Sink.Bulk.DrainTimeout), Logger: b.opts.logger,
	}
	if topic := b.config.file.Sink.DeadLetter.Topic; topic != "" {
		opts.Exclude = append(opts.Exclude, topic)
	}
	return kafka.NewKafkaSource(opts)
}

func (b *Bridge) newElasticSink() (*elastic.ElasticSink, error) {
	file := &b.config.file
	return elastic.NewElasticSink(elastic.Options{
		Config: file.Sink.elasticConfig, Indices: b.indices, Rescue: file.Sink.OnReject == onRejectRescue,
		ValuesHidden: file.Transform.Filters.Hides(), Logger: b.opts.logger,
	})
}

func (b *Bridge) routeOptions() (route.Options, error) {
	file := &b.config.file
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
		Config: file.Sink.routeConfig, Extra: file.Transform.Extra, Indices: b.indices,
		DeadLetterIndex: b.config.deadLetterIndex(), MaxMessageBytes: file.Sink.Bulk.MaxMessageBytes,
		Decoder: decoder, Filters: &file.Transform.Filters,
		Indexer: b.opts.indexer, IndexerTimeout: b.opts.indexerTimeout, IndexerAttempts: b.opts.indexerAttempts,
		Logger: b.opts.logger,
	}, err
}
