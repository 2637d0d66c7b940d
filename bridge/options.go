package bridge

import (
	"log/slog"
	"reflect"
	"runtime"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Option adds an embedder's own part to a Bridge.
type Option func(*options)

type options struct {
	indexer         transform.CustomEsIndexer
	indexerTimeout  time.Duration
	indexerAttempts int
	source          pipeline.Source
	sink            pipeline.Sink
	logger          *slog.Logger
}

func collect(list []Option) options {
	opts := options{indexerTimeout: 30 * time.Second, indexerAttempts: 10, logger: slog.Default()}
	for _, option := range list {
		option(&opts)
	}
	return opts
}

// WithIndexer has every message pass through an indexer, after the filters.
// A *transform.KafkaToElasticTransform is an indexer too.
func WithIndexer(indexer transform.CustomEsIndexer) Option {
	return func(o *options) { o.indexer = indexer }
}

// WithIndexerLimits sets the deadline of each call to the indexer, by default 30 seconds, and the
// number of calls for a message whose error is retryable, by default 10.
func WithIndexerLimits(timeout time.Duration, attempts int) Option {
	return func(o *options) { o.indexerTimeout, o.indexerAttempts = timeout, attempts }
}

// WithSource reads from source in place of the consumer group.
func WithSource(source pipeline.Source) Option {
	return func(o *options) { o.source = source }
}

// WithSink writes to sink in place of the engine. It gets the dead letters too, as items with a
// Failure, unless those go to a topic.
func WithSink(sink pipeline.Sink) Option {
	return func(o *options) { o.sink = sink }
}

// WithLogger logs to logger in place of slog.Default.
func WithLogger(logger *slog.Logger) Option {
	return func(o *options) { o.logger = logger }
}

// indexerName is the same from one build of an indexer to the next, and "" for none.
func indexerName(indexer transform.CustomEsIndexer) string {
	switch known := indexer.(type) {
	case nil:
		return ""
	case transform.IndexerFunc:
		return runtime.FuncForPC(reflect.ValueOf(known).Pointer()).Name()
	case *transform.KafkaToElasticTransform:
		return indexerName(known.Indexer())
	}
	named := reflect.TypeOf(indexer)
	if named.Kind() == reflect.Pointer {
		named = named.Elem()
	}
	return named.PkgPath() + "." + named.Name()
}
