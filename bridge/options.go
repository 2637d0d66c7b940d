package bridge

import (
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Option adds an embedder's own part to a Bridge.
type Option func(*Options)

// Options holds what the With functions set. A field that is left zero has its default.
type Options struct {
	Indexer transform.CustomEsIndexer
	// Indexers has those of single pipelines, by name.
	Indexers        map[string]transform.CustomEsIndexer
	IndexerTimeout  time.Duration
	IndexerAttempts int
	Source          pipeline.Source
	Sink            pipeline.Sink
	Logger          *slog.Logger
	Registry        *prometheus.Registry
}

// WithIndexer has every message pass through an indexer, after the filters.
// A *transform.KafkaToElasticTransform is an indexer too.
func WithIndexer(indexer transform.CustomEsIndexer) Option {
	return func(o *Options) { o.Indexer = indexer }
}

// WithIndexerFor gives one of the config's pipelines an indexer, in place of the one that WithIndexer
// gives to all. With nil, that pipeline has none.
func WithIndexerFor(pipelineName string, indexer transform.CustomEsIndexer) Option {
	return func(o *Options) {
		if o.Indexers == nil {
			o.Indexers = make(map[string]transform.CustomEsIndexer)
		}
		o.Indexers[pipelineName] = indexer
	}
}

// WithIndexerLimits sets the deadline of each call to the indexer, by default 30 seconds, and the
// number of calls for a message whose error is retryable, by default 10.
func WithIndexerLimits(timeout time.Duration, attempts int) Option {
	return func(o *Options) { o.IndexerTimeout, o.IndexerAttempts = timeout, attempts }
}

// WithSource reads from source in place of the consumer group. Under cli.Main, each reload runs it again.
func WithSource(source pipeline.Source) Option { return func(o *Options) { o.Source = source } }

// WithSink writes to sink in place of the engine. It gets the dead letters too, as items with a
// Failure, unless those go to a topic.
func WithSink(sink pipeline.Sink) Option { return func(o *Options) { o.Sink = sink } }

// WithLogger logs to logger in place of slog.Default.
func WithLogger(logger *slog.Logger) Option { return func(o *Options) { o.Logger = logger } }

// WithRegistry adds the bridge's metrics to registry, and has /metrics serve all that it holds.
// Two bridges cannot share one.
func WithRegistry(registry *prometheus.Registry) Option {
	return func(o *Options) { o.Registry = registry }
}
