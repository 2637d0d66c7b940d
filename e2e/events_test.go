package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry/registrytest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
)

// auditTrail is the topic of a scene's logging events.
type auditTrail struct {
	*scene
	events *stacktest.Topic
}

// withEvents turns logging events on, in a topic with the given config.
func (s *scene) withEvents(config map[string]string) auditTrail {
	events := stacktest.CreateTopic(s.t, s.topic.Broker, s.topic.Name+"-events", 1, config)
	s.source = fmt.Sprintf(`%s,"kafkaLoggingEvents":{"sendInformation":true,"topic":%q,"projectId":"p1"}`, shortSession, events.Name)
	return auditTrail{s, events}
}

type loggedRange struct {
	kind, id             string
	partition            int32
	first, last, records int64
}

func (a auditTrail) read() (ranges []loggedRange) {
	a.t.Helper()
	for _, record := range a.events.Records() {
		event := gjson.ParseBytes(record.Value)
		payload := gjson.Parse(event.Get("PAYLOAD").Str)
		r := loggedRange{kind: event.Get("EVENT_TYPE").Str, id: event.Get("EVENT_SEQUENCE_ID").Str, records: payload.Get("lineNumber").Int()}
		if _, err := fmt.Sscanf(payload.Get("filename").Str, a.topic.Name+"_%d_from_%d_to_%d_"+a.group, &r.partition, &r.first, &r.last); err != nil {
			a.t.Fatalf("%s: %v", record.Value, err)
		}
		ranges = append(ranges, r)
	}
	return ranges
}

func (a auditTrail) ofKind(kind string) []loggedRange {
	return slices.DeleteFunc(a.read(), func(r loggedRange) bool { return r.kind != kind })
}

func (a auditTrail) await(kind string) {
	a.t.Helper()
	stacktest.Eventually(a.t, func() error {
		if len(a.ofKind(kind)) == 0 {
			return fmt.Errorf("no %s event", kind)
		}
		return nil
	})
}

// wantNoGap checks that the stored ranges cover each partition up to its commit, and returns the records that they count.
func (a auditTrail) wantNoGap() (records int64) {
	a.t.Helper()
	committed, covered, ranges := a.topic.Committed(a.group), map[int32]int64{}, a.ofKind("pushFile")
	slices.SortFunc(ranges, func(x, y loggedRange) int { return cmp.Compare(x.first, y.first) })
	for _, r := range ranges {
		if r.first <= covered[r.partition] {
			covered[r.partition] = max(covered[r.partition], r.last+1)
		}
		records += r.records
	}
	for partition, offset := range committed {
		if covered[partition] < offset {
			a.t.Fatalf("partition %d is committed up to %d, and covered up to %d: %v", partition, offset, covered[partition], ranges)
		}
	}
	return records
}

func TestEventsCoverEveryOffsetThroughAKillAndRebalances(t *testing.T) {
	s := newScene(t, 3)
	trail := s.withEvents(nil)
	s.sink = `"bulk":{"maxBytes":4000,"concurrency":1,"bufferBytes":65536}`
	s.proxy.SetRule(faultproxy.Always(faultproxy.Fault{Delay: 50 * time.Millisecond}))
	const count = 3000
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Partition: int32(i % 3), Value: fmt.Appendf(nil, `{"n":%d}`, i)}
	}
	s.topic.Produce(records...)
	killed := s.run()
	trail.await("pushFile")
	killed.Kill()
	if trail.wantNoGap() >= count {
		t.Fatal("the bridge had finished before the kill")
	}

	leaving := s.run()
	leaving.WaitLog("reading partitions")
	s.run().WaitLog("reading partitions")
	leaving.Terminate()
	s.proxy.SetRule(nil)
	s.topic.WaitCommitted(s.group)
	if counted := trail.wantNoGap(); counted < count {
		t.Errorf("the events count %d of %d records", counted, count)
	}
	s.wantCounts(count, 0)
}

func TestEventsCoverTransactionMarkersAndCountOnlyRecords(t *testing.T) {
	s := newScene(t, 1)
	trail := s.withEvents(nil)
	producer := stacktest.Client(t, s.topic.Broker, kgo.TransactionalID(s.group))
	for _, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		if err := cmp.Or(producer.BeginTransaction(), producer.ProduceSync(t.Context(), &kgo.Record{Topic: s.topic.Name, Value: []byte("{}")}).FirstErr(),
			producer.EndTransaction(t.Context(), end)); err != nil {
			t.Fatal(err)
		}
	}
	s.run()
	s.waitOffset(6)
	if counted := trail.wantNoGap(); counted != 1 {
		t.Errorf("the events count %d records, want 1", counted)
	}
}

