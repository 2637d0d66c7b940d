package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
)

func TestEnginesStoreEachMessageAsItIsUnderItsPosition(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 3)
		records := make([]*kgo.Record, 300)
		want := make(map[string]string)
		for i := range records {
			records[i] = &kgo.Record{Partition: int32(i % 3), Value: fmt.Appendf(nil, `{"z":%d,"a":1.50,"big":9007199254740993,"text":"é\u00e9<&>"}`, i)}
		}
		s.topic.Produce(records...)
		s.topic.Produce(&kgo.Record{Key: []byte("tombstone")})
		for _, r := range records {
			want[fmt.Sprintf("%s/%d@%d", r.Topic, r.Partition, r.Offset)] = string(r.Value)
		}
		if logs := s.drain(); !strings.Contains(logs, `"skipped":1,"dropped":0,"stored":300`) {
			t.Errorf("the last log line does not count the tombstone and the messages:\n%s", logs)
		}
		// Another group reads everything again, and must overwrite.
		s.group += "-again"
		s.letters = stacktest.NamedIndex(t, engine, s.letters.Name+"-again")
		s.drain()

		s.wantCounts(len(records), 0)
		for id, source := range s.index.Documents() {
			if origin, _ := docid.Parse(id); source.Raw != want[origin.String()] {
				t.Errorf("%s holds %s, want %s", id, source.Raw, want[origin.String()])
			}
		}
	})
}

func TestEnginesGetMissingIndicesAndKeepExistingOnes(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 2)
		extra, existing := stacktest.NewIndex(t, engine), stacktest.NewIndex(t, engine)
		existing.Call(http.MethodPut, "", `{"mappings":{"properties":{"n":{"type":"keyword"}}}}`)
		before := existing.Call(http.MethodGet, "", "").Raw
		const mapping = `{"properties":{"n":{"type":"short"}}}`
		s.transform = fmt.Sprintf(`%q:{"if":"$.n >= 2","indexSettings":{"number_of_shards":2},"indexMappings":{"message":%s}},%q:{"indexMappings":%s}`,
			strings.ToUpper(extra.Name), mapping, existing.Name, mapping)
		s.sink = fmt.Sprintf(`"indexMappings":{%q:%s}`, s.index.Name, mapping)
		s.topic.ProduceValues(numbered(0, 5)...)

		bridges := []*stacktest.Process{s.run(), s.run(), s.run()}
		s.topic.WaitCommitted(s.group)
		for _, bridge := range bridges {
			bridge.WaitLog("n is keyword, not short")
			if code := bridge.Terminate(); code != 0 || strings.Count(bridge.Logs(), "lower case") != 1 {
				t.Errorf("exit code %d, log:\n%s", code, bridge.Logs())
			}
		}
		s.wantCounts(5, 0)
		for _, index := range []*stacktest.Index{s.index, extra} {
			if kind := index.Call(http.MethodGet, "", "").Get("*.mappings.properties.n.type").Str; kind != "short" {
				t.Errorf("%s maps n as %q", index.Name, kind)
			}
		}
		if shards := extra.Call(http.MethodGet, "", "").Get("*.settings.index.number_of_shards").Int(); shards != 2 || extra.Count() != 3 {
			t.Errorf("the extra index has %d shards and %d documents", shards, extra.Count())
		}
		if after := existing.Call(http.MethodGet, "", "").Raw; after != before || existing.Count() != 0 {
			t.Errorf("the existing index changed to %s", after)
		}
	})
}

func TestEnginesTakeProvenanceInAStrictIndexBehindAnAlias(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		stacktest.NewIndex(t, engine).Call(http.MethodPut, "",
			fmt.Sprintf(`{"aliases":{%q:{}},"mappings":{"dynamic":"strict","properties":{"n":{"type":"long"}}}}`, s.index.Name))
		s.sink = `"provenance":true`
		s.topic.Produce(&kgo.Record{
			Key: []byte("k1"), Value: []byte(`{"n":1}`),
			Headers: []kgo.RecordHeader{{Key: "source", Value: []byte("web")}, {Key: "X-Api-Key", Value: []byte("hunter2")}, {Key: "raw", Value: []byte{0xff}}},
		})
		s.drain()
		kafka := onlyDocument(t, s.index).Get("kebridge.kafka")
		want := fmt.Sprintf(`{"topic":%q,"partition":0,"offset":0,"timestamp":%d,"key":"k1","headers":[{"key":"source","value":"web"},{"key":"raw","valueBase64":"/w=="}]}`,
			s.topic.Name, s.topic.Records()[0].Timestamp.UnixMilli())
		if kafka.Raw != want || len(phraseHits(s.index, "kebridge.kafka.key", "k1")) != 1 {
			t.Errorf("got  %s\nwant %s", kafka.Raw, want)
		}
	})
}

func TestWaitsForTheEngineAndSaysSo(t *testing.T) {
	s := newScene(t, 1)
	s.topic.ProduceValues(numbered(0, 3)...)
	s.proxy.SetOutage(true)
	bridge := s.run()
	bridge.WaitLog("waiting for the engine")
	s.proxy.SetOutage(false)
	s.index.WaitCount(3)
}

func TestSpreadsOverNodesAndOutlivesOne(t *testing.T) {
	s := newScene(t, 1)
	second := faultproxy.Start(t, s.index.Engine, nil)
	node := fmt.Sprintf("%q", s.proxy.URL)
	stacktest.Run(t, strings.Replace(s.config(), node, fmt.Sprintf("[%s,%q]", node, second.URL), 1))
	sent := 0
	stacktest.Eventually(t, func() error {
		s.topic.ProduceValues(numbered(sent, 1)...)
		if sent++; len(s.proxy.Seen()) == 0 || len(second.Seen()) == 0 {
			return fmt.Errorf("one node has had none of %d messages", sent)
		}
		return nil
	})
	s.proxy.Close()
	s.topic.ProduceValues(numbered(sent, 10)...)
	s.index.WaitCount(sent + 10)
}

func TestAnInvalidMappingStopsTheStart(t *testing.T) {
	s := newScene(t, 1)
	s.sink = fmt.Sprintf(`"indexMappings":{%q:{"properties":{"n":{"type":"nubmer"}}}}`, s.index.Name)
	if _, stderr, code := stacktest.Output(t, s.config(), "run"); code != 1 || !strings.Contains(stderr, "nubmer") || !strings.Contains(stderr, s.index.Name) {
		t.Errorf("exit code %d: %s", code, stderr)
	}
}

func TestCustomIndexerExample(t *testing.T) {
	s := newScene(t, 1)
	large := stacktest.NamedIndex(t, s.index.Engine, "large-orders")
	s.topic.ProduceValues(`{"customer":"c1","lines":[{"quantity":2,"cents":250}]}`, `{"customer":"c2","lines":[{"quantity":3,"cents":50000}]}`)
	stacktest.Start(t, stacktest.Command(t, stacktest.Build(t, "examples/custom-indexer"), s.config(), "run"))
	s.topic.WaitCommitted(s.group)
	s.wantCounts(2, 0)
	if hits := phraseHits(s.index, "totalCents", "500"); len(hits) != 1 {
		t.Errorf("%d orders have a total of 500", len(hits))
	}
	if order := onlyDocument(t, large); order.Get("totalCents").Int() != 150_000 || large.Call(http.MethodGet, "", "").Get("*.mappings.properties.customer.type").Str != "keyword" {
		t.Errorf("large-orders holds %s", order.Raw)
	}
}
