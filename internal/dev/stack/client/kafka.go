// Package client holds the Kafka and engine calls that the tests, the benchmark and the demo share.
package client

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Kafka produces and administers. It writes each record to the partition that the record names.
type Kafka struct {
	*kgo.Client
	Admin *kadm.Client
}

// NewKafka returns a client for the brokers at addr, which commas separate. The caller closes it.
func NewKafka(addr string, options ...kgo.Opt) (*Kafka, error) {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(strings.Split(addr, ",")...),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.MetadataMinAge(20 * time.Millisecond),
	}, options...)...)
	if err != nil {
		return nil, err
	}
	return &Kafka{Client: client, Admin: kadm.NewClient(client)}, nil
}

// CreateTopic creates a topic with the brokers' default number of replicas, and waits until every
// partition has a leader that answers.
func (k *Kafka) CreateTopic(ctx context.Context, topic string, partitions int32, config map[string]string) error {
	configs := map[string]*string{}
	for key, value := range config {
		configs[key] = &value
	}
	if _, err := k.Admin.CreateTopic(ctx, partitions, -1, configs, topic); err != nil {
		return fmt.Errorf("create topic %s: %w", topic, err)
	}
	for {
		ends, err := k.Admin.ListEndOffsets(ctx, topic)
		if err == nil && ends.Error() == nil && len(ends[topic]) == int(partitions) {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for topic %s: %w", topic, ctx.Err())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Load writes n records, dealt in turn to a topic's partitions, and waits until the broker has them.
func (k *Kafka) Load(ctx context.Context, topic string, partitions int32, n int, record func(seq int) *kgo.Record) error {
	outcome := kgo.AbortingFirstErrPromise(k.Client)
	for seq := 0; seq < n && ctx.Err() == nil; seq++ {
		r := record(seq)
		r.Topic, r.Partition = topic, int32(seq)%partitions
		k.Produce(ctx, r, outcome.Promise())
	}
	if err := cmp.Or(outcome.Err(), ctx.Err()); err != nil {
		return fmt.Errorf("produce to %s: %w", topic, err)
	}
	return nil
}