func TestAFailureAndItsSuccessShareAnIDAcrossARestart(t *testing.T) {
	s := newScene(t, 1)
	trail := s.withEvents(nil)
	s.sink = `"bulk":{"drainTimeout":"200ms"}`
	s.proxy.SetRule(faultproxy.Always(faultproxy.Fault{Refuse: &faultproxy.Reply{Status: http.StatusServiceUnavailable}}))
	s.topic.ProduceValues(numbered(0, 5)...)
	bridge := s.run()
	trail.await("issuePushFile")
	s.topic.ProduceValues(numbered(5, 5)...)
	s.waitBulks(len(s.proxy.Seen()) + 3)
	bridge.Terminate()
	s.proxy.SetRule(nil)
	s.drain()

	got := trail.read()
	want := []loggedRange{{"issuePushFile", got[0].id, 0, 0, 4, 0}, {"pushFile", got[0].id, 0, 0, 4, 5}, {"pushFile", got[len(got)-1].id, 0, 5, 9, 5}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAHaltIsReportedBeforeTheBridgeStops(t *testing.T) {
	s := newScene(t, 1)
	trail := s.withEvents(nil)
	s.sink = `"onReject":"halt"`
	s.topic.ProduceValues(`{"n":0}`, "broken")
	code, got := s.run().Wait(), trail.read()
	if code != 1 || len(got) != 2 || got[0].kind != "pushFile" || got[0].last != 0 || got[1].kind != "issuePushFile" || got[1].first != 1 {
		t.Errorf("exit code %d, events %v", code, got)
	}
	s.waitOffset(1)
}

func TestAnEventThatCannotBePublishedStopsTheBridge(t *testing.T) {
	const publishing = "cannot publish a logging event"
	for name, c := range map[string]struct {
		value, sink, stopsWith string
		rule                   faultproxy.Rule
	}{
		"after a success": {value: "{}", stopsWith: publishing},
		"after a halt":    {value: "broken", sink: `"onReject":"halt"`, stopsWith: "stopped at"},
		"after a refusal": {
			value: "{}", sink: `"bulk":{"drainTimeout":"200ms"}`, stopsWith: "sending",
			rule: faultproxy.Always(faultproxy.Fault{Refuse: &faultproxy.Reply{Status: http.StatusServiceUnavailable}}),
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.withEvents(map[string]string{"max.message.bytes": "100"})
			s.sink = c.sink
			s.proxy.SetRule(c.rule)
			s.topic.ProduceValues(c.value)
			bridge := s.run()
			code := bridge.Wait()
			_, last, _ := strings.Cut(bridge.Logs(), `"msg":"the bridge has failed","error":"`)
			if code != 1 || !strings.HasPrefix(last, c.stopsWith) || strings.Count(bridge.Logs(), publishing) != 1 || s.topic.Committed(s.group)[0] != 0 {
				t.Errorf("exit code %d, offsets %v", code, s.topic.Committed(s.group))
			}
		})
	}
}

func TestABridgeDoesNotReportOnItsOwnEvents(t *testing.T) {
	s := newScene(t, 1)
	trail := s.withEvents(nil)
	s.topic.ProduceValues("{}")
	bridge := stacktest.Run(t, strings.Replace(s.config(), `["`+s.topic.Name, `["^`+s.topic.Name, 1))
	s.index.WaitCount(2)
	trail.events.WaitCommitted(s.group)
	if bridge.Terminate(); len(trail.events.Records()) != 1 {
		t.Errorf("%d events, want 1", len(trail.events.Records()))
	}
}

func TestAuditTrailExample(t *testing.T) {
	s := newScene(t, 1)
	trail, registry := s.withEvents(nil), httptest.NewServer(registrytest.New())
	t.Cleanup(registry.Close)
	audit := stacktest.NewIndex(t, s.index.Engine)
	stacktest.NamedIndex(t, s.index.Engine, elastic.DeadLetterIndex(audit.Name))
	example := func(name string) string {
		text, err := os.ReadFile("../examples/audit-trail/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return strings.NewReplacer("${KAFKA_BROKERS:-localhost:9092}", s.topic.Broker, "${ELASTIC_URL:-http://localhost:9200}", s.proxy.URL,
			`"topics": ["orders"]`, `"topics": ["`+s.topic.Name+`"]`, `"defaultIndex": "orders"`, `"defaultIndex": "`+s.index.Name+`"`,
			"orders-events", trail.events.Name, "orders-bridge", s.group, "audit-trail", audit.Name,
			`// "schemaRegistry": "http://localhost:8081"`, `"schemaRegistry": "`+registry.URL+`"`).Replace(string(text))
	}
	s.proxy.SetRule(faultproxy.First(1, faultproxy.Always(faultproxy.Fault{Refuse: faultproxy.Overloaded().Reply()})))
	s.topic.ProduceValues(numbered(0, 3)...)
	stacktest.Run(t, example("orders.config.json"))
	s.topic.WaitCommitted(s.group)
	if value := trail.events.Records()[0].Value; value[0] != 0 {
		t.Fatalf("the event is not framed Avro: %q", value)
	}
	stacktest.Run(t, example("audit.config.json"))
	audit.WaitCount(2)

	id := audit.Search(`{"query":{"term":{"PAYLOAD.lineNumber":3}}}`).Get("hits.hits.0._source.EVENT_SEQUENCE_ID").Str
	out, logs, _ := stacktest.Output(t, example("audit.config.json"), "trace", id, "--json")
	if lines := strings.Split(strings.TrimSpace(out), "\n"); len(lines) != 2 || !strings.Contains(lines[0], `"issuePushFile"`) || !strings.Contains(lines[1], `"pushFile"`) {
		t.Errorf("trace %s:\n%s%s", id, out, logs)
	}
}
