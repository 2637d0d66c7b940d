package app

import (
	"context"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/inspect"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/route"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Inspect returns the pipelines as search, trace, status and the page read them, and a function that
// closes their connections.
func (all Pipelines) Inspect() (bridges inspect.Pipelines, closeAll func(), err error) {
	var closers []func()
	closeAll = func() {
		var closing sync.WaitGroup
		for _, closeOne := range closers {
			closing.Go(closeOne)
		}
		closing.Wait()
	}
	for i, a := range all {
		var client *engine.Client
		connection := a.config.file.Sink.Connection
		if same := slices.IndexFunc(all[:i], func(other *App) bool { return reflect.DeepEqual(other.config.file.Sink.Connection, connection) }); same >= 0 {
			client = bridges[same].Engine
		} else if client, err = engine.NewClient(connection); err != nil {
			closeAll()
			return nil, nil, err
		} else {
			closers = append(closers, client.Close)
		}
		bridge, closeReader := a.inspect(client)
		bridges, closers = append(bridges, bridge), append(closers, closeReader)
	}
	return bridges, closeAll, nil
}

func (a *App) inspect(client *engine.Client) (_ *inspect.Bridge, closeReader func()) {
	file := &a.config.file
	var opened atomic.Pointer[kafkaread.Reader]
	hides := file.Transform.Filters.Hides()
	bridge := &inspect.Bridge{
		Name: a.Name(), Engine: client, Reads: file.Source.Reads, Group: a.config.group(), Indices: a.searchPatterns(),
		DeadLetterIndex: a.config.deadLetterIndex(), DeadLetterTopic: file.Sink.DeadLetter.Topic, Letters: new(inspect.LetterCache),
		Provenance: file.Sink.Provenance, Traced: file.Sink.Traced(),
		ValuesHidden: hides, KeyWithheld: file.Sink.TracesKey(false) && !file.Sink.TracesKey(hides),
		Kafka: sync.OnceValues(func() (*kafkaread.Reader, error) {
			reader, err := a.newReader()
			opened.Store(reader)
			return reader, err
		}),
		Router: sync.OnceValues(func() (flow.Transformer, error) {
			opts, err := a.routeOptions()
			if err != nil {
				return nil, err
			}
			return route.New(opts)
		}),
	}
	bridge.Recovery = func() (*recovery.Bridge, error) {
		reader, err := bridge.Kafka()
		if err != nil {
			return nil, err
		}
		router, err := bridge.Router()
		return a.newRecovery(reader, client, flow.Options{Transformer: router, Observer: a.observer}, io.Discard), err
	}
	if slices.ContainsFunc(a.indices, func(index transform.Index) bool { return topicHole.MatchString(index.Name) }) && len(file.Source.Topics) > 0 {
		bridge.Narrow = func(ctx context.Context) ([]string, error) {
			topics, err := a.topics(ctx, bridge.Kafka)
			return a.patterns(topics, func(indexname.Name) bool { return true }), err
		}
	}
	return bridge, func() {
		if reader := opened.Load(); reader != nil {
			reader.Close()
		}
	}
}

var topicHole = regexp.MustCompile(`\{\{\s*\$topic\s*\}\}`)

// searchPatterns returns a name or a pattern for each entry of the master list. Topics that the
// config names are filled in, or "{{ $topic }}" would stand for every index of the cluster.
func (a *App) searchPatterns() []string {
	topics := a.config.file.Source.Topics
	allNamed := len(topics) > 0 && !slices.ContainsFunc(topics, broker.IsPattern)
	return a.patterns(topics, func(name indexname.Name) bool { return allNamed && strings.HasPrefix(name.Pattern(), "*") })
}

// topics asks Kafka only if the config has a pattern.
func (a *App) topics(ctx context.Context, kafka func() (*kafkaread.Reader, error)) ([]string, error) {
	if topics := a.config.file.Source.Topics; !slices.ContainsFunc(topics, broker.IsPattern) {
		return topics, nil
	}
	reader, err := kafka()
	if err != nil {
		return nil, err
	}
	return reader.Topics(ctx)
}

// patterns fills the topics into the entries of the master list for which fill is true.
func (a *App) patterns(topics []string, fill func(indexname.Name) bool) (patterns []string) {
	for _, index := range a.indices {
		whole, _ := indexname.Parse(index.Name) // the master list is valid
		names := []indexname.Name{whole}
		if fill(whole) && topicHole.MatchString(index.Name) {
			names = nil
			for _, topic := range topics {
				if name, err := indexname.Parse(topicHole.ReplaceAllLiteralString(index.Name, topic)); err == nil {
					names = append(names, name)
				}
			}
		}
		for _, name := range names {
			if !slices.Contains(patterns, name.Pattern()) {
				patterns = append(patterns, name.Pattern())
			}
		}
	}
	return patterns
}
