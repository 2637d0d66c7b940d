package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

const deletedUnread = "records were deleted from Kafka before they were read"

// deleteBefore removes the start of partition 0, as retention would.
func (s *scene) deleteBefore(offset int64) {
	s.t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(s.topic.Name, 0, offset, -1)
	deleted, err := s.topic.Client.Admin.DeleteRecords(s.t.Context(), offsets)
	if err != nil || deleted.Error() != nil {
		s.t.Fatal(err, deleted.Error())
	}
}

// beginTransaction writes values to partition 0, and leaves their transaction open until end is called.
func beginTransaction(t *testing.T, topic *stacktest.Topic, values []string) (end func(kgo.TransactionEndTry)) {
	t.Helper()
	producer := stacktest.Client(t, topic.Broker, kgo.TransactionalID(stacktest.Name(t)), kgo.TransactionTimeout(stacktest.Patience))
	if err := producer.BeginTransaction(); err != nil {
		t.Fatal(err)
	}
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic.Name, Value: []byte(value)})
	}
	if err := producer.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
		t.Fatal(err)
	}
	return func(outcome kgo.TransactionEndTry) {
		t.Helper()
		if err := producer.EndTransaction(t.Context(), outcome); err != nil {
			t.Fatal(err)
		}
	}
}

func TestANewGroupStartsWhereTheLogStarts(t *testing.T) {
	s := newScene(t, 1)
	values := deal(s.topic, 1, numbered(0, 100))
	s.deleteBefore(60)
	if logs := s.drain(); strings.Contains(logs, deletedUnread) {
		t.Error("what was deleted before the group existed is reported as missed")
	}
	s.wantBodies(values[60:])
}

func TestOnlyCommittedTransactionsAreIndexedAndLagReachesZero(t *testing.T) {
	s := newScene(t, 1)
	beginTransaction(t, s.topic, numbered(1000, 10))(kgo.TryAbort)
	bridge := s.run()
	s.waitOffset(11) // no record has been delivered yet

	beginTransaction(t, s.topic, numbered(0, 10))(kgo.TryCommit)
	s.waitOffset(22)

	end := beginTransaction(t, s.topic, numbered(2000, 10))
	deal(s.topic, 1, numbered(10, 10)) // behind the open transaction
	wantCleanStop(t, bridge)
	s.waitOffset(22)
	end(kgo.TryAbort)
	restarted := s.run()
	s.waitOffset(43)
	wantCleanStop(t, restarted)
	s.wantBodies(numbered(0, 20))
	if strings.Contains(bridge.Logs()+restarted.Logs(), deletedUnread) {
		t.Error("the gaps of transactions are reported as deleted records")
	}
}

func TestLongRunsWithoutADocumentAreCommitted(t *testing.T) {
	s := newScene(t, 1)
	s.transform = `"filters":[{"type":"drop","if":"$.n > 0"}]`
	s.sink = `"bulk":{"bufferBytes":1048576}`
	tombstones := make([]*kgo.Record, 20_000)
	for i := range tombstones {
		tombstones[i] = &kgo.Record{Key: []byte("gone")}
	}
	s.topic.Produce(tombstones...)
	values := deal(s.topic, 1, numbered(0, 20_000))
	s.drain()
	s.wantBodies(values[:1])
	s.wantCounts(1, 0)
}

func TestRecordsDeletedBeforeTheyWereReadAreReported(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		read, firstKept int
		source          string
	}{
		"some remain":             {read: 10, firstKept: 25},
		"none remains":            {read: 10, firstKept: 40},
		"the partition was empty": {read: 0, firstKept: 25},
		"latest jumps no further": {read: 10, firstKept: 25, source: `"auto.offset.reset":"latest"`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			values := numbered(0, 40)
			deal(s.topic, 1, values[:c.read])
			bridge := s.run()
			bridge.WaitLog("reading partitions")
			s.topic.WaitCommitted(s.group)
			wantCleanStop(t, bridge)

			deal(s.topic, 1, values[c.read:])
			s.deleteBefore(int64(c.firstKept))
			s.source = c.source
			reports := logged(s.drain(), deletedUnread)
			want := fmt.Sprintf(`["%s/0",%d,%d]`, s.topic.Name, c.read, c.firstKept-1)
			if len(reports) != 1 || reports[0].Get("[partition,first,last]").Raw != want {
				t.Errorf("reported %v, want one report of %s", reports, want)
			}
			s.wantBodies(values[:c.read], values[c.firstKept:])
		})
	}
}

func TestRecordsDeletedDuringAnOutageAreReported(t *testing.T) {
	s := newScene(t, 1)
	// The fetches are small, so that the bridge holds only the start of the topic when the rest is deleted.
	s.source, s.sink = `"queued.min.messages":100,"max.partition.fetch.bytes":1000`, `"bulk":{"bufferBytes":1048576}`
	release := s.holdBulks()
	var values []string
	for range 20 {
		values = append(values, deal(s.topic, 1, numbered(len(values), 500))...)
	}
	bridge := s.run()
	s.waitBulks(1)
	const firstKept = 9500
	s.deleteBefore(firstKept)
	release()
	s.topic.WaitCommitted(s.group)
	wantCleanStop(t, bridge)
	reports := logged(bridge.Logs(), deletedUnread)
	if len(reports) != 1 || reports[0].Get("last").Int() != firstKept-1 {
		t.Fatalf("reported %v, want one range that ends at %d", reports, firstKept-1)
	}
	s.wantBodies(values[:reports[0].Get("first").Int()], values[firstKept:])
}

// growTopic adds a partition, and deals values to all of them.
func (s *scene) growTopic(partitions int32, values []string) []string {
	s.t.Helper()
	if _, err := s.topic.Client.Admin.UpdatePartitions(s.t.Context(), int(partitions), s.topic.Name); err != nil {
		s.t.Fatal(err)
	}
	stacktest.Eventually(s.t, func() error {
		ends, err := s.topic.Client.Admin.ListEndOffsets(s.t.Context(), s.topic.Name)
		if err != nil || ends.Error() != nil || len(ends[s.topic.Name]) < int(partitions) {
			return fmt.Errorf("the new partition has no leader: %v", ends)
		}
		return nil
	})
	return deal(withNewClient(s.t, s.topic), partitions, values)
}

func TestLatestSkipsOnlyWhatWasThereBeforeTheGroup(t *testing.T) {
	s := newScene(t, 1)
	s.source = quickClassic + `,"auto.offset.reset":"latest"`
	deal(s.topic, 1, numbered(1000, 10))
	s.drain()
	whileStopped := s.growTopic(2, numbered(0, 10))
	bridge := s.run()
	s.topic.WaitCommitted(s.group)
	s.wantBodies(whileStopped)

	bridge.Pause() // so that the new partition has records by the time it is found
	whileRunning := s.growTopic(3, numbered(10, 10))
	bridge.Resume()
	s.topic.WaitCommitted(s.group)
	s.wantBodies(whileStopped, whileRunning)
}
