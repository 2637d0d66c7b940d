package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// tally runs a command with --json, and checks its exit code and its counts. Those not named in want must be 0.
func (s *scene) tally(code int, want string, args ...string) gjson.Result {
	s.t.Helper()
	stdout, stderr, exit := stacktest.Output(s.t, s.config(), append(args, "--json")...)
	report := gjson.Parse(stdout)
	var counts []string
	for name, value := range report.ForEach {
		if value.Type == gjson.Number && value.Int() != 0 && name.Str != "records" && name.Str != "selected" {
			counts = append(counts, name.Str+"="+value.Raw)
		}
	}
	if got := strings.Join(counts, " "); got != want || exit != code {
		s.t.Fatalf("%v: %q with exit code %d, want %q with %d\n%s%s", args, got, exit, want, code, stdout, stderr)
	}
	return report
}

// produceKeyed writes "key value" pairs to partition 0. A key alone is a tombstone.
func (s *scene) produceKeyed(pairs ...string) {
	s.t.Helper()
	var records []*kgo.Record
	for _, pair := range pairs {
		key, value, found := strings.Cut(pair, " ")
		record := &kgo.Record{Key: []byte(key)}
		if found {
			record.Value = []byte(value)
		}
		records = append(records, record)
	}
	s.topic.Produce(records...)
}

// wantSources compares the default index with "id source" pairs.
func (s *scene) wantSources(pairs ...string) {
	s.t.Helper()
	documents := s.index.Documents()
	for _, pair := range pairs {
		id, want, _ := strings.Cut(pair, " ")
		sorted := func(source gjson.Result) string { return source.Get(`@pretty:{"sortKeys":true}|@ugly`).Raw }
		if len(documents) != len(pairs) || sorted(documents[id]) != sorted(gjson.Parse(want)) {
			s.t.Fatalf("the index holds %v, want %q", documents, pairs)
		}
	}
}

// lose deletes the documents that a query string finds.
func lose(index *stacktest.Index, query string) {
	for _, hit := range index.Search(fmt.Sprintf(`{"size":5000,"query":{"query_string":{"query":%q}}}`, query)).Get("hits.hits").Array() {
		path := "/" + hit.Get("_index").Str + "/_doc/" + url.PathEscape(hit.Get("_id").Str)
		if routing := hit.Get("_routing"); routing.Exists() {
			path += "?routing=" + routing.Str
		}
		root := *index
		root.Name = ""
		root.Call(http.MethodDelete, path[1:], "")
	}
}

func (s *scene) expireBefore(offset int64) {
	s.t.Helper()
	offsets := kadm.Offsets{}
	offsets.Add(kadm.Offset{Topic: s.topic.Name, At: offset})
	if deleted, err := s.topic.Client.Admin.DeleteRecords(s.t.Context(), offsets); err != nil || deleted.Error() != nil {
		s.t.Fatal(err, deleted)
	}
}

func (s *scene) recreateTopic() {
	s.topic.Delete()
	s.topic = stacktest.CreateTopic(s.t, s.topic.Broker, s.topic.Name, 1, nil)
}

func TestEnginesVerifyFindsAndRepairsALoss(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 2)
		s.transform = `"filters":[{"type":"drop","if":"$.noise == true"}]`
		s.topic.ProduceValues(numbered(0, 2500)...)
		s.topic.Produce(&kgo.Record{Partition: 1, Value: []byte("not JSON")}, &kgo.Record{Partition: 1}, &kgo.Record{Partition: 1, Value: []byte(`{"noise":true}`)})
		s.topic.ProduceValues(`{"mixed":[1,{"a":1}]}`)
		s.drain()
		s.topic.ProduceValues(`{"late":true}`)
		const others = "rescued=1 deadLettered=1 dropped=2"
		s.tally(0, "indexed=2500 "+others+" uncommittedOffsets=1", "verify")

		lose(s.index, "n:[995 TO 1004] OR n:7")
		report := s.tally(1, "indexed=2489 "+others+" missing=11 uncommittedOffsets=1", "verify")
		if got := report.Get("missingRanges.#.[first,last]").Raw; got != "[[7,7],[995,1004]]" {
			t.Errorf("missing ranges: %s", got)
		}
		span := s.topic.Name + "/0@995-1004"
		if stdout, _, _ := stacktest.Output(t, s.config(), "verify"); !strings.Contains(stdout, span) {
			t.Errorf("no %s in:\n%s", span, stdout)
		}
		s.tally(2, "", "verify", "--repair")
		s.tally(2, "", "verify", "--topic", "another")
		s.tally(0, "indexed=10 repaired=10", "verify", "--repair", "--range", span)
		s.wantCounts(2500, 1)
		if committed := s.topic.Committed(s.group)[0]; committed != 2501 {
			t.Errorf("the group's offset moved to %d", committed)
		}
	})
}

