package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

const (
	idsFromKeys    = `"documentId":"key"`
	keyedDeletes   = idsFromKeys + `,"tombstones":"delete"`
	upsertsByKey   = idsFromKeys + `,"action":"upsert"`
	tombstoneValue = ""
)

// keyedRecord returns a record for partition 0.
func keyedRecord(key, value string) *kgo.Record {
	if value == tombstoneValue {
		return &kgo.Record{Key: []byte(key)}
	}
	return kgo.KeyStringRecord(key, value)
}

// wantSources checks every id and source of an index.
func wantSources(t *testing.T, index *stacktest.Index, want map[string]string) {
	t.Helper()
	got := make(map[string]string)
	for id, source := range index.Documents() {
		got[id] = source.Raw
	}
	if !maps.Equal(got, want) {
		t.Errorf("%s holds\n%.2000s, want\n%.2000s", index.Name, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// wantSuccess runs a command that must exit with 0.
func wantSuccess(t *testing.T, config string, args ...string) {
	t.Helper()
	if stdout, stderr, code := stacktest.Output(t, config, args...); code != 0 {
		t.Errorf("%v: exit code %d\n%s%s", args, code, stdout, stderr)
	}
}

func TestEnginesGiveEachKeyItsOwnDocument(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		s.sink = idsFromKeys
		long := strings.Repeat("k", 600)
		keys := []string{"a", long, long + "x", "", "", "\x00\xff\x01", "\x00\xfe\x01", "q\"}\n{", strings.Repeat("é", 300), `{"x":1,"y":2}`, "b"}
		for i, key := range keys {
			s.topic.Produce(keyedRecord(key, fmt.Sprintf(`{"n":%d}`, i)))
		}
		s.drain()
		s.wantCounts(len(keys), 0)
		if documents := s.index.Documents(); documents["a"].Raw != `{"n":0}` || documents["b"].Raw != `{"n":10}` {
			t.Errorf("the documents are %v", documents)
		}
	})
}

func TestIDsComeFromFields(t *testing.T) {
	t.Parallel()
	for field, c := range map[string]struct{ filters, value, id, source string }{
		"ref": {``, `{"ref":"r-7"}`, "r-7", `{"ref":"r-7"}`},
		"_id": {``, `{"_id":"m1","n":1}`, "m1", `{"n":1}`},
		"big": {
			`{"type":"append","field":"next","value":"{{ $.big + 2 }}"},{"type":"convert","field":"big","to":"long"}`,
			`{"big":9007199254740993}`, "9007199254740993", `{"big":9007199254740993,"next":9007199254740995}`,
		},
	} {
		t.Run(field, func(t *testing.T) {
			s := newScene(t, 1)
			s.transform, s.sink = `"filters":[`+c.filters+`]`, `"documentId":"{{ $.`+field+` }}"`
			s.topic.ProduceValues(c.value, `{"no":"id"}`)
			s.drain()
			s.wantCounts(1, 1)
			wantSources(t, s.index, map[string]string{c.id: c.source})
		})
	}
}

func TestAKeyTakesItsNewValueFromARecreatedTopic(t *testing.T) {
	s := newScene(t, 1)
	s.sink = idsFromKeys
	for range 6 {
		s.topic.Produce(keyedRecord("a", `{"v":"old"}`))
	}
	s.drain()
	s.topic.Delete()
	s.topic = stacktest.CreateTopic(t, s.topic.Broker, s.topic.Name, 1, nil)
	s.topic.Produce(keyedRecord("a", `{"v":"new"}`))
	s.run()
	stacktest.Eventually(t, func() error {
		if got := s.index.Documents()["a"].Raw; got != `{"v":"new"}` {
			return fmt.Errorf("a holds %s", got)
		}
		return nil
	})
}

func TestAnUpsertWaitsForTheDelayedOneBeforeIt(t *testing.T) {
	s := newScene(t, 1)
	s.sink = upsertsByKey
	release := make(chan struct{})
	s.proxy.SetRule(faultproxy.First(1, faultproxy.Always(faultproxy.Fault{Hold: release})))
	s.topic.Produce(keyedRecord("a", `{"v":1}`))
	s.run()
	s.waitBulks(1)
	s.topic.Produce(keyedRecord("a", `{"v":2}`), keyedRecord("b", `{"v":3}`))
	s.index.WaitCount(1) // b, which need not wait
	close(release)
	s.topic.WaitCommitted(s.group)
	wantSources(t, s.index, map[string]string{"a": `{"v":2}`, "b": `{"v":3}`})
}

func TestUpsertsFromTwoTopicsOutliveAConflict(t *testing.T) {
	s := newScene(t, 1)
	s.sink = upsertsByKey
	second := stacktest.NewTopic(t, s.topic.Broker, 1)
	conflict := faultproxy.Refusal{Status: http.StatusConflict, Type: "version_conflict_engine_exception", Reason: "[a]: version conflict"}
	s.proxy.SetRule(faultproxy.First(1, faultproxy.Always(faultproxy.Fault{RefuseItems: map[int]faultproxy.Refusal{0: conflict}})))
	s.topic.Produce(keyedRecord("a", `{"name":"Ann"}`))
	second.Produce(keyedRecord(`"a"`, `{"city":"York"}`))
	stacktest.Run(t, strings.Replace(s.config(), `"topics": [`, fmt.Sprintf(`"topics": [%q,`, second.Name), 1))
	s.topic.WaitCommitted(s.group)
	second.WaitCommitted(s.group)
	if got := onlyDocument(t, s.index); got.Get("name").Str != "Ann" || got.Get("city").Str != "York" {
		t.Errorf("the document is %s", got.Raw)
	}
}

// troubles refuses some of the first requests' items, delays others, and takes no large request.
func troubles(refused *atomic.Int64) faultproxy.Rule {
	return func(bulk faultproxy.Bulk) faultproxy.Fault {
		fault, random := faultproxy.LimitSize(1500)(bulk), rand.New(rand.NewPCG(7, uint64(bulk.Number)))
		if fault.Refuse != nil || bulk.Number > 25 {
			return fault
		}
		fault.Delay, fault.RefuseItems = time.Duration(random.IntN(30))*time.Millisecond, make(map[int]faultproxy.Refusal)
		for i := range bulk.Items {
			if random.IntN(15) == 0 {
				fault.RefuseItems[i] = faultproxy.Overloaded()
				refused.Add(1)
			}
		}
		return fault
	}
}

func TestWritesToAnIDKeepTheirOrderThroughTrouble(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]struct {
		sink string
		// misfits sends values that the mapping refuses. adds is set where a document sums its messages.
		misfits, adds bool
	}{
		"index with rescues": {sink: keyedDeletes, misfits: true},
		"versions":           {sink: keyedDeletes + `,"version":"offset"`, misfits: true},
		"upsert":             {sink: keyedDeletes + `,"action":"upsert"`},
		"script":             {sink: keyedDeletes + `,"action":"upsert","script":"ctx._source.n = (ctx._source.n * 31 + params.doc.n) % 1000003"`, adds: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSceneOn(t, fullEngine(t), 3)
			s.sink = fmt.Sprintf(`%s,"indexMappings":{%q:{"properties":{"count":{"type":"long"}}}}`, mode.sink, s.index.Name)
			var refused atomic.Int64
			s.proxy.SetRule(troubles(&refused))

			random, want := rand.New(rand.NewPCG(1, 2)), make(map[string]int64)
			var records []*kgo.Record
			for n := range int64(400) {
				number := random.Int32N(40)
				key, value := fmt.Sprint("k", number), fmt.Sprintf(`{"n":%d,"count":1}`, n)
				earlier, exists := want[key]
				switch want[key] = n; {
				case random.IntN(8) == 0:
					value = tombstoneValue
					delete(want, key)
				case mode.misfits && random.IntN(4) == 0:
					value = fmt.Sprintf(`{"n":%d,"count":"many"}`, n)
				case mode.adds && exists:
					want[key] = (earlier*31 + n) % 1000003
				}
				record := keyedRecord(key, value)
				record.Partition, records = number%3, append(records, record)
			}
			s.topic.Produce(records...)
			log := s.drain()

			s.wantCounts(len(want), 0)
			for id, source := range s.index.Documents() {
				if source.Get("n").Int() != want[id] {
					t.Errorf("%s holds %s, want n = %d", id, source.Raw, want[id])
				}
			}
			wantSuccess(t, s.config(), "verify")
			split := slices.ContainsFunc(s.proxy.Seen(), func(e faultproxy.Exchange) bool { return e.Fault.Refuse != nil })
			if rescues := strings.Contains(log, "rescued a document"); !split || refused.Load() == 0 || rescues != mode.misfits {
				t.Errorf("the trouble did not happen: split %v, %d items refused, rescues %v", split, refused.Load(), rescues)
			}
		})
	}
}

