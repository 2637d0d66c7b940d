package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

func (s *scene) rescuedCount() int {
	return int(s.index.Search(`{"size":0,"track_total_hits":true,"query":{"exists":{"field":"kebridge.rescued.reason"}}}`).Get("hits.total.value").Int())
}

func (s *scene) send(values ...string) {
	s.t.Helper()
	s.topic.ProduceValues(values...)
	s.topic.WaitCommitted(s.group)
}

func TestEnginesRescueMixedTypesInTheFirstDocument(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		const event = `{"action":"edit","detail":[{"path":"owner","previousValue":"kit"},{"path":"done","previousValue":false},{"path":"rank","previousValue":4711}]}`
		s.topic.ProduceValues(event)
		if logs := s.drain(); strings.Contains(logs, "4711") {
			t.Errorf("the log quotes a value:\n%s", logs)
		}
		source := onlyDocument(t, s.index)
		if source.Get("detail").Raw != `[{"path":"owner","previousValue":"kit"},{"path":"done"},{"path":"rank"}]` ||
			source.Get("kebridge.rescued.original").Str != event || source.Get("kebridge.rescued.fields").Raw != `["detail.previousValue"]` ||
			source.Get("kebridge.kafka.topic").Str != s.topic.Name || len(phraseHits(s.index, "*", "4711")) != 1 {
			t.Errorf("stored %s", source.Raw)
		}
	})
}

func TestEnginesRescueUnderEveryKindOfMapping(t *testing.T) {
	t.Parallel()
	dates := make([]string, 12)
	for i := range dates {
		dates[i] = fmt.Sprintf(`"d%d":"2031-13-%02d"`, i, i)
	}
	for _, c := range []struct{ name, settings, mappings, value, kept string }{
		{"strict", `{}`, `{"dynamic":"strict","properties":{"a":{"type":"long"}}}`, `{"b":"word","a":1,"c":{"d":1}}`, `{"a":1}`},
		{"full", `{"mapping.total_fields.limit":16}`, `{"properties":{"a":{"type":"long"}}}`, `{"a":1,"b":"word",` + manyKeys("k", 20) + `}`, `{"a":1}`},
		{"shallow", `{"mapping.depth.limit":4}`, `{}`, `{"a":{"b":{"c":{"x":1,"d":{"e":"word"}}}}}`, `{"a":{"b":{"c":{"x":1}}}}`},
		{"immense", `{}`, `{"properties":{"k":{"type":"text","fields":{"raw":{"type":"keyword"}}}}}`, `{"a":1,"k":"word` + strings.Repeat(" x", 20_000) + `"}`, `{"a":1}`},
		{"typed", `{}`, `{"properties":{"ip":{"type":"ip"},"at":{"type":"geo_point"},"b":{"type":"byte"},"on":{"type":"boolean"}}}`, `{"ip":"word","at":{"lat":999,"lon":0},"b":300,"on":1,"a":1}`, `{"a":1}`},
		{"nested", `{}`, `{"properties":{"n":{"type":"nested","properties":{"v":{"type":"long"}}}}}`, `{"n":[{"v":1},{"v":"word"}]}`, `{"n":[{"v":1},{}]}`},
		{"endless", `{}`, `{"dynamic_templates":[{"d":{"match":"d*","mapping":{"type":"date"}}}]}`, `{"a":"word",` + strings.Join(dates, ",") + `}`, `{}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
				s := newSceneOn(t, engine, 1)
				s.sink = fmt.Sprintf(`"indexSettings":{%[1]q:%[2]s},"indexMappings":{%[1]q:%[3]s}`, s.index.Name, c.settings, c.mappings)
				s.topic.ProduceValues(c.value)
				s.drain()
				source := onlyDocument(t, s.index)
				kept, _, _ := strings.Cut(source.Raw, `"kebridge":`)
				if strings.TrimSuffix(kept, ",")+"}" != c.kept || source.Get("kebridge.rescued.original").Str != c.value || len(phraseHits(s.index, "*", "word")) != 1 {
					t.Errorf("stored %.1000s", source.Raw)
				}
			})
		})
	}
}

func TestARefusalIsRememberedUntilTheMappingChanges(t *testing.T) {
	s := newScene(t, 1)
	s.index.Call(http.MethodPut, "", `{"mappings":{"dynamic":"strict","properties":{"n":{"type":"long"}}}}`)
	s.run()
	s.send(`{"n":"x"}`, `{"n":1,"extra":1}`)

	s.proxy.TakeSeen()
	s.send(slices.Repeat([]string{`{"n":"y"}`, `{"n":2,"extra":2}`, `{"n":"3"}`}, 20)...)
	sent := 0
	for _, bulk := range s.proxy.Seen() {
		sent += len(bulk.Items)
	}
	if rescued := s.rescuedCount(); sent != 60 || rescued != 42 {
		t.Errorf("sent %d items for 60 messages, and rescued %d in all, want 42", sent, rescued)
	}

	s.index.Call(http.MethodPut, "/_mapping", `{"properties":{"extra":{"type":"long"}}}`)
	s.send(`{"n":4,"extra":4}`)
	if rescued := s.rescuedCount(); rescued != 42 {
		t.Errorf("rescued a message that fits the new mapping")
	}
	s.wantCounts(63, 0)
}

func TestKeysOfOneMessageDoNotUseUpTheIndex(t *testing.T) {
	s := newScene(t, 1)
	s.run()
	for i := range 4 {
		s.send(fmt.Sprintf(`{"msg":"loner%d","scores":{%s}}`, i, manyKeys(fmt.Sprintf("user%d-", i), 300)))
	}
	if fields := len(s.index.Call(http.MethodGet, "", "").Get("*.mappings.properties.scores.properties").Map()); fields != 0 || len(phraseHits(s.index, "msg", "loner3")) != 1 {
		t.Errorf("%d fields are mapped under scores", fields)
	}
	// Keys that recur are a wide stream's schema.
	wide := `{` + manyKeys("column", 300) + `}`
	s.send(wide, wide)
	s.send(wide)
	if rescued := s.rescuedCount(); rescued > 5 || len(phraseHits(s.index, "column299", "299")) < 2 {
		t.Errorf("%d messages were rescued", rescued)
	}
}

func TestWhatCannotBeRescuedIsADeadLetter(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ mappings, sink string }{
		"by choice":         {`"n":{"type":"long"}`, `"onReject":"deadLetter"`},
		"a partial update":  {`"n":{"type":"long"}`, `"documentId":"{{ $offset }}","action":"upsert","version":"none"`},
		"the field is gone": {`"n":{"type":"long"},"kebridge":{"type":"keyword"}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.sink = c.sink
			s.index.Call(http.MethodPut, "", `{"mappings":{"properties":{`+c.mappings+`}}}`)
			s.topic.ProduceValues(`{"n":1}`, `{"n":"hunter2"}`, `{"kebridge":"mine"}`)
			if logs := s.drain(); strings.Contains(logs, "hunter2") {
				t.Errorf("the log quotes a value:\n%s", logs)
			}
			s.wantCounts(1, 2)
		})
	}
}