func TestVerifyRepairsOnlyTheDocumentsThatAreMissing(t *testing.T) {
	s := newScene(t, 1)
	history := stacktest.NamedIndex(t, s.index.Engine, s.index.Name+"-2026-03-01")
	s.transform = fmt.Sprintf(`"filters":[{"type":"explode","source":"n"}],"%s-{{ date($timestamp, 'yyyy-MM-dd') }}":{"if":"$.n > 1","documentId":"engine"}`, s.index.Name)
	s.sink = `"routing":"r{{ $.n }}","indexSettings":{"` + s.index.Name + `":{"number_of_shards":3}}`
	day := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	s.topic.Delete()
	s.topic = stacktest.CreateTopic(t, s.topic.Broker, s.topic.Name, 1, map[string]string{"retention.ms": "-1"})
	s.topic.Produce(&kgo.Record{Value: []byte(`{"n":[0,1]}`), Timestamp: day}, &kgo.Record{Value: []byte(`{"n":[2,3]}`), Timestamp: day.Add(time.Hour)})
	s.drain()
	s.tally(0, "indexed=1 unverifiable=1", "verify")
	lose(s.index, "n:1 OR n:3")
	s.tally(1, "missing=1", "verify", "--until", "2026-03-01T12:30:00Z")

	// A filter that hides values changes the form of position ids.
	s.transform = strings.Replace(s.transform, `[{`, `[{"type":"exclude","fields":["secret"]},{`, 1)
	s.tally(0, "indexed=1 unverifiable=1 repaired=2", "verify", "--repair", "--since", "2026-03-01")
	if s.wantCounts(4, 0); history.Count() != 2 {
		t.Errorf("%d documents with the engine's ids, want 2", history.Count())
	}
}

func TestVerifyWithIDsOfTheUsersOwn(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"documentId":"key","tombstones":"delete"`
	s.produceKeyed(`a {"v":1}`, `b {"v":1}`, `c {"v":1}`, `a {"v":2}`, `b`, `d {"v":1.50,"w":"\u00e9"}`)
	s.drain()
	s.tally(0, "indexed=4 superseded=2", "verify")

	s.index.Call(http.MethodPut, "/_doc/a", `{"v":1}`) // the update is lost
	s.index.Call(http.MethodPut, "/_doc/b", `{"v":1}`) // and so is the delete
	s.index.Call(http.MethodPut, "/_doc/d", `{"w":"é", "v":1.5}`)
	lose(s.index, "_id:c")
	s.tally(1, "indexed=3 missing=3", "verify")
	s.tally(0, "indexed=4 superseded=2 repaired=3", "verify", "--repair", "--since", "1h")
	s.wantSources(`a {"v":2}`, `c {"v":1}`, `d {"v":1.5,"w":"é"}`)
	s.tally(0, "superseded=2", "verify", "--repair", "--range", s.topic.Name+"/0@0-1")
}

func TestVerifyRebuildsMergesInOrder(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"documentId":"key","action":"upsert"`
	s.produceKeyed(`a {"x":1}`, `a {"x":2,"o":{"y":1,"z":1}}`, `a {"o":{"y":2}}`)
	s.drain()
	s.tally(0, "indexed=1 superseded=2", "verify")
	lose(s.index, "_id:a")
	s.tally(1, "superseded=1 missing=2", "verify")
	s.tally(0, "superseded=1 repaired=1", "verify", "--repair", "--range", s.topic.Name+"/0@1")
	s.wantSources(`a {"x":2,"o":{"y":2,"z":1}}`)
}

