package app

import (
	"cmp"
	"context"
	"log/slog"
	"reflect"
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Options are an embedder's own parts. They convert from bridge.Options, which has the same fields.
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

func (o Options) withDefaults() Options {
	o.IndexerTimeout, o.IndexerAttempts = cmp.Or(o.IndexerTimeout, 30*time.Second), cmp.Or(o.IndexerAttempts, 10)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	if _, shared := o.Sink.(*sharedSink); o.Sink != nil && !shared {
		o.Sink = &sharedSink{Sink: o.Sink, turn: semaphore.NewWeighted(1)}
	}
	return o
}

// sharedSink is opened once, for documents and dead letters, for all pipelines and across reloads.
type sharedSink struct {
	pipeline.Sink
	turn   *semaphore.Weighted
	opened bool
}

func (s *sharedSink) Open(ctx context.Context) (err error) {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turn.Release(1)
	if !s.opened {
		err = s.Sink.Open(ctx)
		s.opened = err == nil
	}
	return err
}

// Need says whether a command reads the config's topics, and so needs brokers and a group.
type Need int

// With a Source of the embedder's, no command needs them.
const (
	Topics Need = iota
	// TopicsIfNamed also accepts a config that names none, as one for imports does.
	TopicsIfNamed
	NoTopics
)

// indexerName is the same from one build of an indexer to the next, and "" for none.
func indexerName(indexer transform.CustomEsIndexer) string {
	switch known := indexer.(type) {
	case nil:
		return ""
	case transform.IndexerFunc, transform.BatchIndexerFunc:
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
