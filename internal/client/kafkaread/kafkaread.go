// Package kafkaread reads offsets and ranges of records from Kafka. It never joins the bridge's
// group or moves its offsets, so it is safe beside a running bridge.
package kafkaread

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"time"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// requestTimeout bounds a call to the cluster.
const requestTimeout = 10 * time.Second

// Options are the parts of a Reader.
type Options struct {
	Properties broker.Properties
	// Reads reports whether the bridge subscribes to a topic.
	Reads  func(topic string) bool
	Logger *slog.Logger
}

// Reader is safe for concurrent use.
type Reader struct {
	opts   Options
	client *broker.Producer
	// spare holds the consumer of a finished read for the next one, after KeepConsumer.
	spare chan *broker.Consumer

	// outsiders has a consumer for each group whose commits were asked for.
	mu        sync.Mutex
	outsiders map[string]*broker.Consumer
}

// New connects to nothing yet. A method that cannot reach Kafka fails within seconds, with the reason.
func New(opts Options) (*Reader, error) {
	client, err := broker.NewAdmin(opts.Properties, opts.Logger)
	if err != nil {
		return nil, err
	}
	return &Reader{opts: opts, client: client, outsiders: make(map[string]*broker.Consumer)}, nil
}

// KeepConsumer spares each read but the first the time to connect. It is for many short reads of the same topics, and is called before them.
func (r *Reader) KeepConsumer() { r.spare = make(chan *broker.Consumer, 1) }

// Close releases the connections.
func (r *Reader) Close() {
	var closing sync.WaitGroup // each takes a tenth of a second
	defer closing.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, consumer := range r.outsiders {
		closing.Go(func() { consumer.Close() })
	}
	if r.client.Close(); len(r.spare) > 0 {
		(<-r.spare).Close()
	}
}

func (r *Reader) ping(ctx context.Context) (*ck.Metadata, error) {
	if r.opts.Properties.Brokers() == "" {
		return new(ck.Metadata), nil // a config for imports has no Kafka, and so no topics
	}
	metadata, err := r.client.Ping(ctx)
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("cannot reach Kafka: %w", err)
	}
	return metadata, err
}

// FetchDefaults keep little in a consumer's queue, and refill it at once.
func FetchDefaults() map[string]string {
	return map[string]string{
		"client.id":                  "kebridge",
		"fetch.queue.backoff.ms":     "2",
		"queued.max.messages.kbytes": "2048",
		"queued.min.messages":        "4000",
		fetchSizeProperty:            strconv.Itoa(1 << 20),
		"reconnect.backoff.max.ms":   "5000",
	}
}

// RecordOf shares the message's bytes.
func RecordOf(message *ck.Message) flow.Record {
	at := &message.TopicPartition
	record := flow.Record{
		Position:  transform.Position{Topic: *at.Topic, Partition: at.Partition, Offset: int64(at.Offset)},
		Timestamp: message.Timestamp,
		Key:       message.Key,
		Value:     message.Value,
	}
	if len(message.Headers) > 0 {
		record.Headers = make([]transform.Header, len(message.Headers))
		for i, header := range message.Headers {
			record.Headers[i] = transform.Header(header)
		}
	}
	return record
}

// ClusterID returns the id of a cluster that has answered before. It is "" if the cluster has none.
func ClusterID(ctx context.Context, admin *ck.AdminClient) string {
	// The client has the id at hand, or else waits out the time.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	id, _ := admin.ClusterID(ctx)
	return id
}
