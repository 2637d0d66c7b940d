package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// holdNext has the proxy hold the next bulk request back. The result lets it land, and waits until it has.
func (s *scene) holdNext(produce func()) (land func()) {
	s.t.Helper()
	hold, held, landed := make(chan struct{}), make(chan struct{}), make(chan struct{})
	var taken atomic.Bool
	s.proxy.SetRule(func(faultproxy.Bulk) faultproxy.Fault {
		if taken.Swap(true) {
			return faultproxy.Fault{}
		}
		close(held)
		return faultproxy.Fault{Hold: hold, Rewrite: func(reply []byte) []byte { close(landed); return reply }}
	})
	produce()
	<-held
	return func() { close(hold); <-landed }
}

func (s *scene) sendKeyed(pairs ...string) {
	s.t.Helper()
	s.produceKeyed(pairs...)
	s.topic.WaitCommitted(s.group)
}

func TestEnginesRefuseARequestThatLandsLate(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		sink string
		want []string
	}{
		"index":    {`,"action":"index"`, []string{`a {"n":3}`, `c {"n":3}`}},
		"upsert":   {`,"action":"upsert"`, []string{`a {"n":3,"first":1}`, `c {"n":3}`}},
		"unfenced": {`,"version":"none"`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
				s := newSceneOn(t, engine, 1)
				s.sink = keyedDeletes + c.sink + `,"requestTimeout":"2s"`
				s.run()
				s.sendKeyed(`a {"n":1,"first":1}`, `c {"n":1}`)
				land := s.holdNext(func() { s.produceKeyed(`a {"n":2}`, `b {"n":2}`, `c`) })
				s.sendKeyed(`a {"n":3}`, `b`, `c {"n":3}`)
				if land(); c.want != nil {
					s.wantSources(c.want...)
				} else if got := s.index.Documents()["a"].Raw; got != `{"n":2}` {
					t.Errorf("without the fence, the late request should have won, but a is %s", got)
				}
			})
		})
	}
}

func TestEnginesWriteOverAnyVersionThatTheyFind(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		s.sink = keyedDeletes
		s.run()
		s.sendKeyed(`edited {"n":0}`)
		s.index.Call(http.MethodPut, "/_doc/edited", `{"n":7}`)
		stamp := s.index.Call(http.MethodGet, "/_doc/edited", "").Get("_version").Int()
		const tenMinutes = 600e6
		for id, version := range map[string]int64{"offset": 1842, "fast-clock": stamp + tenMinutes, "deleted": stamp + 2*tenMinutes, "nanoseconds": stamp * 1000} {
			s.index.Call(http.MethodPut, fmt.Sprintf("/_doc/%s?version_type=external&version=%d", id, version), `{"n":0}`)
		}
		s.index.Call(http.MethodDelete, "/_doc/deleted", "")
		want := []string{`edited {"n":1}`, `offset {"n":1}`, `fast-clock {"n":1}`, `deleted {"n":1}`, `nanoseconds {"n":1}`}
		s.sendKeyed(want...)
		s.wantSources(want...)
		if kept := s.index.Call(http.MethodGet, "/_settings", "").Get("*.settings.index.gc_deletes").Str; kept != "10m" {
			t.Errorf("the index remembers deletes for %q", kept)
		}
	})
}

func TestAVersionThatIsSetOnAStampedIndexIsRefused(t *testing.T) {
	s := newScene(t, 1)
	s.sink = keyedDeletes
	s.produceKeyed(`a {"n":1}`)
	s.drain()
	s.sink += `,"version":"offset"`
	s.produceKeyed(`a {"n":2}`)
	s.run().WaitLog("remove the version, or write to a new index")
	if committed := s.topic.Committed(s.group)[0]; committed != 1 {
		t.Errorf("committed %d, past a write that the engine ignored", committed)
	}
}

