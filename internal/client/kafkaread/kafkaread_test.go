package kafkaread

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/commitnote"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newReader uses the topic's name for the group too.
func newReader(t *testing.T, address, topic string) *Reader {
	t.Helper()
	reader, err := New(Options{
		Properties: broker.Properties{"bootstrap.servers": []byte(strconv.Quote(address)), "group.id": []byte(strconv.Quote(topic))},
		Reads:      func(name string) bool { return name == topic }, Logger: slog.New(slog.DiscardHandler),
	})
	must(t, err)
	t.Cleanup(reader.Close)
	return reader
}

func offsetsIn(t *testing.T, reader *Reader, ranges ...offsets.Range) (found []int64) {
	t.Helper()
	must(t, reader.Read(t.Context(), ranges, func(record flow.Record) error {
		found = append(found, record.Offset)
		return nil
	}))
	return found
}

func TestRangesAndOffsets(t *testing.T) {
	t.Parallel()
	topic := stacktest.NewTopic(t, stacktest.Kafka(t), 2)
	reader, id, epoch := newReader(t, topic.Broker, topic.Name), offsets.ID{Topic: topic.Name, Partition: 0}, time.Now().Truncate(time.Second)
	records := make([]*kgo.Record, 3*seekGap)
	for i := range records {
		records[i] = &kgo.Record{Value: fmt.Append(nil, i), Timestamp: epoch.Add(time.Duration(i) * time.Millisecond)}
	}
	topic.Produce(records...)
	commit := kadm.Offsets{}
	commit.Add(kadm.Offset{Topic: topic.Name, At: 5, LeaderEpoch: -1})
	_, err := topic.Client.Admin.DeleteRecords(t.Context(), commit)
	must(t, err)
	commit.Add(kadm.Offset{Topic: topic.Name, At: 40, LeaderEpoch: -1, Metadata: commitnote.Note{From: 7}.String()})
	must(t, topic.Client.Admin.CommitAllOffsets(t.Context(), topic.Name, commit))

	partitions, err := reader.Partitions(t.Context())
	must(t, err)
	if p := partitions[0]; len(partitions) != 2 || p.All() != (offsets.Range{ID: id, From: 5, To: 6000}) || p.Lag() != 5960 || p.Note.From != 7 || p.TopicID == "" || partitions[1].Committed != -1 {
		t.Errorf("partitions: %+v", partitions)
	}
	if at, err := reader.OffsetsAt(t.Context(), partitions, epoch.Add(time.Second)); err != nil || at[id] != 1000 || at[partitions[1].ID] != 0 {
		t.Errorf("offsets at a time: %v, %v", at, err)
	}
	got := offsetsIn(t, reader, offsets.Range{ID: id, From: 5998, To: 7000}, offsets.Range{ID: id, From: 0, To: 7}, offsets.Range{ID: id, From: 6, To: 8}, offsets.Range{ID: id, From: 20, To: 21}, offsets.Range{ID: partitions[1].ID, From: 0, To: 9})
	if want := []int64{5, 6, 7, 20, 5998, 5999}; !slices.Equal(got, want) {
		t.Errorf("read %v, want %v", got, want)
	}
	if record, err := reader.Record(t.Context(), transform.Position{Topic: topic.Name, Offset: 77}); err != nil || string(record.Value) != "77" {
		t.Errorf("one record: %q, %v", record.Value, err)
	}
	if _, err := reader.Record(t.Context(), transform.Position{Topic: topic.Name, Offset: 2}); !errors.Is(err, ErrGone) {
		t.Errorf("a deleted record: %v", err)
	}
	if members, err := reader.Members(t.Context()); err != nil || len(members) != 0 || topic.Committed(topic.Name)[0] != 40 {
		t.Errorf("the group has members %v (%v) and offsets %v", members, err, topic.Committed(topic.Name))
	}
}

func TestReadEndsAtTransactionMarkers(t *testing.T) {
	t.Parallel()
	topic := stacktest.NewTopic(t, stacktest.Kafka(t), 1)
	producer := stacktest.Client(t, topic.Broker, kgo.TransactionalID(topic.Name))
	for _, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort} {
		must(t, producer.BeginTransaction())
		must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic.Name, Value: []byte("{}")}).FirstErr())
		must(t, producer.EndTransaction(t.Context(), end))
	}
	reader := newReader(t, topic.Broker, topic.Name)
	stacktest.Eventually(t, func() error {
		if got := offsetsIn(t, reader, offsets.Range{ID: offsets.ID{Topic: topic.Name, Partition: 0}, From: 0, To: 4}); !slices.Equal(got, []int64{0}) {
			return fmt.Errorf("read %v, want the one committed record", got)
		}
		return nil
	})
}

func TestUnreachableKafkaIsNamed(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	address := listener.Addr().String()
	if _, err := newReader(t, address, "orders").Partitions(t.Context()); err == nil || !strings.Contains(err.Error(), address) {
		t.Errorf("got %v, want an error that names %s", err, address)
	}
}