func TestEnginesKeepTheHighestVersion(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		s.sink = keyedDeletes + `,"version":"{{ $.rev }}"`
		s.topic.Produce(keyedRecord("a", `{"rev":7}`), keyedRecord("a", `{"rev":6}`), keyedRecord("b", `{"rev":1}`),
			keyedRecord("b", tombstoneValue), keyedRecord("c", `{"rev":"new"}`))
		s.drain()
		s.wantCounts(1, 1)
		wantSources(t, s.index, map[string]string{"a": `{"rev":7}`})
	})
}

func TestCreateKeepsTheFirstAndUpdateNeedsADocument(t *testing.T) {
	s := newScene(t, 1)
	s.sink = idsFromKeys + `,"action":"create"`
	s.topic.Produce(keyedRecord("a", `{"v":1}`), keyedRecord("a", `{"v":2}`))
	s.drain()
	s.sink = idsFromKeys + `,"action":"update"`
	s.topic.Produce(keyedRecord("a", `{"w":3}`), keyedRecord("b", `{"w":4}`))
	s.drain()
	s.wantCounts(1, 1)
	wantSources(t, s.index, map[string]string{"a": `{"v":1,"w":3}`})
}

func TestEnginesDeleteOnATombstoneThatNoFilterSees(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		urgent := stacktest.NewIndex(t, engine)
		s.transform = fmt.Sprintf(`"filters":[{"type":"grok","pattern":"%%{INT:level:int}"}],%q:{"if":"$.level > 2"}`, urgent.Name)
		s.sink = keyedDeletes + `,"routing":"{{ $key }}-shard","indexSettings":{"` + s.index.Name + `":{"number_of_shards":3}}`
		s.topic.Produce(keyedRecord("a", `{"message":"5"}`), keyedRecord("b", `{"message":"3"}`), keyedRecord("a", tombstoneValue), keyedRecord("never", tombstoneValue))
		s.drain()
		s.wantCounts(1, 0)
		wantSources(t, urgent, map[string]string{"b": `{"message":"3","level":3}`})
		if routing := s.index.Search("").Get("hits.hits.0._routing").Str; routing != "b-shard" {
			t.Errorf("the routing is %q", routing)
		}
	})
}

