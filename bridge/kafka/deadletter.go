package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/logfold"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/outbox"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/topicletter"
)

// beginningBytes is how much is kept of a value that the topic refuses for its size.
const beginningBytes = 1 << 10

// DeadLetterTopic is the pipeline's Sink for dead letters in a topic.
type DeadLetterTopic struct {
	config   Config
	topic    string
	log      *slog.Logger
	producer *broker.Producer
}

// NewDeadLetterTopic connects to nothing yet. The caller closes it.
func NewDeadLetterTopic(config Config, topic string, log *slog.Logger) *DeadLetterTopic {
	return &DeadLetterTopic{config: config, topic: topic, log: log}
}

// Open waits for Kafka, and creates the topic if it is missing.
func (d *DeadLetterTopic) Open(ctx context.Context) (err error) {
	d.producer, err = broker.NewProducer(d.config.Properties, map[string]string{
		"enable.idempotence": "false", // a repeated letter is harmless, and a fatal producer error is not
		"message.timeout.ms": "30000",
		"message.max.bytes":  "1000000000", // the topic decides
		"batch.size":         "16384",      // so that a refusal for size is about one letter
	}, d.log)
	if err != nil {
		return err
	}
	if _, err := awaitBrokers(ctx, d.producer, logfold.New(d.log)); err != nil {
		return err
	}
	if err := outbox.EnsureTopic(ctx, d.producer.Admin, ck.TopicSpecification{Topic: d.topic, NumPartitions: 1}); err != nil {
		d.log.Warn("cannot create the dead-letter topic", "topic", d.topic, "reason", err.Error(), "remedy", "create it before a message fails")
	}
	return nil
}

// Close releases the producer.
func (d *DeadLetterTopic) Close() {
	if d.producer != nil {
		d.producer.Close()
	}
}

// shortened is an item's Memo once its whole record proved too large.
type shortened struct{}

// Write returns when Kafka has answered for each letter.
func (d *DeadLetterTopic) Write(ctx context.Context, items []*pipeline.Item) {
	reports, pending := make(chan ck.Event, len(items)), 0
	for _, it := range items {
		if err := d.producer.Produce(d.letter(it), reports); err != nil {
			d.conclude(it, err)
		} else {
			pending++
		}
	}
	for ; pending > 0; pending-- {
		select {
		case <-ctx.Done():
			return
		case event := <-reports:
			if report, ok := event.(*ck.Message); ok {
				it, _ := report.Opaque.(*pipeline.Item)
				d.conclude(it, report.TopicPartition.Error)
			}
		}
	}
}

func (d *DeadLetterTopic) conclude(it *pipeline.Item, err error) {
	failure, _ := errors.AsType[ck.Error](err)
	switch {
	case err == nil:
		it.Result.Verdict = pipeline.Stored
	case failure.Code() == ck.ErrMsgSizeTooLarge && it.Memo == nil:
		it.Memo, it.Result.Verdict = shortened{}, pipeline.Resend
	default:
		it.Result = pipeline.Result{Verdict: pipeline.Blocked, Cause: &pipeline.Cause{
			Stage:  pipeline.StageIndex,
			Reason: fmt.Sprintf("topic %s: %v", d.topic, err),
			Remedy: "check that Kafka is up, that the topic exists, and that this login may write to it",
		}}
	}
}

func (d *DeadLetterTopic) letter(it *pipeline.Item) *ck.Message {
	record, whole := it.Record, it.Memo == nil && !it.Brief
	letter := &ck.Message{TopicPartition: ck.TopicPartition{Topic: &d.topic, Partition: ck.PartitionAny}, Opaque: it}
	if whole {
		letter.Key, letter.Value = record.Key, record.Value
		for _, header := range record.Headers {
			if !header.CarriesCredentials() {
				letter.Headers = append(letter.Headers, ck.Header(header))
			}
		}
	} else {
		letter.Value = record.Value[:min(len(record.Value), beginningBytes)]
	}
	for _, header := range topicletter.Headers(it, d.config.Properties.GroupID(), !whole) {
		letter.Headers = append(letter.Headers, ck.Header(header))
	}
	return letter
}
