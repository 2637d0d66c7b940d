package kafka

import (
	"context"
	"fmt"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/outbox"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/letter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
)

// beginningBytes is how much is kept of a value that the topic refuses for its size.
const beginningBytes = 1 << 10

// DeadLetterTopic is the pipeline's Sink for dead letters in a topic.
type DeadLetterTopic struct {
	config   Config
	topic    string
	observer *observe.Observer
	outbox   *outbox.Outbox
}

// NewDeadLetterTopic connects to nothing yet. The caller closes it.
func NewDeadLetterTopic(config Config, topic string, observer *observe.Observer) *DeadLetterTopic {
	return &DeadLetterTopic{config: config, topic: topic, observer: observer}
}

// Open waits for Kafka, and creates the topic if it is missing. So does a later write.
func (d *DeadLetterTopic) Open(ctx context.Context) error {
	producer, err := broker.NewProducer(d.config.Properties, map[string]string{
		"enable.idempotence": "false", // a repeated letter is harmless, and a fatal producer error is not
		"message.timeout.ms": "30000",
		"message.max.bytes":  "1000000000", // the topic decides
		"batch.size":         "16384",      // so that a refusal for size is about one letter
	}, d.observer.Logger)
	if err != nil {
		return err
	}
	if _, err := awaitBrokers(ctx, producer, d.observer); err != nil {
		producer.Close()
		return err
	}
	d.outbox = outbox.New(ctx, producer, outbox.Options{Topic: d.topic, Logger: d.observer.Logger})
	return nil
}

// Close releases the producer.
func (d *DeadLetterTopic) Close() {
	if d.outbox != nil {
		d.outbox.Close()
	}
}

// shortened is an item's Memo once its whole record proved too large.
type shortened struct{}

// Write returns when Kafka has answered for each letter.
func (d *DeadLetterTopic) Write(ctx context.Context, items []*flow.Item) {
	letters := make([]*ck.Message, len(items))
	for i, it := range items {
		letters[i] = d.letter(it)
	}
	for i, err := range d.outbox.Deliver(ctx, letters) {
		d.conclude(items[i], err)
	}
}

func (d *DeadLetterTopic) conclude(it *flow.Item, err error) {
	switch {
	case err == nil:
		it.Result.Verdict = pipeline.Stored
	case codeOf(err) == ck.ErrMsgSizeTooLarge && it.Memo == nil:
		it.Memo, it.Result.Verdict = shortened{}, pipeline.Resend
	default:
		it.Result = flow.Result{Verdict: pipeline.Blocked, Cause: &pipeline.Cause{
			Stage:  pipeline.StageIndex,
			Reason: fmt.Sprintf("topic %s: %v", d.topic, err),
			Remedy: "check that Kafka is up, that the topic exists, and that this login may write to it",
		}}
	}
}

func (d *DeadLetterTopic) letter(it *flow.Item) *ck.Message {
	record, whole := it.Record, it.Memo == nil && !it.Brief
	message := new(ck.Message)
	if whole {
		message.Key, message.Value = record.Key, record.Value
		for _, header := range record.Headers {
			if !header.CarriesCredentials() {
				message.Headers = append(message.Headers, ck.Header(header))
			}
		}
	} else {
		message.Value = record.Value[:min(len(record.Value), beginningBytes)]
	}
	for _, header := range letter.Headers(it, d.config.Properties.GroupID(), !whole) {
		message.Headers = append(message.Headers, ck.Header(header))
	}
	return message
}