func TestVerifyRunsLostScriptsOnce(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"documentId":"key","action":"upsert","script":"ctx._source.n += params.doc.n"`
	s.produceKeyed(`a {"n":1}`, `a {"n":2}`, `a {"n":4}`, `b {"n":1}`)
	s.drain()
	s.tally(0, "unverifiable=4", "verify")
	lose(s.index, "_id:a")
	s.tally(0, "unverifiable=2 repaired=2", "verify", "--repair", "--range", s.topic.Name+"/0@0-1")
	s.wantSources(`a {"n":7}`, `b {"n":1}`)
}

func TestVerifyFollowsAnIDAcrossPartitionsAndVersions(t *testing.T) {
	s := newScene(t, 2)
	s.sink = `"documentId":"{{ $.id }}"`
	s.topic.ProduceValues(`{"id":"a","v":1}`, `{"id":"b","v":1}`)
	s.drain()
	// The second is stamped earlier than the one that it overwrites.
	s.topic.Produce(&kgo.Record{Partition: 1, Value: []byte(`{"id":"a","v":2}`)},
		&kgo.Record{Partition: 1, Value: []byte(`{"id":"b","v":2}`), Timestamp: time.Now().Add(-time.Minute)})
	s.drain()
	s.tally(0, "indexed=2 superseded=2", "verify")

	s.sink += `,"version":"{{ $.v }}"`
	s.topic.ProduceValues(`{"id":"c","v":9}`, `{"id":"c","v":3}`)
	s.drain()
	s.tally(0, "indexed=1 superseded=1", "verify", "--range", s.topic.Name+"/0@2-")
	lose(s.index, "_id:c")
	if got := s.tally(1, "missing=2", "verify", "--range", s.topic.Name+"/0@2-").Get("missingRanges.0.first").Int(); got != 2 {
		t.Errorf("the first missing offset is %d, want the one with the higher version", got)
	}
}

func TestVerifyLooksBehindRollovers(t *testing.T) {
	for _, kind := range []string{"dataStreams", "writeAliases"} {
		t.Run(kind, func(t *testing.T) {
			s := newScene(t, 1)
			s.rollingAs(kind)
			s.topic.ProduceValues(numbered(0, 3)...)
			s.drain()
			s.index.Call(http.MethodPost, "/_rollover", "")
			s.topic.ProduceValues(numbered(3, 3)...)
			s.drain()
			lose(s.index, "n:1")
			s.tally(0, "indexed=6 repaired=1", "verify", "--repair", "--since", "1h")
			s.wantCounts(6, 0)
		})
	}
}

// rollingAs lists the default index in sinkConfig's dataStreams or writeAliases.
func (s *scene) rollingAs(kind string) {
	s.sink = fmt.Sprintf(`%q:[%q]`, kind, s.index.Name)
	s.t.Cleanup(func() {
		for _, path := range []string{"_data_stream/%s", "_index_template/kebridge-%s", "%s-000001", "%s-000002"} {
			stacktest.Request(s.t, http.MethodDelete, s.index.Engine+"/"+fmt.Sprintf(path, s.index.Name), "")
		}
	})
}

func TestVerifyKnowsWhatItCannotKnow(t *testing.T) {
	s := newScene(t, 1)
	s.topic.ProduceValues(numbered(0, 6)...)
	s.tally(0, "uncommittedOffsets=6", "verify")
	offsets := kadm.Offsets{}
	offsets.Add(kadm.Offset{Topic: s.topic.Name, At: 4, LeaderEpoch: -1})
	if err := s.topic.Client.Admin.CommitAllOffsets(t.Context(), s.group, offsets); err != nil {
		t.Fatal(err)
	}
	s.drain()
	s.expireBefore(1)
	report := s.tally(0, "indexed=2 unverifiable=3 expiredOffsets=1", "verify", "--repair", "--range", s.topic.Name+"/0@0-")
	if got := report.Get("unverifiableBecause").Raw; got != `{"beforeTakeover":3}` {
		t.Errorf("reasons: %s", got)
	}

	// Neither a closed index nor an outage passes for a loss.
	s.index.Call(http.MethodPost, "/_close", "")
	s.tally(1, "", "verify")
	s.proxy.RefuseAll(faultproxy.Overloaded().Reply())
	s.tally(1, "", "verify")
}

func TestVerifyWithABusyEngineAndNoRightToRefresh(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"documentId":"key"`
	s.produceKeyed(`a {"v":1}`, `a {"v":2}`)
	s.drain()
	s.wantCounts(1, 0)
	engine, err := url.Parse(s.index.Engine)
	if err != nil {
		t.Fatal(err)
	}
	var searches atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/_refresh"):
			w.WriteHeader(http.StatusForbidden)
		case strings.HasSuffix(r.URL.Path, "/_search") && searches.Add(1)%2 == 1:
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			httputil.NewSingleHostReverseProxy(engine).ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.proxy = faultproxy.Start(t, server.URL, nil)
	s.tally(0, "indexed=1 superseded=1", "verify")
}

