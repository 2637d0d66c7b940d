package events

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
)

// registryAttempts ride out a few seconds without the registry.
const registryAttempts = 7

// Options are the parts of a Publisher.
type Options struct {
	Config     Config
	Properties broker.Properties
	// Registry is nil for events in JSON.
	Registry *registry.Config
	// Unreported lists the topics, besides that of the events, which get no events.
	Unreported []string
	Logger     *slog.Logger
}

// Covers reports whether a topic gets events. Events about events would never come to rest.
func (o Options) Covers(topic string) bool {
	return o.Config.SendInformation && topic != o.Config.Topic && !slices.Contains(o.Unreported, topic)
}

// Publisher writes events. It is safe for concurrent use.
type Publisher struct {
	opts    Options
	topic   *broker.Outbox
	schemas *registry.Client

	mu sync.Mutex
	// encode is nil until the registry has taken the schema.
	encode encoder
}

// Open creates the topic and registers the schema, so that both are there before the first event.
func Open(ctx context.Context, opts Options) (p *Publisher, err error) {
	p = &Publisher{opts: opts}
	if opts.Registry != nil {
		if p.schemas, err = registry.New(*opts.Registry); err != nil {
			return nil, err
		}
	}
	if p.topic, err = broker.OpenOutbox(ctx, broker.OutboxOptions{Properties: opts.Properties, Topic: opts.Config.Topic, Logger: opts.Logger}); err != nil {
		return nil, err
	}
	if p.encode, err = newEncoder(ctx, p.schemas, opts.Config.Topic); err != nil {
		opts.Logger.Warn("logging events have no schema yet; the bridge stops if that lasts until the first one", "reason", err.Error())
	}
	return p, nil
}

// Publish returns nil once Kafka has all the events.
func (p *Publisher) Publish(ctx context.Context, events []Event) error {
	if err := p.publish(ctx, events); err != nil {
		return fmt.Errorf("cannot publish a logging event: %w", err)
	}
	return nil
}

func (p *Publisher) publish(ctx context.Context, events []Event) error {
	encode, err := p.encoder(ctx)
	if err != nil {
		return err
	}
	messages, now := make([]*ck.Message, len(events)), time.Now()
	for i, event := range events {
		r, err := event.row(p.opts.Properties.GroupID(), p.opts.Config.ProjectID, now)
		if err != nil {
			return err
		}
		value, err := encode(r)
		if err != nil {
			return err
		}
		messages[i] = &ck.Message{Value: value}
	}
	return p.topic.Send(ctx, messages...)
}

func (p *Publisher) encoder(ctx context.Context) (_ encoder, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for attempt := 1; p.encode == nil; attempt++ {
		p.encode, err = newEncoder(ctx, p.schemas, p.opts.Config.Topic)
		if err != nil && (attempt == registryAttempts || backoff.Wait(ctx, attempt) != nil) {
			return nil, err
		}
	}
	return p.encode, nil
}

// Close releases the connections.
func (p *Publisher) Close() { p.topic.Close() }