func TestAnEmptyRoutingThatTheIndexRefusesHoldsUpNothing(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"routing":"{{ $.user }}","indexMappings":{"` + s.index.Name + `":{"_routing":{"required":true}}}`
	s.topic.ProduceValues(`{"user":""}`, `{"user":"ann"}`)
	s.drain()
	s.wantCounts(1, 1)
}

func TestAnIndexThatRequiresRoutingIsWaitedForWithoutQuotingAnID(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"documentId":"$.user","indexMappings":{"` + s.index.Name + `":{"_routing":{"required":true}}}`
	s.topic.ProduceValues(`{"user":"ann@example.com"}`)
	bridge := s.run()
	bridge.WaitLog("set sinkConfig.routing")
	if s.wantCounts(0, 0); strings.Contains(bridge.Logs(), "ann@example.com") {
		t.Error("the log quotes a value of the message")
	}
}

func TestDebeziumDeletesARow(t *testing.T) {
	t.Parallel()
	for name, sink := range map[string]string{"by key": keyedDeletes, "by row": `"documentId":"{{ $.id }}"`} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.transform, s.sink = `"filters":[{"type":"debezium"}]`, sink
			s.topic.Produce(
				keyedRecord(`{"id":1}`, `{"before":null,"after":{"id":1,"name":"Ann"},"op":"c"}`),
				keyedRecord(`{"id":2}`, `{"schema":{},"payload":{"before":null,"after":{"id":2,"name":"Bo"},"op":"c"}}`),
				keyedRecord(`{"id":1}`, `{"before":{"id":1},"after":null,"op":"d"}`),
				keyedRecord(`{"id":1}`, tombstoneValue))
			s.drain()
			s.wantCounts(1, 0)
			wantSources(t, s.index, map[string]string{"2": `{"id":2,"name":"Bo"}`})
		})
	}
}