// Two instances, each with one partition, merge their own field into the same documents.
func TestUpsertsOfTwoInstancesLoseNothingOfEachOther(t *testing.T) {
	const keys, rounds = 3, 40
	s := newScene(t, 2)
	s.sink = `"documentId":"key","action":"upsert"`
	first, second := s.run(), s.run()
	for _, bridge := range []*stacktest.Process{first, second} {
		bridge.WaitLog("reading partitions")
	}
	for round := range rounds {
		var records []*kgo.Record
		for n := range int32(2 * keys) {
			records = append(records, &kgo.Record{Partition: n % 2, Key: fmt.Append(nil, n/2), Value: fmt.Appendf(nil, `{"from%d":{"r%d":0.12345678901234567890}}`, n%2, round)})
		}
		s.topic.Produce(records...)
	}
	s.topic.WaitCommitted(s.group)
	s.wantCounts(keys, 0)
	for id, source := range s.index.Documents() {
		if got := strings.Count(source.Raw, "0.12345678901234567890"); got != 2*rounds {
			t.Errorf("%s has %d of %d values with all their digits", id, got, 2*rounds)
		}
	}
}

func TestAnUpsertIsRescuedUntilItsFieldFits(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"documentId":"key","action":"upsert"`
	s.run()
	s.sendKeyed(`a {"n":1,"kept":"x"}`)
	s.sendKeyed(`a {"n":"none"}`)
	s.sendKeyed(`a {"more":1}`)
	if got := onlyDocument(t, s.index); got.Get("more").Int() != 1 || got.Get("kebridge.rescued.original").Str != `{"n":"none","kept":"x","more":1}` {
		t.Errorf("stored %s", got.Raw)
	}
	s.sendKeyed(`a {"n":2}`)
	s.wantSources(`a {"n":2,"kept":"x","more":1}`)
}

func TestEnginesReachADocumentBehindARollover(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		s.rollingAs("writeAliases")
		s.sink += `,` + keyedDeletes + `,"action":"upsert","requestTimeout":"2s"`
		s.run()
		s.sendKeyed(`updated {"a":1}`, `deleted {"a":1}`, `twice {"a":1}`)
		land := s.holdNext(func() { s.produceKeyed(`late {"a":1}`) })
		s.index.Call(http.MethodPost, "/_rollover", "")
		s.index.Call(http.MethodPut, "/_doc/twice", `{"a":2}`) // as an earlier release left it
		s.sendKeyed(`updated {"b":2}`, `deleted`, `new {"b":2}`, `late {"b":2}`, `twice {"b":2}`)
		land()
		s.wantCounts(4, 0)
		s.wantSources(`updated {"a":1,"b":2}`, `new {"b":2}`, `late {"a":1,"b":2}`, `twice {"a":2,"b":2}`)
	})
}

func TestARedeliveryAfterARolloverMakesNoDuplicate(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"writeAliases", "dataStreams"} {
		t.Run(kind, func(t *testing.T) {
			s := newSceneOn(t, fullEngine(t), 1)
			s.rollingAs(kind)
			s.source = `"session.timeout.ms":6000`
			bridge := s.run()
			s.send(numbered(0, 5)...)
			land := s.holdNext(func() { s.topic.ProduceValues(numbered(5, 20)...) })
			bridge.Kill()
			land()
			s.index.Call(http.MethodPost, "/_rollover", "")
			s.topic.ProduceValues(numbered(25, 5)...)
			s.drain()
			s.wantCounts(30, 0)
			wantSuccess(t, s.config(), "run", "--from", "earliest")
			s.wantCounts(30, 0)
		})
	}
}

func TestAnUnaskedDataStreamIsRefusedByItsTemplatesName(t *testing.T) {
	s := newSceneOn(t, fullEngine(t), 1)
	template := s.index.Engine + "/_index_template/streams-" + s.index.Name
	stacktest.Call(t, http.MethodPut, template, fmt.Sprintf(`{"index_patterns":[%q],"data_stream":{}}`, s.index.Name))
	t.Cleanup(func() { stacktest.Call(t, http.MethodDelete, template, "") })
	for _, s.sink = range []string{`"documentId":"key"`, s.defineCode()} {
		if _, stderr, code := stacktest.Output(t, s.config(), "run"); code != 1 || !strings.Contains(stderr, "streams-"+s.index.Name) || !strings.Contains(stderr, "sinkConfig.dataStreams") {
			t.Errorf("with %s: exit code %d\n%s", s.sink, code, stderr)
		}
	}
}

func TestALoginThatMayNotReadStillUpserts(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"documentId":"key","action":"upsert"`
	config := s.behind(func(r *http.Request, _ string) (int, string, string) {
		if strings.HasSuffix(r.URL.Path, "/_mget") {
			return 403, "security_exception", "action [indices:data/read/mget] is unauthorized"
		}
		return 0, "", ""
	})
	s.produceKeyed(`a {"a":1}`, `a {"b":2}`)
	stacktest.Run(t, config).WaitLog("not guaranteed: an update")
	s.topic.WaitCommitted(s.group)
	s.wantSources(`a {"a":1,"b":2}`)
}

