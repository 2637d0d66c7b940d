package kafkaread

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

func TestCompressedKnowsEachCodec(t *testing.T) {
	t.Parallel()
	codecs := []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}
	topic := stacktest.NewTopic(t, stacktest.Kafka(t), int32(len(codecs)))
	props := broker.Properties{"bootstrap.servers": []byte(strconv.Quote(topic.Broker)), "message.max.bytes": []byte("8000000"), "log_level": []byte("3")}
	first := func(partition int) offsets.Range {
		return offsets.Range{ID: offsets.ID{Topic: topic.Name, Partition: int32(partition)}, To: 1}
	}
	for partition, codec := range codecs {
		producer, err := client.NewKafka(topic.Broker, kgo.ProducerBatchCompression(codec))
		must(t, err)
		t.Cleanup(producer.Close)
		record := &kgo.Record{Topic: topic.Name, Partition: int32(partition), Value: bytes.Repeat([]byte("a"), 2*smallFetchBytes)}
		must(t, producer.ProduceSync(t.Context(), record).FirstErr())

		ranges := []offsets.Range{first(0), first(partition)}
		compressed, err := Compressed(t.Context(), props, ranges)
		for tries := 1; errors.Is(err, context.DeadlineExceeded) && tries < 10; tries++ { // a busy machine
			compressed, err = Compressed(t.Context(), props, ranges)
		}
		if want := partition > 0; compressed != want || err != nil {
			t.Errorf("codec %d: compressed is %t (%v), want %t", partition, compressed, err, want)
		}
	}
}

func TestTheUsersFetchSizeStands(t *testing.T) {
	for text, want := range map[string]int{"4000000": 4_000_000, "20000": 20_000, "null": smallFetchBytes} {
		props := fitFetches(t.Context(), broker.Properties{"Fetch.Max.Bytes": []byte(text)}, nil)
		if got := props.Number(fetchSizeProperty, 0); got != want {
			t.Errorf("with %s, a fetch has %d bytes, want %d", text, got, want)
		}
	}
}
