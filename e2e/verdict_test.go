package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

func (s *scene) wantFate(offset, exitCode int, outcome string) {
	s.t.Helper()
	answer(s.t, s.config(), []string{"trace", fmt.Sprint(s.topic.Name, "/0@", offset)}, exitCode, fmt.Sprintf("@%d: %s", offset, outcome))
}

// backing returns an index behind the scene's write alias.
func (s *scene) backing(n int) *stacktest.Index {
	index := *s.index
	index.Name = fmt.Sprintf("%s-%06d", s.index.Name, n)
	return &index
}

func TestTraceAndVerifyGiveOneAnswer(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"documentId":"key","tombstones":"delete"`
	s.produceKeyed(`skipped {"v":1}`, `a {"v":1}`, `a`, `b {"v":1}`, `b {"v":2}`, `c {"v":1}`, `c`)
	offsets := kadm.Offsets{}
	offsets.Add(kadm.Offset{Topic: s.topic.Name, At: 1, LeaderEpoch: -1})
	if err := s.topic.Client.Admin.CommitAllOffsets(t.Context(), s.group, offsets); err != nil {
		t.Fatal(err)
	}
	s.drain()
	s.index.Call(http.MethodPut, "/_doc/b", `{"v":1}`)
	s.index.Call(http.MethodPut, "/_doc/c", `{"v":1}`)
	s.tally(1, "indexed=3 superseded=1 missing=2 unverifiable=1", "verify")
	s.wantFate(0, 1, "unknown; unverifiable: from before")
	s.wantFate(1, 0, "superseded")
	s.wantFate(4, 1, "missing")
	s.wantFate(6, 1, "missing")
}

func TestEnginesVerifyMendsStaleCopies(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		s.rollingAs("writeAliases")
		s.sink += `,"documentId":"key","tombstones":"delete"`
		s.produceKeyed(`a {"v":1}`, `b {"v":1}`, `c {"v":1}`, `a {"v":2}`, `b`, `c {"v":3}`)
		s.drain()
		s.index.Call(http.MethodPost, "/_rollover", "")
		for _, id := range []string{"a", "b", "c"} {
			s.backing(1).Call(http.MethodPut, "/_doc/"+id, `{"v":1}`)
		}
		s.backing(2).Call(http.MethodPut, "/_doc/a", `{"v":2}`)
		s.backing(2).Call(http.MethodPut, "/_doc/c", `{"v":2}`)
		s.tally(1, "indexed=3 missing=1 stale=2", "verify")
		s.wantFate(3, 1, "stale")
		s.tally(0, "indexed=1", "verify", "--repair", "--range", s.topic.Name+"/0@0")

		s.backing(1).Call(http.MethodPut, "/_settings", `{"index.blocks.write":true}`)
		answer(t, s.config(), []string{"verify", "--repair", "--range", s.topic.Name + "/0@3-4"}, 1, "not repaired", "cannot delete from "+s.backing(1).Name, "block")
		s.backing(1).Call(http.MethodPut, "/_settings", `{"index.blocks.write":false}`)
		s.tally(0, "indexed=3 superseded=3 repaired=3", "verify", "--repair", "--since", "1h")
		s.wantCounts(2, 0)
		s.wantSources(`a {"v":2}`, `c {"v":3}`)
	})
}

func TestVerifyMendsDuplicates(t *testing.T) {
	for _, kind := range []string{"dataStreams", "writeAliases"} {
		t.Run(kind, func(t *testing.T) {
			s := newScene(t, 1)
			s.rollingAs(kind)
			s.topic.ProduceValues(numbered(0, 3)...)
			s.drain()
			s.index.Call(http.MethodPost, "/_rollover", "")
			for id, source := range s.index.Documents() {
				if source.Get("n").Int() > 0 {
					s.index.Call(http.MethodPut, "/_create/"+url.PathEscape(id), source.Raw)
				}
			}
			if got := s.tally(1, "indexed=1 duplicated=2", "verify").Get("copiedRanges.#.[first,last]").Raw; got != "[[1,2]]" {
				t.Errorf("ranges: %s", got)
			}
			s.wantFate(1, 1, "duplicated")
			s.tally(0, "indexed=3 repaired=2", "verify", "--repair", "--since", "1h")
			s.wantCounts(3, 0)
		})
	}
}

func TestARepairSaysWhyItDidNothing(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"documentId":"key"`
	s.produceKeyed(`a {"n":1,"other":1}`)
	s.drain()
	s.index.Call(http.MethodDelete, "", "")
	strictly(s.index)
	s.sink += `,"onReject":"halt"`
	answer(t, s.config(), []string{"verify", "--repair", "--since", "1h"}, 1, "not repaired", "the write failed", s.topic.Name+"/0@0")
}

// throughServerless puts a stand-in for Amazon OpenSearch Serverless in front of the engine, which has no refresh and no scroll.
func (s *scene) throughServerless(refuses func(*http.Request) bool) {
	engine, err := url.Parse(s.index.Engine)
	if err != nil {
		s.t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/_refresh") || strings.HasPrefix(r.URL.Path, "/_search/scroll") || refuses(r) {
			w.WriteHeader(http.StatusNotFound)
		} else {
			httputil.NewSingleHostReverseProxy(engine).ServeHTTP(w, r)
		}
	}))
	s.t.Cleanup(server.Close)
	s.proxy = faultproxy.Start(s.t, server.URL, nil)
}

