package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

func TestEnginesSearch(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newShop(t, engine, `"provenance": true`)
		steps := func(args ...string) []string {
			return answerColumn(t, s.config(), "message.step", append([]string{"search"}, args...)...)
		}
		wantColumn(t, steps("step:*"), "captured", "authorized", "placed", "placed", "placed")
		wantColumn(t, steps("step:placed", "--index", strings.ToUpper(s.index.Name), "--since", "1h"), "placed")
		wantColumn(t, steps("--topic", s.payments.Name), "captured", "authorized")
		wantColumn(t, steps("order", "authorized"), "authorized")
		wantColumn(t, answerColumn(t, s.config(), "message", "search", "--dead-letters"), "order-1 "+shopMarkup)
		wantColumn(t, answerColumn(t, s.config(), "message", "search", "lots", "--rescued"), `{"order":"order-1","step":"captured","amount":"lots"}`)

		answer(t, s.config(), []string{"search", "--limit", "2"}, 0, "Showing 2 of 6 matches", `\x1b[2J\u009b`, "rescued: the field")
		answer(t, s.config(), []string{"search", "amount:>5"}, 0, "amount=9007199254740993")
		answer(t, s.config(), []string{"search", "step:(placed"}, 2, "the query is not valid")
		answer(t, s.config(), []string{"search", "--index", s.index.Name + "-not"}, 0, "Nothing matches", "no open index named")
		answer(t, s.config(), []string{"search", "--index", "_all"}, 2, "--index")

		wantColumn(t, steps("--until", "1d"), "placed")
		answer(t, s.config(), []string{"search", "amonut:>100", "step=placed", "--topic", s.topic.Name + "x"}, 0,
			"the nearest is amount", "as in step:placed", "the nearest is "+s.topic.Name, "--fields")
		answer(t, s.config(), []string{"search", "--fields"}, 0, "amount", "long", s.payments.Name)
		s.index.Call(http.MethodPost, "/_close", "")
		for _, command := range []string{"search", "trace"} {
			answer(t, s.config(), []string{command, "order-2"}, 1, "not searched: "+s.index.Name, "POST /"+s.index.Name+"/_open", "The part that was searched")
		}
		s.index.Call(http.MethodPost, "/_open", "")
		wantColumn(t, steps("order-2", "note:like"), "placed")
	})
}

func TestSearchSaysWhatAFlagNeeds(t *testing.T) {
	s := newScene(t, 1)
	s.topic.ProduceValues(`{"n":1}`, "not JSON")
	s.drain()
	s.wantCounts(1, 1)
	answer(t, s.config(), []string{"search", "--topic", s.topic.Name}, 2, "needs provenance")
	answer(t, s.config(), []string{"search", "--since", "1h"}, 2, "needs a time field")
	answer(t, s.config(), []string{"search", "--since", "1h", "--topic", s.topic.Name, "--dead-letters"}, 0, "not JSON")

	dated := func(n int, age time.Duration) string {
		return fmt.Sprintf(`{"n":%d,"timestamp":%q}`, n, time.Now().Add(-age).Format(time.RFC3339))
	}
	s.topic.ProduceValues(dated(2, time.Minute), dated(3, 2*time.Hour), dated(4, 0))
	s.drain()
	s.wantCounts(4, 1)
	wantColumn(t, answerColumn(t, s.config(), "message.n", "search", "n:*", "--since", "1h"), "4", "2")
	answer(t, s.config(), []string{"search", "--since", "1h"}, 0, "for lack of a time: 1 matching document")
	s.sink = `"provenance": true`
	answer(t, s.config(), []string{"search", "--topic", s.topic.Name}, 0, "for lack of a topic: 4 matching documents")
}

func TestSearchPagesPastTenThousand(t *testing.T) {
	s := newScene(t, 1)
	const messages = 10_050
	s.topic.ProduceValues(numbered(0, messages)...)
	s.drain()
	s.wantCounts(messages, 0)
	found := answerColumn(t, s.config(), "offset", "search", "--limit", "0")
	lines := len(found)
	if slices.Sort(found); lines != messages || len(slices.Compact(found)) != messages {
		t.Errorf("%d lines, want %d different ones", lines, messages)
	}
}