func TestEnginesKeepARowThatCameBackWhenItsTombstoneIsReadAgain(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		s.sink = keyedDeletes + `,"version":"{{ $.rev }}"`
		s.produceKeyed(`back {"rev":10}`, `back`, `back {"rev":11}`, `gone {"rev":5}`, `gone`, `never`)
		s.drain()
		s.wantSources(`back {"rev":11}`)
		wantSuccess(t, s.config(), "run", "--from", "earliest")
		s.wantSources(`back {"rev":11}`)
	})
}

func TestEnginesUpsertThroughAnAliasWithItsOwnRouting(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		s.sink = `"documentId":"key","action":"upsert"`
		behind := stacktest.NamedIndex(t, engine, s.index.Name+"-000001")
		behind.Call(http.MethodPut, "", fmt.Sprintf(`{"settings":{"number_of_shards":4},"aliases":{%q:{"routing":"r","is_write_index":true}}}`, s.index.Name))
		s.run()
		s.sendKeyed(`a {"a":1}`, `b {"a":1}`, `c {"a":1}`, `d {"a":1}`)
		s.sendKeyed(`a {"b":2}`, `b {"b":2}`, `c {"b":2}`, `d {"b":2}`)
		s.wantSources(`a {"a":1,"b":2}`, `b {"a":1,"b":2}`, `c {"a":1,"b":2}`, `d {"a":1,"b":2}`)
	})
}

func TestAnUpsertKeepsWhatWasWrittenToARescuedDocument(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"documentId":"key","action":"upsert"`
	s.index.Call(http.MethodPut, "", `{"mappings":{"properties":{"n":{"type":"long"},"list":{"properties":{"n":{"type":"long"}}}}}}`)
	s.run()
	s.sendKeyed(`a {"n":"none","state":"new","list":[{"n":1},{"n":"two"}]}`)
	s.index.Call(http.MethodPost, "/_update/a", `{"doc":{"n":5,"state":"paid"}}`)
	s.sendKeyed(`a {"z":1}`)
	if got := onlyDocument(t, s.index).Get("kebridge.rescued.original").Str; got != `{"n":5,"state":"paid","list":[{"n":1},{"n":"two"}],"z":1}` {
		t.Errorf("merged into %s", got)
	}
}

func TestAWriteToAnIndexThatHasLeftItsAliasIsSentAgain(t *testing.T) {
	s := newScene(t, 1)
	s.rollingAs("writeAliases")
	s.run()
	s.send(`{"n":1}`)
	land := s.holdNext(func() { s.topic.ProduceValues(`{"n":2}`) })
	stacktest.Call(t, http.MethodPut, s.index.URL()+"-000002", "")
	stacktest.Call(t, http.MethodPost, s.index.Engine+"/_aliases", fmt.Sprintf(
		`{"actions":[{"remove":{"index":"%[1]s-000001","alias":%[1]q}},{"add":{"index":"%[1]s-000002","alias":%[1]q,"is_write_index":true}}]}`, s.index.Name))
	land()
	s.topic.WaitCommitted(s.group)
	if got := onlyDocument(t, s.index).Raw; got != `{"n":2}` {
		t.Errorf("the alias has %s", got)
	}
}

func TestVersionsOfTheUsersOwnGoOnBehindARollover(t *testing.T) {
	s := newScene(t, 1)
	s.rollingAs("writeAliases")
	s.sink += `,` + keyedDeletes + `,"version":"{{ $.rev }}"`
	s.produceKeyed(`a {"rev":1}`, `hot {"rev":1}`)
	s.drain()
	s.index.Call(http.MethodPost, "/_rollover", "")
	pairs := []string{`a`, `a {"rev":2}`}
	for rev := range 500 {
		pairs = append(pairs, fmt.Sprintf(`hot {"rev":%d}`, 2+rev))
	}
	s.produceKeyed(pairs...)
	s.drain()
	s.wantCounts(2, 0)
	if s.wantSources(`a {"rev":2}`, `hot {"rev":501}`); len(s.proxy.Seen()) > 50 {
		t.Errorf("the writes to one id took %d requests", len(s.proxy.Seen()))
	}
}
