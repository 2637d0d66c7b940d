package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
)

// manyKeys returns the members "<prefix>0":0 and so on.
func manyKeys(prefix string, count int) string {
	members := make([]string, count)
	for i := range members {
		members[i] = fmt.Sprintf(`"%s%d":%d`, prefix, i, i)
	}
	return strings.Join(members, ",")
}

type fate int

const (
	stored fate = iota
	rescued
	storedOrRescued
	deadLetter
)

// awkward lists messages that real producers send. Each has a word to be found by, under a field or under "*".
func awkward() []struct {
	value, word, field string
	fate               fate
} {
	return []struct {
		value, word, field string
		fate               fate
	}{
		{`{"msg":"alder","count":1,"who":{"name":"kit"},"state":"open","at":"2031-02-03T04:05:06Z"}`, "alder", "msg", stored},
		{`{"transaction":"birch","detail":[{"path":"priority","previousValue":1,"newValue":3}]}`, "birch", "transaction", stored},
		{`{"detail":[{"path":"assignee","previousValue":"cedar","newValue":null},{"path":"done","previousValue":false,"newValue":true}]}`, "cedar", "*", rescued},
		{`{"who":"dogwood"}`, "dogwood", "*", rescued},
		{`{"state":{"code":"elm"}}`, "elm", "*", rescued},
		{`{"at":"soon","msg":"fir"}`, "fir", "msg", rescued},
		{`{"count":"n/a","msg":"ginkgo"}`, "ginkgo", "msg", rescued},
		{`{"count":18446744073709551615,"msg":"hazel"}`, "hazel", "msg", stored},
		{`{"labels":{"app":"web","app.kubernetes.io/name":"ironwood"}}`, "ironwood", "*", rescued},
		{`{"":7,"msg":"juniper"}`, "juniper", "msg", rescued},
		{`{"_id":{"$oid":"65a1f0c2"},"msg":"kauri"}`, "kauri", "msg", rescued},
		{`{"msg":"first","msg":"larch"}`, "larch", "*", rescued},
		{"\ufeff" + `{"msg":"maple"}`, "maple", "msg", stored},
		{"{\"msg\":\"caf\xe9 nutmeg\"}", "nutmeg", "*", deadLetter},
		{`[{"msg":"line\noak"},{"msg":"second"}]`, "oak", "msg", stored},
		{`"pine"`, "pine", "*", deadLetter},
		{`2031-02-03 04:05:06 ERROR quince failed to start`, "quince", "*", deadLetter},
		{strings.Repeat(`{"inner":`, 24) + `"rowan"` + strings.Repeat("}", 24), "rowan", "*", rescued},
		{`{"scores":{` + manyKeys("u", 1500) + `},"msg":"spruce"}`, "spruce", "msg", rescued},
		{"{\r\n  \"msg\": \"teak\",\r\n  \"count\": 2\r\n}\r\n", "teak", "msg", stored},

		{`{"kebridge":{"kafka":{"topic":"upas"}},"msg":"forged"}`, "upas", "kebridge.rescued.text", rescued},
		{`{"\u006bebridge.trace":"x","msg":"viburnum"}`, "viburnum", "msg", rescued},
		{`{"a..b":1,".":2,"c.":3," ":4,"msg":"willow"}`, "willow", "msg", rescued},
		{`{"at":"2031-13-45","msg":"xylosma"}`, "xylosma", "msg", rescued},
		{`{"at":"2031-12-05","count":"12","state":7,"msg":"yew"}`, "yew", "msg", stored},
		{`{"mixed":[1,"two",{"three":3}],"huge":1e999,"count":true,"who":[1],"_source":1,"msg":"zelkova"}`, "zelkova", "msg", rescued},
		{`{` + manyKeys("root", 600) + `}`, "root599", "*", rescued},
		{`{"fresh":"acacia","also":{"new":1}}`, "acacia", "fresh", stored},
		{`{"count":"tab\there\nbeech"}`, "beech", "*", rescued},
		{`{"_type":"x","_tier":"y","_tsid":1,"_doc_count":"z","msg":"cherry"}`, "cherry", "msg", storedOrRescued},
		{`{"lone":"\ud800 damson"}`, "damson", "*", storedOrRescued},
		{`{"list":` + strings.Repeat("[", 200) + `"ebony"` + strings.Repeat("]", 200) + `}`, "ebony", "*", storedOrRescued},
		{"fig " + strings.Repeat("[", 900_000), "fig", "*", deadLetter},
		{"{\"msg\":\"guava\"}\n{\"msg\":\"again\"}", "guava", "msg", stored},
	}
}

func TestEnginesMakeEveryAwkwardMessageSearchable(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s, cases := newSceneOn(t, engine, 1), awkward()
		s.sink = `"bulk":{"concurrency":1}` // the first message decides the mapping
		for _, c := range cases {
			s.topic.ProduceValues(c.value)
		}
		s.drain()

		originals := make(map[int64]string)
		for id, source := range s.index.Documents() {
			origin, _ := docid.Parse(id)
			originals[origin.Offset] = source.Get("kebridge.rescued.original").Str
		}
		for offset, c := range cases {
			original, indexed := originals[int64(offset)]
			in := s.index
			if c.fate == deadLetter {
				in = s.letters
			}
			if hits := phraseHits(in, c.field, c.word); len(hits) != 1 || indexed == (c.fate == deadLetter) {
				t.Errorf("%s: %d hits under %s, indexed: %v", c.word, len(hits), c.field, indexed)
			}
			if c.fate == stored && original != "" || c.fate == rescued && original != c.value {
				t.Errorf("%s: the rescued original is %.200q", c.word, original)
			}
		}
	})
}