func TestVerifyTellsARecreatedTopicFromTheOldOne(t *testing.T) {
	s := newScene(t, 1)
	s.topic.ProduceValues(`{"n":0}`, "not JSON")
	s.drain()
	s.recreateTopic()
	s.topic.ProduceValues(numbered(10, 2)...)
	s.drain()
	lose(s.index, "n:[10 TO 11]")
	s.tally(1, "missing=2", "verify")
}

func TestRepairAndReplayNeedTheGroupsIndexer(t *testing.T) {
	s := newScene(t, 1)
	custom := stacktest.Build(t, "examples/custom-indexer")
	stacktest.NamedIndex(t, s.index.Engine, "large-orders")
	s.topic.ProduceValues(`{"lines":[{"quantity":2,"cents":5}]}`)
	bridge := stacktest.Start(t, stacktest.Command(t, custom, s.config(), "run"))
	s.topic.WaitCommitted(s.group)
	bridge.Terminate()
	lose(s.index, "totalCents:10")

	for _, args := range [][]string{{"verify", "--repair", "--since", "1h"}, {"replay"}} {
		if _, stderr, code := stacktest.Output(t, s.config(), args...); code != 1 || !strings.Contains(stderr, "main.orders") {
			t.Errorf("%v: exit code %d, %s", args, code, stderr)
		}
	}
	s.tally(0, "", "replay", "--force")
	s.wantCounts(0, 0)
	if code := stacktest.Start(t, stacktest.Command(t, custom, s.config(), "verify", "--repair", "--since", "1h")).Wait(); code != 0 {
		t.Fatalf("exit code %d", code)
	}
	if got := onlyDocument(t, s.index).Get("totalCents").Int(); got != 10 {
		t.Errorf("the repaired document has the total %d", got)
	}
}

func TestVerifyHoldsLittleOfWhatIsOverwritten(t *testing.T) {
	const keys, mostMegabytes = 60_000, 80
	s := newScene(t, 1)
	s.sink = `"documentId":"key"`
	var pairs []string
	for n := range 2 * keys {
		pairs = append(pairs, fmt.Sprintf(`k%d {%300s"n":%d}`, n%keys, "", n))
	}
	s.produceKeyed(pairs...)
	s.drain()
	s.tally(0, fmt.Sprintf("indexed=%d superseded=%[1]d", keys), "verify")
	if peak := s.peakMegabytes("verify"); peak > mostMegabytes {
		t.Errorf("verify took %d MB, want at most %d", peak, mostMegabytes)
	}
}

// More writes await a later one than verify holds, so it judges some before it has read the partition of the winners.
func TestVerifyFindsAnOlderWinnerInAPartitionThatItReadsLate(t *testing.T) {
	const keys = 15_000
	for winner := range int32(2) {
		t.Run(fmt.Sprint("partition ", winner), func(t *testing.T) {
			s := newScene(t, 2)
			s.sink = `"documentId":"key"`
			for age, partition := range []int32{1 - winner, winner} {
				records, at := make([]*kgo.Record, keys), time.Now().Add(-time.Duration(age)*time.Hour)
				for n := range records {
					records[n] = &kgo.Record{Partition: partition, Timestamp: at, Key: fmt.Append(nil, n), Value: fmt.Appendf(nil, `{"n":%d}`, age)}
				}
				s.topic.Produce(records...)
				s.drain()
			}
			s.tally(0, fmt.Sprintf("indexed=%d superseded=%[1]d", keys), "verify")
		})
	}
}