func TestHaltStopsAtTheRecord(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"onReject":"halt"`
	s.index.Call(http.MethodPut, "", `{"mappings":{"properties":{"n":{"type":"long"}}}}`)
	s.topic.ProduceValues(`{"n":1}`, `{"n":"x"}`, `{"n":3}`)
	_, stderr, code := stacktest.Output(t, s.config(), "run")
	if code != 1 || !strings.Contains(stderr, "stopped at "+s.topic.Name+"/0@1") || !strings.Contains(stderr, "field n") || s.topic.Committed(s.group)[0] != 1 {
		t.Errorf("exit code %d, offsets %v: %s", code, s.topic.Committed(s.group), stderr)
	}
}

func TestADeadLetterHoldsTheRecordAndTheOffsetWaitsForIt(t *testing.T) {
	s := newScene(t, 1)
	bad := &kgo.Record{Key: []byte{0xfe}, Value: []byte("plain \xff words"), Headers: []kgo.RecordHeader{{Key: "a", Value: []byte("b")}, {Key: "Authorization", Value: []byte("hunter2")}}}
	s.topic.Produce(kgo.StringRecord(`{"n":1}`), bad, kgo.StringRecord(`{"n":3}`))
	block := faultproxy.Refusal{Status: 403, Type: "cluster_block_exception", Reason: "blocked by: [FORBIDDEN/8/index write (api)]"}
	s.proxy.SetRule(faultproxy.RefuseItems(block, func(item faultproxy.Item) bool { return item.Index == s.letters.Name }))
	s.run().WaitLog("its dead letter cannot be written")
	s.index.WaitCount(2)
	s.waitOffset(1)
	s.proxy.SetRule(nil)
	s.waitOffset(3)

	letter := onlyDocument(t, s.letters).Get("kebridge")
	if letter.Get("deadLetter.valueBase64").Str != base64.StdEncoding.EncodeToString(bad.Value) || letter.Get("kafka.keyBase64").Str != "/g==" ||
		letter.Get("kafka.headers").Raw != `[{"key":"a","value":"b"}]` || letter.Get("deadLetter.stage").Str != "decode" || len(phraseHits(s.letters, "*", "words")) != 1 {
		t.Errorf("the dead letter is %s", letter.Raw)
	}
}

func TestCommonRescuesKeepTheOrderOfAnIDAcrossTheirSmallerRequests(t *testing.T) {
	const keys, writes = 7, 3000
	s := newScene(t, 1)
	s.sink = `"documentId":"key"`
	s.index.Call(http.MethodPut, "", `{"mappings":{"properties":{"n":{"type":"long"}}}}`)
	var pairs []string
	for seq := range writes {
		pairs = append(pairs, fmt.Sprintf(`k%d {%1000s"n":"none","seq":%d}`, seq%keys, "", seq))
	}
	s.produceKeyed(pairs...)
	s.drain()
	s.wantCounts(keys, 0)
	documents := s.index.Documents()
	for seq := writes - keys; seq < writes; seq++ {
		if got := documents[fmt.Sprint("k", seq%keys)]; got.Get("seq").Int() != int64(seq) || !got.Get("kebridge.rescued").Exists() {
			t.Errorf("want write %d, rescued; got %s", seq, strings.Join(strings.Fields(got.Raw), ""))
		}
	}
}

func TestDeadLettersInATopic(t *testing.T) {
	s := newScene(t, 1)
	letters := stacktest.CreateTopic(t, s.topic.Broker, s.topic.Name+"-dead", 1, map[string]string{"max.message.bytes": "50000"})
	s.sink = fmt.Sprintf(`"deadLetter":{"topic":%q}`, letters.Name)
	s.topic.Produce(&kgo.Record{Key: []byte("k"), Value: []byte("plain words")}, kgo.StringRecord(strings.Repeat("long ", 20_000)))
	bridge := stacktest.Run(t, strings.Replace(s.config(), `"`+s.topic.Name+`"`, `"^`+s.topic.Name+`.*"`, 1))
	s.topic.WaitCommitted(s.group)

	byOffset := make(map[string]map[string]string)
	for _, record := range letters.Records() {
		fields := map[string]string{"key": string(record.Key), "value": string(record.Value)}
		for _, header := range record.Headers {
			fields[strings.TrimPrefix(header.Key, "__connect.errors.")] = string(header.Value)
		}
		byOffset[fields["offset"]] = fields
	}
	if whole := byOffset["0"]; whole["key"] != "k" || whole["value"] != "plain words" || whole["topic"] != s.topic.Name || whole["stage"] != "VALUE_CONVERTER" {
		t.Errorf("the first letter is %v", whole)
	}
	if cut := byOffset["1"]; cut["kebridge.errors.omitted"] != "size" || !strings.HasPrefix(cut["value"], "long long") {
		t.Errorf("the second letter is %.300v", fmt.Sprint(cut))
	}
	if strings.Contains(bridge.Logs(), letters.Name+"[") {
		t.Error("the pattern subscribed to the dead-letter topic")
	}
}

func TestHiddenValuesStayOutOfRescuesAndDeadLetters(t *testing.T) {
	s := newScene(t, 1)
	s.transform = `"filters":[{"type":"fail","if":"$.bad == true","message":"bad"},{"type":"exclude","fields":["card"]}]`
	s.index.Call(http.MethodPut, "", `{"mappings":{"properties":{"n":{"type":"long"}}}}`)
	for _, value := range []string{`{"n":1,"card":"hunter2"}`, `{"n":"x","card":"hunter2"}`, `{"bad":true,"card":"hunter2"}`, `{"card":"hunter2"`} {
		s.topic.Produce(&kgo.Record{Key: []byte("hunter2"), Value: []byte(value)})
	}
	logs := s.drain()
	s.wantCounts(2, 2)
	everything := logs + fmt.Sprint(s.proxy.Seen())
	if s.rescuedCount() != 1 || strings.Contains(everything, "hunter2") || strings.Contains(everything, "Base64") {
		t.Errorf("a hidden value got out:\n%s", everything)
	}
}

func TestMessagesPastTheLimitsAreDeadLetters(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"bulk":{"maxMessageBytes":100000}`
	s.topic.ProduceValues(`{"text":"`+strings.Repeat("word ", 30_000)+`"}`, strings.Repeat("[", 90_000), "", `{}`)
	s.drain()
	s.wantCounts(1, 3)
	for _, reason := range []string{"the message is larger than 100000 bytes", "the message is nested deeper than 512 levels", "the message is not JSON"} {
		if len(phraseHits(s.letters, "kebridge.deadLetter.reason", reason)) != 1 {
			t.Errorf("no dead letter says %q", reason)
		}
	}
}
