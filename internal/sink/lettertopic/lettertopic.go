// Package lettertopic writes dead letters to a Kafka topic.
package lettertopic

import (
	"context"
	"fmt"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
)

// Sink is the pipeline's Sink for dead letters in a topic.
type Sink struct {
	properties broker.Properties
	topic      string
	observer   *observe.Observer
	outbox     *broker.Outbox
}

// New connects to nothing yet. The caller closes it.
func New(properties broker.Properties, topic string, observer *observe.Observer) *Sink {
	return &Sink{properties: properties, topic: topic, observer: observer}
}

// Open waits for Kafka, and creates the topic if it is missing. So does a later write.
func (s *Sink) Open(ctx context.Context) error {
	producer, err := broker.NewProducer(s.properties, map[string]string{
		"enable.idempotence": "false", // a repeated letter is harmless, and a fatal producer error is not
		"message.timeout.ms": "30000",
		"message.max.bytes":  "1000000000", // the topic decides
		"batch.size":         "16384",      // so that a refusal for size is about one letter
	}, s.observer.Logger)
	if err != nil {
		return err
	}
	if _, err := producer.Await(ctx, s.observer); err != nil {
		producer.Close()
		return err
	}
	s.outbox = broker.NewOutbox(ctx, producer, broker.OutboxOptions{Topic: s.topic, Logger: s.observer.Logger})
	return nil
}

// Close releases the producer.
func (s *Sink) Close() {
	if s.outbox != nil {
		s.outbox.Close()
	}
}

// shortened is an item's Memo once its whole record proved too large.
type shortened struct{}

// Write returns when Kafka has answered for each letter.
func (s *Sink) Write(ctx context.Context, items []*flow.Item) {
	letters := make([]*ck.Message, len(items))
	for i, it := range items {
		l := it.Letter(s.properties.GroupID())
		l.Brief = l.Brief || it.Memo != nil
		record := l.InTopic()
		letters[i] = &ck.Message{Key: record.Key, Value: record.Value}
		for _, header := range record.Headers {
			letters[i].Headers = append(letters[i].Headers, ck.Header(header))
		}
	}
	for i, err := range s.outbox.Deliver(ctx, letters) {
		s.conclude(items[i], err)
	}
}

func (s *Sink) conclude(it *flow.Item, err error) {
	switch {
	case err == nil:
		it.Result.Verdict = pipeline.Stored
	case broker.CodeOf(err) == ck.ErrMsgSizeTooLarge && it.Memo == nil:
		it.Memo, it.Result.Verdict = shortened{}, pipeline.Resend
	default:
		it.Result = flow.Result{Verdict: pipeline.Blocked, Cause: &pipeline.Cause{
			Stage:  pipeline.StageIndex,
			Reason: fmt.Sprintf("topic %s: %v", s.topic, err),
			Remedy: "check that Kafka is up, that the topic exists, and that this login may write to it",
		}}
	}
}
