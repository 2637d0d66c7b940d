// Package outbox writes to a topic in which the bridge reports on its work, and waits for Kafka to confirm it.
package outbox

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
)

const createTimeout = 10 * time.Second

// Options describe an Outbox.
type Options struct {
	Properties broker.Properties
	Topic      string
	// Compacted applies if the topic has to be created.
	Compacted bool
	Logger    *slog.Logger
}

// Outbox is safe for concurrent use.
type Outbox struct {
	topic    string
	producer *broker.Producer
}

// Open creates the topic if it is missing. It fails if Kafka cannot be reached.
func Open(ctx context.Context, opts Options) (*Outbox, error) {
	timeout, _ := opts.Properties.Get("message.timeout.ms")
	producer, err := broker.NewProducer(opts.Properties, map[string]string{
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
	topic := ck.TopicSpecification{Topic: opts.Topic, NumPartitions: 1}
	if opts.Compacted {
		topic.Config = map[string]string{"cleanup.policy": "compact"}
	}
	if err := EnsureTopic(ctx, producer.Admin, topic); err != nil {
		opts.Logger.Warn("cannot create a topic", "topic", opts.Topic, "reason", err.Error(), "remedy", "create it yourself")
	}
	return &Outbox{topic: opts.Topic, producer: producer}, nil
}

// EnsureTopic creates a topic, unless it exists.
func EnsureTopic(ctx context.Context, admin *ck.AdminClient, topic ck.TopicSpecification) error {
	if ids, err := kafkaread.TopicIDs(ctx, admin, []string{topic.Topic}); err == nil && len(ids) > 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, createTimeout)
	defer cancel()
	results, err := admin.CreateTopics(ctx, []ck.TopicSpecification{topic})
	if err == nil && results[0].Error.Code() != ck.ErrNoError && results[0].Error.Code() != ck.ErrTopicAlreadyExists {
		return results[0].Error
	}
	return err
}

// Send writes the messages in order, and returns nil once Kafka has them all.
func (o *Outbox) Send(ctx context.Context, messages ...*ck.Message) error {
	const inFlight = 1000 // well within the client's queue
	for len(messages) > 0 {
		count := min(len(messages), inFlight)
		if err := o.send(ctx, messages[:count]); err != nil {
			return fmt.Errorf("topic %s: %w; check that Kafka is up, that the topic exists, and that this login may write to it", o.topic, err)
		}
		messages = messages[count:]
	}
	return nil
}

func (o *Outbox) send(ctx context.Context, messages []*ck.Message) error {
	reports := make(chan ck.Event, len(messages))
	for _, message := range messages {
		message.TopicPartition = ck.TopicPartition{Topic: &o.topic, Partition: ck.PartitionAny}
		if err := o.producer.Produce(message, reports); err != nil {
			return err
		}
	}
	for range messages {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case event := <-reports:
			if report, ok := event.(*ck.Message); !ok {
				return fmt.Errorf("no confirmation, but %v", event)
			} else if report.TopicPartition.Error != nil {
				return report.TopicPartition.Error
			}
		}
	}
	return nil
}

// Close drops what Kafka has not confirmed.
func (o *Outbox) Close() { o.producer.Close() }
