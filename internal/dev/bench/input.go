package bench

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"strconv"
	"sync"
	"syscall"
	"time"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/sample"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
)

const (
	seed       = 1
	partitions = 6
	// typicalSeq has as many digits as most sequence numbers.
	typicalSeq = 100_000
	// librdkafkaLinger gives a backlog the batches that librdkafka writes, which also hold up to 1 MB.
	librdkafkaLinger = 5 * time.Millisecond
)

// input is the records of one or more scenarios. Those that point to the same one share a topic.
type input struct {
	messages int
	// record makes record number seq. Its document must arrive with a member "seq", at any depth,
	// whose value is that number, quoted or not.
	record func(seq int) *kgo.Record
	// batch, if set, joins the values of batchSize records into one.
	batch     func(values [][]byte) []byte
	batchSize int
	// key, if set, numbers the key of a record, which then picks its partition as in Java's producer.
	key func(seq int) int
	// partitions replaces the usual number.
	partitions  int32
	compression kgo.CompressionCodec
	// librdkafka, in place of compression, names the codec with which that client writes the values.
	librdkafka string
	// unloaded leaves the topic empty, for scenarios that deliver the records themselves.
	unloaded bool
	// perSecond, in place of messages, has the records arrive at that rate on a topic of each trial's own.
	perSecond int
}

// newProducer returns a producer for an input. The caller closes it.
func (b *bench) newProducer(in *input) (*client.Kafka, error) {
	options := []kgo.Opt{kgo.ProducerBatchCompression(in.compression), kgo.MaxBufferedBytes(64 << 20)}
	if in.key != nil {
		options = append(options, kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)))
	}
	if in.perSecond == 0 {
		options = append(options, kgo.ProducerLinger(librdkafkaLinger))
	}
	return client.NewKafka(b.broker, options...)
}

func (in *input) partitionCount() int32 { return cmp.Or(in.partitions, partitions) }

// newTopic returns a topic that holds an input.
func (b *bench) newTopic(ctx context.Context, in *input) (string, error) {
	producer, err := b.newProducer(in)
	if err != nil {
		return "", err
	}
	defer producer.Close()
	topic, count := b.newName(), in.partitionCount()
	if err := producer.CreateTopic(ctx, topic, count, map[string]string{"file.delete.delay.ms": "0"}); err != nil || in.unloaded || in.perSecond > 0 {
		return topic, err
	}
	// Otherwise the kernel would write the topic to disk during a run.
	defer syscall.Sync()
	records, record := in.batched(b.size(in.messages))
	if in.librdkafka != "" {
		return topic, b.loadWithLibrdkafka(ctx, in, topic, records, record)
	}
	return topic, producer.Load(ctx, topic, count, records, record)
}

// loadWithLibrdkafka is for topics whose compression ratio matters. The usual producer's is far lower on repetitive messages.
func (b *bench) loadWithLibrdkafka(ctx context.Context, in *input, topic string, records int, record func(int) *kgo.Record) error {
	producer, err := ck.NewProducer(&ck.ConfigMap{
		"bootstrap.servers": b.broker, "compression.type": in.librdkafka, "queue.buffering.max.messages": records,
		"queue.buffering.max.kbytes": math.MaxInt32, "go.delivery.report.fields": "none",
	})
	if err != nil {
		return err
	}
	defer producer.Close()
	// Runs of records go to one partition, as from a sticky partitioner, so that batches are full.
	const run = 1000
	reports := make(chan ck.Event, records)
	for seq := range records {
		at := ck.TopicPartition{Topic: &topic, Partition: int32(seq/run) % in.partitionCount()}
		if err := cmp.Or(ctx.Err(), producer.Produce(&ck.Message{TopicPartition: at, Value: record(seq).Value}, reports)); err != nil {
			return err
		}
	}
	for range records {
		if report, ok := (<-reports).(*ck.Message); ok && report.TopicPartition.Error != nil {
			return report.TopicPartition.Error
		}
	}
	return nil
}

// batched returns how many records hold a number of messages, and makes them.
func (in *input) batched(messages int) (int, func(int) *kgo.Record) {
	if in.batch == nil {
		return messages, in.record
	}
	return (messages + in.batchSize - 1) / in.batchSize, func(n int) *kgo.Record {
		var values [][]byte
		for seq := n * in.batchSize; seq < min((n+1)*in.batchSize, messages); seq++ {
			values = append(values, in.record(seq).Value)
		}
		return kgo.SliceRecord(in.batch(values))
	}
}

func (b *bench) deleteTopic(ctx context.Context, topic string) error {
	_, err := b.kafka.Admin.DeleteTopic(context.WithoutCancel(ctx), topic)
	return err
}

// pooled repeats 8 MB of values of about size bytes, since making each would take longer than
// shipping it. That is more than a cache or a compressed batch holds.
func pooled(size int, value func(seq int) []byte) func(seq int) []byte {
	pool := sync.OnceValue(func() [][]byte {
		// The length has no factor in common with a partition count, so each partition gets every value.
		values := make([][]byte, 8_000_000/size/30*30+7)
		for i := range values {
			values[i] = value(typicalSeq + i)
		}
		return values
	})
	return func(seq int) []byte { return pool()[seq%len(pool())] }
}

// jsonRecords makes records of about size bytes from events of package sample.
func jsonRecords(event func(seed uint64, seq, size int) []byte, size int) func(int) *kgo.Record {
	events := pooled(size, func(seq int) []byte { return event(seed, seq, size) })
	return func(seq int) *kgo.Record {
		// An event begins with its number.
		text := events(seq)
		value := append(make([]byte, 0, len(text)+4), text[:bytes.IndexAny(text, "123456789")]...)
		return kgo.SliceRecord(append(strconv.AppendInt(value, int64(seq), 10), text[bytes.IndexByte(text, ','):]...))
	}
}

func auditEvents(size int) func(int) *kgo.Record { return jsonRecords(sample.Event, size) }