// pageThrough returns the offsets of a search's matches, page after page. It fails if one comes twice.
func pageThrough(t *testing.T, page, params string) (offsets []int64) {
	t.Helper()
	for after := ""; ; {
		found := stacktest.Call(t, http.MethodGet, page+"api/search?"+params+"&after="+after, "")
		for _, offset := range found.Get("documents.#.offset").Array() {
			if slices.Contains(offsets, offset.Int()) {
				t.Fatalf("offset %d comes twice", offset.Int())
			}
			offsets = append(offsets, offset.Int())
		}
		if after = found.Get("more").Str; after == "" {
			return offsets
		}
	}
}

func TestEnginesPageThroughMatchesNewestFirst(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		s.index.Call(http.MethodPut, "", `{"settings":{"number_of_shards":3}}`)
		s.sink = `"trace": true, "bulk": {"concurrency": 1}` // documents without a time come in the order of storing
		var records []*kgo.Record
		began := time.Now().Add(-time.Hour)
		for i := range 350 { // only the first 120 have a key, and so provenance
			records = append(records, &kgo.Record{Timestamp: began.Add(time.Duration(i/7) * time.Second), Value: []byte(`{"n":1}`)})
			if i < 120 {
				records[i].Key = []byte("k")
			}
		}
		s.topic.Produce(records...)
		s.drain()
		s.wantCounts(350, 0)
		got := pageThrough(t, servePage(t, s.config()), "q=n:1")
		if len(got) != 350 || got[0] < 300 || got[349] != 0 {
			t.Errorf("%d matches: %v", len(got), got)
		}
	})
}

func TestSearchCoversTemplatesAndAliases(t *testing.T) {
	s := newScene(t, 1)
	byTopic := stacktest.NamedIndex(t, s.index.Engine, s.topic.Name+"-copy")
	stranger := stacktest.NamedIndex(t, s.index.Engine, s.group+"-copy")
	stranger.Call(http.MethodPost, "/_doc?refresh=true", `{"n":"stranger"}`)
	first := stacktest.NamedIndex(t, s.index.Engine, s.index.Name+"-000001")
	s.transform, s.sink = `"{{ $topic }}-copy": {"if": "true"}`, fmt.Sprintf(`"writeAliases": [%q]`, s.index.Name)
	s.topic.ProduceValues(`{"n":"ours"}`)
	s.drain()
	byTopic.WaitCount(1)
	first.WaitCount(1)
	wantColumn(t, answerColumn(t, s.config(), "message.n", "search"), "ours", "ours")
	wantColumn(t, answerColumn(t, s.config(), "[outcome,steps.#,steps.0.places.#]", "trace", s.topic.Name+"/0/0"), `["stored",1,2]`)
	wantColumn(t, answerColumn(t, s.config(), "engine.indices", "status"), fmt.Sprintf(`[{"name":%q,"documents":1},{"name":%q,"documents":1}]`, s.index.Name, byTopic.Name))
}

func TestSearchCoversADataStream(t *testing.T) {
	s := newScene(t, 1)
	t.Cleanup(func() {
		stacktest.Request(t, http.MethodDelete, s.index.Engine+"/_data_stream/"+s.index.Name, "")
		stacktest.Request(t, http.MethodDelete, s.index.Engine+"/_index_template/kebridge-"+s.index.Name, "")
	})
	s.sink = fmt.Sprintf(`"dataStreams": [%q]`, s.index.Name)
	s.topic.ProduceValues(`{"order":"o1"}`)
	s.drain()
	s.index.WaitCount(1)
	found := answerColumn(t, s.config(), "[index,id]", "search", "o1", "--since", "1h")
	if len(found) != 1 {
		t.Fatalf("found %q", found)
	}
	place := gjson.Parse(found[0]).Array()
	opened := stacktest.Call(t, http.MethodGet, servePage(t, s.config())+"api/document?index="+place[0].Str+"&id="+place[1].Str, "")
	wantColumn(t, []string{opened.Get("summary").Str}, "order=o1")
	answer(t, s.config(), []string{"trace", s.topic.Name + "/0/0"}, 0, "@0: stored")
	wantColumn(t, answerColumn(t, s.config(), "engine.indices", "status"), fmt.Sprintf(`[{"name":%q,"documents":1}]`, s.index.Name))
}

func TestEnginesSearchSaysPartial(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		s.index.Call(http.MethodPost, "/_doc?refresh=true", `{"n":"found"}`)
		// No node has this name, so the index's shard is never assigned.
		s.letters.Call(http.MethodPut, "?wait_for_active_shards=0", `{"settings":{"index.routing.allocation.require._name":"none"}}`)
		for _, command := range []string{"search", "trace"} {
			answer(t, s.config(), []string{command, "found"}, 1, "n=found", "the answer is partial: 1 of 2 shards")
		}
	})
}
