package stacktest

import (
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestOnlyLoopbackServersAreAccepted(t *testing.T) {
	for text, accepted := range map[string]bool{
		"a=http://127.0.0.1:1,b=http://localhost:2":   true,
		"a=http://[::1]:1":                            true,
		"a=http://127.0.0.1:1,b=http://search.test:2": false,
		"a=http://127.0.0.1:1@search.test:2":          false,
		"a=http://192.0.2.1:1":                        false,
		"http://127.0.0.1:1":                          false,
	} {
		if _, err := parseEngines(text); (err == nil) != accepted {
			t.Errorf("%s: accepted should be %t, got error %v", text, accepted, err)
		}
	}
}

func TestTopicKeepsRecordsAndOffsets(t *testing.T) {
	topic, group := NewTopic(t, Kafka(t), 3), Name(t)
	stamp := time.UnixMilli(1_500_000_000_000)
	topic.Produce(&kgo.Record{Partition: 2, Key: []byte("k"), Timestamp: stamp, Headers: []kgo.RecordHeader{{Key: "h"}}})
	large := strings.Repeat("x", 400<<10)
	topic.ProduceValues(large, large, large, large)

	records := topic.Records()
	if len(records) != 5 {
		t.Fatalf("read %d records, want 5", len(records))
	}
	for _, r := range records {
		if r.Partition == 2 && (string(r.Key) != "k" || r.Value != nil || !r.Timestamp.Equal(stamp) || len(r.Headers) != 1) {
			t.Errorf("read %+v", r)
		}
	}
	if got := topic.Committed(group); len(got) != 0 {
		t.Errorf("a new group has offsets %v", got)
	}
	must(t, topic.Client.Admin.CommitAllOffsets(t.Context(), group, kadm.OffsetsFromRecords(*records[0], *records[1], *records[2], *records[3], *records[4])))
	topic.WaitCommitted(group)
	if got, want := topic.Committed(group), (map[int32]int64{0: 4, 2: 1}); !maps.Equal(got, want) {
		t.Errorf("committed %v, want %v", got, want)
	}

	topic.Delete()
	if offset := CreateTopic(t, topic.Broker, topic.Name, 1, nil).ProduceValues("a")[0].Offset; offset != 0 {
		t.Errorf("a recreated topic starts at %d", offset)
	}
}

func TestBrokerRunsTransactions(t *testing.T) {
	topic := NewTopic(t, Kafka(t), 1)
	producer := Client(t, topic.Broker, kgo.TransactionalID(Name(t)))
	must(t, producer.BeginTransaction())
	must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic.Name}).FirstErr())
	must(t, producer.EndTransaction(t.Context(), kgo.TryAbort))
	Eventually(t, func() error {
		if end := topic.EndOffsets()[0]; end != 2 {
			return fmt.Errorf("the end offset is %d, want a record and a marker", end)
		}
		return nil
	})
}

func TestEnginesReturnEveryDocument(t *testing.T) {
	EachEngine(t, func(t *testing.T, _, url string) {
		index := NewIndex(t, url)
		if index.Count() != 0 || len(index.Documents()) != 0 {
			t.Error("a missing index has documents")
		}
		const moreThanOnePage = 5001
		var bulk strings.Builder
		for i := range moreThanOnePage {
			fmt.Fprintf(&bulk, "{\"index\":{\"_id\":\"%d\"}}\n{\"n\":%d}\n", i, i)
		}
		index.Call(http.MethodPost, "/_bulk", bulk.String())
		index.WaitCount(moreThanOnePage)
		if documents := index.Documents(); len(documents) != moreThanOnePage || documents["7"].Raw != `{"n":7}` {
			t.Errorf("got %d documents, and %s as number 7", len(documents), documents["7"].Raw)
		}
	})
}

func TestProcessReportsLogAndExitCode(t *testing.T) {
	p := Start(t, exec.Command("sh", "-c", `trap 'exit 3' TERM; echo ready >&2; while :; do sleep 1; done`))
	p.WaitLog("ready")
	if code := p.Terminate(); code != 3 {
		t.Errorf("exit code %d, want 3", code)
	}
}