func TestEnginesWorkWithoutRefreshAndScroll(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		s.index.Call(http.MethodPut, "", `{"settings":{"number_of_shards":3,"refresh_interval":"1s"}}`)
		s.transform = `"filters":[{"type":"fail","if":"$.n >= 650","message":"it is late"}]`
		s.topic.ProduceValues(numbered(0, 1200)...)
		s.drain()
		s.letters.Call(http.MethodPut, "/_settings", `{"refresh_interval":"1s"}`)
		s.wantCounts(650, 550)
		for _, refusesToOpen := range []bool{false, true} {
			s.throughServerless(func(r *http.Request) bool { return refusesToOpen && r.URL.Query().Has("scroll") })
			found := answerColumn(t, s.config(), "offset", "search", "--limit", "0")
			if slices.Sort(found); len(found) != 1200 || len(slices.Compact(found)) != 1200 {
				t.Errorf("search printed %d messages, want each of 1200 once", len(found))
			}
		}
		s.transform = ""
		s.tally(0, "stored=550", "replay")
		s.tally(0, "indexed=1200", "verify")
	})
}

func TestEnginesKeepARecordsTimeInLogsdbMode(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, name, engine string) {
		if name != "es8" && name != "es9" {
			t.Skip("this engine has no logsdb mode")
		}
		s := newSceneOn(t, engine, 1)
		s.index.Call(http.MethodPut, "", `{"settings":{"mode":"logsdb"},"mappings":{"dynamic":"strict","properties":{"@timestamp":{"type":"date"}}}}`)
		s.sink = `"provenance":true`
		at := time.Now().Add(-time.Hour).Truncate(time.Millisecond).UTC()
		s.topic.Produce(&kgo.Record{Timestamp: at, Value: []byte(`{"@timestamp":"2026-03-01T00:00:00Z","other":1}`)})
		s.drain()
		if stamp := onlyDocument(t, s.index).Get("kebridge.kafka.timestamp"); stamp.Type != gjson.String {
			t.Skip("this engine keeps the source as it was sent")
		}
		s.expireBefore(1)
		loosen(s.index)
		s.tally(0, "stored=1", "replay", "--rescued")
		s.wantCounts(1, 0)
		wantColumn(t, answerColumn(t, s.config(), "time", "search"), at.Format(time.RFC3339Nano))
	})
}

func TestStatusCountsOnlyThisBridge(t *testing.T) {
	s := newScene(t, 1)
	own := stacktest.NamedIndex(t, s.index.Engine, strings.ToLower(s.topic.Name)+"-x")
	strictly(own)
	const rescue = `{"kebridge":{"rescued":{"group":"another","reason":"theirs"}}}`
	stacktest.NamedIndex(t, s.index.Engine, s.index.Name+"-x").Call(http.MethodPut, "/_doc/1?refresh", `{"n":1}`)
	s.topic.ProduceValues(`{"n":1}`, `{"other":1}`)
	config := strings.NewReplacer(`"`+s.topic.Name+`"`, `"^`+s.topic.Name+`.*"`, `"`+s.index.Name+`"`, `"{{ $topic }}-{{ 'x' }}"`).Replace(s.config())
	bridge := stacktest.Run(t, config)
	s.topic.WaitCommitted(s.group)
	bridge.Terminate()
	own.Call(http.MethodPut, "/_doc/1?refresh", rescue)
	stdout, _, _ := stacktest.Output(t, config, "status", "--json") // other tests' indices may come and go
	if got := gjson.Get(stdout, "engine.[indices,rescued.total]").Raw; got != fmt.Sprintf(`[[{"name":%q,"documents":3}],1]`, own.Name) {
		t.Errorf("status counts %s", got)
	}
}

func TestEnginesTraceWhereTheEngineMappedTheField(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		s.rollingAs("writeAliases")
		s.sink += `,"trace":true`
		s.produceKeyed(`Order-1 {"n":0}`)
		s.drain()
		// What a bridge writes to a new index before it has mapped its field there.
		early := func(index *stacktest.Index, id string, offset int) {
			index.Call(http.MethodPost, "/_doc?refresh", fmt.Sprintf(
				`{"kebridge":{"kafka":{"topic":%q,"partition":0,"offset":%d,"timestamp":%d},"trace":[%q]}}`, s.topic.Name, offset, time.Now().UnixMilli(), id))
		}
		dynamic, blind := stacktest.NewIndex(t, engine), stacktest.NewIndex(t, engine)
		dynamic.Call(http.MethodPut, "", fmt.Sprintf(`{"aliases":{%q:{}}}`, s.index.Name))
		early(dynamic, "Order-1", 1)
		early(dynamic, "order 1", 2)
		s.wantCounts(3, 0)
		wantColumn(t, answerColumn(t, s.config(), "offset", "trace", "Order-1"), "0", "1")

		blind.Call(http.MethodPut, "", fmt.Sprintf(`{"aliases":{%q:{}},"mappings":{"dynamic":false}}`, s.index.Name))
		blind.Call(http.MethodPost, "/_doc?refresh", `{"n":1}`)
		answer(t, s.config(), []string{"trace", "Order-1"}, 0, "2 messages")
		early(blind, "Order-1", 3)
		answer(t, s.config(), []string{"trace", "Order-1"}, 1, "partial", blind.Name)
	})
}
