// Package stack starts real Kafka, Kafka Connect, PostgreSQL, Elasticsearch and OpenSearch servers on
// loopback, for tests, benchmarks and the demo. It needs Java and Maven, and micromamba for
// PostgreSQL and every engine but es8.
package stack

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/sync/errgroup"
)

// The variables through which tests find the servers.
const (
	KafkaVariable   = "KEBRIDGE_TEST_KAFKA"   // host:port
	EnginesVariable = "KEBRIDGE_TEST_ENGINES" // name=url,name=url
)

// Stack is one broker and any number of engines.
type Stack struct {
	Kafka   *Kafka
	Engines []*Engine
}

// Start starts a broker and the named engines side by side, and returns when all of them answer.
func Start(ctx context.Context, engines []string, options EngineOptions) (*Stack, error) {
	s := &Stack{Engines: make([]*Engine, len(engines))}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		s.Kafka, err = StartKafka(ctx, KafkaOptions{Sustained: options.Sustained})
		return err
	})
	for i, name := range engines {
		group.Go(func() (err error) {
			s.Engines[i], err = StartEngine(ctx, name, options)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Env returns the NAME=value pairs that point tests at these servers.
func (s *Stack) Env() []string {
	engines := make([]string, len(s.Engines))
	for i, engine := range s.Engines {
		engines[i] = engine.Name + "=" + engine.URL
	}
	return []string{KafkaVariable + "=" + s.Kafka.Addr, EnginesVariable + "=" + strings.Join(engines, ",")}
}

// Close kills the servers and deletes their data.
func (s *Stack) Close() error {
	var err error
	if s.Kafka != nil {
		err = s.Kafka.Close()
	}
	for _, engine := range s.Engines {
		if engine != nil {
			err = errors.Join(err, engine.Close())
		}
	}
	return err
}
