package app

import (
	"log/slog"
	"reflect"
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Option changes Options. Package bridge documents each.
type Option func(*Options)

// Options are an embedder's own parts.
type Options struct {
	Indexer         transform.CustomEsIndexer
	IndexerTimeout  time.Duration
	IndexerAttempts int
	Source          flow.Source
	Sink            flow.Sink
	Logger          *slog.Logger
	Registry        *prometheus.Registry
	// KafkaOptional accepts a config that names no topics, as one for imports does.
	KafkaOptional bool
}

// KafkaOptional is the Option of a command that has a use without Kafka too.
func KafkaOptional(opts *Options) { opts.KafkaOptional = true }

func collect(list []Option) Options {
	opts := Options{IndexerTimeout: 30 * time.Second, IndexerAttempts: 10, Logger: slog.Default()}
	for _, option := range list {
		option(&opts)
	}
	return opts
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
