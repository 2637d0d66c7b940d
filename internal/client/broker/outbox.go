package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
)

const (
	// overdue is how long messages go unconfirmed before the topic is looked for.
	overdue      = 2 * time.Second
	topicRetries = 5
)

// OutboxOptions describe an Outbox.
type OutboxOptions struct {
	Properties Properties
	Topic      string
	// Compacted applies if the topic has to be created.
	Compacted bool
	Logger    *slog.Logger
}

// Outbox writes to a topic in which the bridge reports on its work, and waits for Kafka to confirm it. It is safe for concurrent use.
type Outbox struct {
	topic    kafka.TopicSpecification
	producer *Producer
	log      *observe.FoldedLog
}

// OpenOutbox creates the topic if it is missing. It fails if Kafka cannot be reached.
func OpenOutbox(ctx context.Context, opts OutboxOptions) (*Outbox, error) {
	timeout, _ := opts.Properties.Get("message.timeout.ms")
	producer, err := NewProducer(opts.Properties, map[string]string{
		"message.timeout.ms": cmp.Or(timeout, "30000"), "linger.ms": "0",
		"partitioner": "murmur2_random", // Java's, so that other writers of a key agree on its partition
	}, opts.Logger)
	if err != nil {
		return nil, err
	}
	if _, err := producer.Ping(ctx); err != nil {
		producer.Close()
		return nil, fmt.Errorf("cannot reach Kafka: %w", err)
	}
	return NewOutbox(ctx, producer, opts), nil
}

// NewOutbox is OpenOutbox with a producer of the caller's, which the Outbox then owns.
func NewOutbox(ctx context.Context, producer *Producer, opts OutboxOptions) *Outbox {
	o := &Outbox{topic: kafka.TopicSpecification{Topic: opts.Topic, NumPartitions: 1}, producer: producer, log: observe.Fold(opts.Logger)}
	if opts.Compacted {
		o.topic.Config = map[string]string{"cleanup.policy": "compact"}
	}
	o.ensureTopic(ctx)
	return o
}

// ensureTopic creates the topic if Kafka says that it is missing, and reports whether it is there.
func (o *Outbox) ensureTopic(ctx context.Context) bool {
	name := o.topic.Topic
	if ids, err := TopicIDs(ctx, o.producer.Admin, []string{name}); err != nil || len(ids) > 0 {
		return err == nil
	}
	if err := o.producer.CreateTopic(ctx, o.topic); err != nil {
		o.log.Warn("cannot create a topic", name, "topic", name, "reason", err.Error(), "remedy", "create it yourself")
		return false
	}
	return true
}

// Send writes the messages in order, and returns nil once Kafka has them all.
func (o *Outbox) Send(ctx context.Context, messages ...*kafka.Message) error {
	const inFlight = 1000 // well within the client's queue
	for part := range slices.Chunk(messages, inFlight) {
		if err := cmp.Or(o.Deliver(ctx, part)...); err != nil {
			return fmt.Errorf("topic %s: %w; check that Kafka is up, that the topic exists, and that this login may write to it", o.topic.Topic, err)
		}
	}
	return nil
}

// Deliver returns, for each message, nil or the reason that Kafka has not confirmed it. A topic that was deleted is created again.
func (o *Outbox) Deliver(ctx context.Context, messages []*kafka.Message) []error {
	failures := o.attempt(ctx, messages)
	// The client may not learn of the new topic at once.
	for retries := 1; retries <= topicRetries; retries++ {
		first := slices.IndexFunc(failures, lacksTopic)
		if first < 0 || !o.ensureTopic(ctx) || backoff.Wait(ctx, retries) != nil {
			break
		}
		_, _ = o.producer.GetMetadata(&o.topic.Topic, false, int(overdue.Milliseconds())) // the attempt shows whether it helped
		copy(failures[first:], o.attempt(ctx, messages[first:]))
	}
	return failures
}

func lacksTopic(err error) bool {
	return slices.Contains([]kafka.ErrorCode{kafka.ErrUnknownTopic, kafka.ErrUnknownTopicOrPart, kafka.ErrUnknownPartition}, CodeOf(err))
}

func (o *Outbox) attempt(ctx context.Context, messages []*kafka.Message) []error {
	reports, failures, pending := make(chan kafka.Event, len(messages)), make([]error, len(messages)), 0
	for i, message := range messages {
		message.TopicPartition, message.Opaque = kafka.TopicPartition{Topic: &o.topic.Topic, Partition: kafka.PartitionAny}, i
		if failures[i] = o.producer.Produce(message, reports); failures[i] == nil {
			failures[i] = errUnconfirmed
			pending++
		}
	}
	for pending > 0 {
		select {
		case <-ctx.Done():
			return failures
		case <-time.After(overdue):
			o.ensureTopic(ctx) // the client holds messages for a topic that it has lost
		case event := <-reports:
			if report, ok := event.(*kafka.Message); ok {
				i, _ := report.Opaque.(int)
				failures[i] = report.TopicPartition.Error
			}
			pending--
		}
	}
	return failures
}

var errUnconfirmed = errors.New("stopped before Kafka had answered")

// Close drops what Kafka has not confirmed.
func (o *Outbox) Close() { o.producer.Close() }
