package e2e

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// wantTypes checks "path type" pairs in every index behind a name.
func wantTypes(t *testing.T, engine, name string, pairs ...string) {
	t.Helper()
	for index, info := range stacktest.Call(t, http.MethodGet, engine+"/"+name+"/_mapping", "").Map() {
		for _, pair := range pairs {
			path, want, _ := strings.Cut(pair, " ")
			if got := info.Get("mappings.properties." + strings.ReplaceAll(strings.ReplaceAll(path, ".", ".properties."), "@", `\@`) + ".type").Str; got != want {
				t.Errorf("%s maps %s as %q, want %q", index, path, got, want)
			}
		}
	}
}

func hitsFor(index *stacktest.Index, query string) int {
	return int(index.Search(`{"size":0,"track_total_hits":true,"query":` + query + `}`).Get("hits.total.value").Int())
}

// inexact returns what status counts, as "field flaw count" in order.
func (s *scene) inexact() (counts []string) {
	s.t.Helper()
	stdout, _, _ := stacktest.Output(s.t, s.config(), "status", "--json")
	for _, entry := range gjson.Get(stdout, "kafka.inexact").Array() {
		counts = append(counts, fmt.Sprint(entry.Get("field"), " ", entry.Get("flaw"), " ", entry.Get("count")))
	}
	slices.Sort(counts)
	return counts
}

func (s *scene) wantInexact(want ...string) {
	s.t.Helper()
	if got := s.inexact(); !slices.Equal(got, want) {
		s.t.Errorf("status counts %q, want %q", got, want)
	}
}

func randomNumber(r *rand.Rand) string {
	sign := []string{"", "", "-"}[r.IntN(3)]
	switch r.IntN(7) {
	case 0:
		return fmt.Sprintf("%s%d.%02d", sign, r.IntN(50), 1+r.IntN(99))
	case 1:
		return fmt.Sprintf("%s%d", sign, 1<<24+r.IntN(4))
	case 2:
		return fmt.Sprintf("%s%d.%06d", sign, r.IntN(1e9), 1+r.IntN(999_999))
	case 3:
		return fmt.Sprintf("%s%d", sign, 1<<53-2+r.Int64N(6))
	case 4:
		return fmt.Sprintf("%s%de%d", sign, 1+r.IntN(9), r.IntN(12)-6)
	case 5:
		return fmt.Sprintf("%s%d0", sign, 1<<62+r.Int64N(2))
	}
	return fmt.Sprintf("%s%d", sign, 1+r.IntN(3))
}

// Each field gets numbers of mixed kinds in an order of its own, over several partitions and so in concurrent requests.
func TestEnginesFindAndAddUpNumbersInAnyOrder(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		const fields, rounds, perRound = 24, 3, 4
		s, r := newSceneOn(t, engine, 3), rand.New(rand.NewPCG(13, 1))
		names, values := make([]string, fields), make([][]string, fields)
		for f := range names {
			names[f] = fmt.Sprintf([]string{"amount%d", "item%d_id", "box.size%d"}[f%3], f)
		}
		s.run()
		for round := range rounds {
			var records []*kgo.Record
			for n := range perRound * fields {
				f, value := n%fields, randomNumber(r)
				records = append(records, &kgo.Record{Partition: r.Int32N(3), Value: fmt.Appendf(nil, `{"of":%d,"n":%d,%q:%s}`, f, round*perRound+n/fields, names[f], value)})
				values[f] = append(values[f], value)
			}
			s.topic.Produce(records...)
			s.topic.WaitCommitted(s.group)
		}
		s.wantCounts(fields*rounds*perRound, 0)

		exact := func(text string) *big.Rat { number, _ := new(big.Rat).SetString(text); return number }
		rescued, counted := make(map[[2]int64]bool), strings.Join(s.inexact(), "\n")
		for _, source := range s.index.Documents() {
			rescued[[2]int64{source.Get("of").Int(), source.Get("n").Int()}] = source.Get("kebridge.rescued").Exists()
		}
		for f, name := range names {
			isLong := s.index.Call(http.MethodGet, "/_mapping/field/"+name, "").Get("*.mappings.*.mapping.*.type").Str == "long"
			sum, size, rounded := new(big.Rat), new(big.Rat), false
			var kept []string
			for n, value := range values[f] {
				if number := exact(value); !rescued[[2]int64{int64(f), int64(n)}] {
					kept = append(kept, value)
					sum.Add(sum, number)
					size.Add(size, new(big.Rat).Abs(number))
				} else if !isLong || number.IsInt() && number.Num().IsInt64() {
					t.Errorf("%s: %s was rescued, and its field could hold it", name, value)
				}
			}
			for _, value := range kept {
				query := fmt.Sprintf(`{"term":{%q:%s}}`, name, value)
				want := len(slices.DeleteFunc(slices.Clone(kept), func(other string) bool { return exact(other).Cmp(exact(value)) != 0 }))
				if !isLong && new(big.Rat).Abs(exact(value)).Cmp(exact("9007199254740992")) >= 0 {
					query, rounded = fmt.Sprintf(`{"term":{"%s.exact":%q}}`, name, value), true
				}
				if got := hitsFor(s.index, query); got != want {
					t.Errorf("%s finds %d of %q, want %d", query, got, values[f], want)
				}
			}
			if rounded && !strings.Contains(counted, name+" rounded-with-copy") && !strings.Contains("\n"+counted, "\n rounded-with-copy") {
				t.Errorf("%s has rounded values, and status counts only:\n%s", name, counted)
			}
			// The engine adds up in doubles, whatever the field's type.
			got := exact(s.index.Search(fmt.Sprintf(`{"size":0,"aggs":{"sum":{"sum":{"field":%q}}}}`, name)).Get("aggregations.sum.value").Raw)
			if miss := new(big.Rat).Sub(got, sum); miss.Abs(miss).Cmp(size.Mul(size, exact("1e-15"))) > 0 {
				t.Errorf("%s: %q add up to %s, want %s", name, kept, got.FloatString(6), sum.FloatString(6))
			}
		}
		s.tally(0, fmt.Sprintf("indexed=%d rescued=%d", fields*rounds*perRound-s.rescuedCount(), s.rescuedCount()), "verify")
	})
}

func TestEnginesKeepFractionsAfterAWholeNumberUnderEveryKindOfName(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"index", "template", "writeAliases", "dataStreams", "their stream"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			stacktest.EachEngine(t, func(t *testing.T, name, engine string) {
				if strings.Contains(strings.ToLower(kind), "stream") && !strings.HasPrefix(name, "os") {
					t.Skip("this build has no data streams")
				}
				s := newSceneOn(t, engine, 1)
				all := s.index
				switch kind {
				case "index":
					s.withSuffix("")
				case "template":
					all = stacktest.NamedIndex(t, engine, s.withSuffix("-{{ $.day }}")+"-*")
				case "their stream":
					stacktest.Call(t, http.MethodPut, engine+"/_index_template/"+all.Name, fmt.Sprintf(`{"index_patterns":[%q],"data_stream":{}}`, all.Name))
					s.withSuffix("")
				default:
					s.withSuffix("")
					s.sink = fmt.Sprintf(`%q:[%q]`, kind, all.Name)
				}
				s.run()
				s.send(`{"day":1,"price":1,"big":9007199254740993,"small":1,"shareId":0.5}`)
				s.send(`{"day":1,"price":1.5}`, `{"day":1,"price":0.99}`)
				if kind != "index" && kind != "template" {
					all.Call(http.MethodPost, "/_rollover", "")
				}
				// A new index of the series meets the other kind of number first.
				s.send(`{"day":2,"price":19.99,"big":2,"small":1000000000000000,"shareId":2}`, `{"day":2,"price":-0.5}`)
				wantTypes(t, engine, all.Name, "price double", "big long", "small double", "shareId double")
				sum := all.Search(`{"size":0,"sort":["big","small"],"aggs":{"sum":{"sum":{"field":"price"}}}}`).Get("aggregations.sum.value").Num
				if fmt.Sprintf("%.9f", sum) != "22.980000000" || hitsFor(all, `{"term":{"price":1.5}}`) != 1 || hitsFor(all, `{"term":{"big":9007199254740992}}`) != 0 {
					t.Errorf("the prices add up to %v, or a search finds another value than its own", sum)
				}
				s.wantInexact()
			})
		})
	}
}

func TestEnginesLetTheUsersMappingsWin(t *testing.T) {
	t.Parallel()
	const theirs = `{"dynamic_templates":[{"counts":{"match":"count*","mapping":{"type":"keyword"}}},{"parts":{"match":"parts","mapping":{"type":"nested"}}}],"properties":{"n":{"type":"integer"}}}`
	for kind, body := range map[string]string{
		"_template":       `{"index_patterns":[%q],"mappings":` + theirs + `}`,
		"_index_template": `{"index_patterns":[%q],"template":{"mappings":` + theirs + `}}`,
		"indexMappings":   `"indexMappings":{%q:` + theirs + `}`,
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
				s := newSceneOn(t, engine, 1)
				if s.sink = fmt.Sprintf(body, s.index.Name); kind != "indexMappings" {
					stacktest.Call(t, http.MethodPut, engine+"/"+kind+"/"+s.index.Name, s.sink)
					t.Cleanup(func() { stacktest.Call(t, http.MethodDelete, engine+"/"+kind+"/"+s.index.Name, "") })
					s.sink = ""
				}
				s.run()
				s.send(`{"count":1,"countOfAll":9007199254740993,"n":1,"price":1,"parts":[{"a":9007199254740993}]}`)
				s.send(`{"parts":[{"b":9007199254740993,"c":1}]}`)
				wantTypes(t, engine, s.index.Name, "count keyword", "countOfAll keyword", "n integer", "price double", "parts nested", "parts.b long", "parts.c double")
			})
		})
	}
}

func TestEnginesLeaveVectorsAndChosenTypesToTheEngine(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s, plain := newSceneOn(t, engine, 1), stacktest.NewIndex(t, engine)
		value := `{"n":1,"embedding":[0.25` + strings.Repeat(",0.5", 199) + `]}`
		plain.Call(http.MethodPost, "/_doc", value)
		vector := plain.Call(http.MethodGet, "/_mapping", "").Get("*.mappings.properties.embedding.type").Str
		s.topic.ProduceValues(value)
		s.drain()
		wantTypes(t, engine, s.index.Name, "n double", "embedding "+strings.Replace(vector, "float", "double", 1))

		s.index, s.group, s.sink = stacktest.NewIndex(t, engine), s.group+"-2", fmt.Sprintf(`"dynamicMapping":"engine","deadLetter":{"index":%q}`, s.letters.Name)
		s.drain()
		wantTypes(t, engine, s.index.Name, "n long", "embedding "+vector)
	})
}

func TestEnginesCountWhatAnExistingIndexCuts(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 2)
		s.index.Call(http.MethodPut, "", `{"mappings":{"properties":{"at":{"type":"date"}}}}`)
		values := []string{`{"price":1,"score":1.5}`, `{"price":0.99,"score":16777217}`, `{"price":"19.99","score":19.99}`, `{"price":2.0,"at":1798899299}`}
		s.topic.ProduceValues(values...)
		if logs := s.drain(); !strings.Contains(logs, "kebridge rebuild") || strings.Contains(logs, "19.99") {
			t.Errorf("the log names no remedy, or quotes a value:\n%s", logs)
		}
		s.topic.Produce(&kgo.Record{Partition: 1, Value: []byte(values[1])}, &kgo.Record{Value: []byte(`{"price":0.5}`)})
		s.drain()
		s.wantInexact("at not-millis 1", "price cut 4", "score rounded 2")
		if stdout, _, _ := stacktest.Output(t, s.config(), "status"); !strings.Contains(stdout, "lose the fraction") {
			t.Errorf("status prints:\n%s", stdout)
		}
		wantTypes(t, engine, s.index.Name, "price long", "score float")
		s.tally(0, "indexed=6", "verify")
	})
}

func TestEnginesStoreTheTimeThatANumberMeans(t *testing.T) {
	t.Parallel()
	for _, stream := range []bool{false, true} {
		t.Run(fmt.Sprint("stream=", stream), func(t *testing.T) {
			t.Parallel()
			stacktest.EachEngine(t, func(t *testing.T, name, engine string) {
				if stream && !strings.HasPrefix(name, "os") {
					t.Skip("this build has no data streams")
				}
				s := newSceneOn(t, engine, 1)
				if s.sink = `"documentId":"key"`; stream {
					s.rollingAs("dataStreams")
					s.sink += `,"documentId":"key"`
				}
				times := []string{"1798899299.411502", "1798899299", "1798899299411", "1798899299411502", "1798899299411502999", `"1798899299"`, "1.798899299411e9"}
				for i, at := range times {
					s.produceKeyed(fmt.Sprintf(`k%d {"@timestamp":%s,"seen":"2027-01-02"}`, i, at))
				}
				s.produceKeyed(`none {"@timestamp":null,"city":"oslo"}`, `odd {"@timestamp":"2020-01-01","seen":1798899299}`)
				s.drain()
				if got := hitsFor(s.index, `{"range":{"@timestamp":{"gte":"2027-01-02T14:14:59Z","lt":"2027-01-02T14:15:00Z"}}}`); got != len(times) {
					t.Errorf("%d of %d documents are in their second: %v", got, len(times), s.index.Documents())
				}
				documents := s.index.Documents()
				if documents["k0"].Get(`\@timestamp`).Str != "2027-01-02T14:14:59.411502Z" || documents["k2"].Get(`\@timestamp`).Raw != times[2] ||
					documents["none"].Get("city").Str != "oslo" || documents["odd"].Get("kebridge.rescued.fields").Raw != `["seen"]` {
					t.Errorf("stored %v", documents)
				}
				s.tally(0, "indexed=8 rescued=1", "verify")
			})
		})
	}
}

func TestKeysThatComeOnceLeaveRoomForThoseThatRecur(t *testing.T) {
	s := newScene(t, 1)
	s.run()
	for i := range 8 {
		members := make([]string, 70)
		for k := range members {
			members[k] = fmt.Sprintf(`"key%d-%d":"word%d"`, i, k, i)
		}
		s.topic.ProduceValues(`{` + strings.Join(members, ",") + `}`)
	}
	s.topic.WaitCommitted(s.group)
	s.send(slices.Repeat([]string{`{"orderId":"order-1",` + manyKeys("column", 100) + `}`}, 50)...)
	if found := hitsFor(s.index, `{"match":{"orderId":"order-1"}}`); found < 49 || len(phraseHits(s.index, "*", "word7")) != 1 {
		t.Errorf("%d of 50 orders are found by their id, or a rescued word is not", found)
	}
}

func TestEnginesWarnOnlyOfADefinitionThatChanged(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		const definition = `"indexSettings":{%[1]q:{"number_of_replicas":0,"analysis":{"analyzer":{"own":{"type":"standard","stopwords":[%[3]q]}}}}},` +
			`"indexMappings":{%[1]q:{"properties":{"price":{"type":"double","null_value":0,"index":true},` +
			`"title":{"type":"text","copy_to":"all","fields":{"words":{"type":"text","analyzer":%[2]q}}},"all":{"type":"text"}}}}`
		s.sink = fmt.Sprintf(definition, s.index.Name, "own", "a")
		if logs := s.drain(); strings.Contains(logs, "otherwise than configured") {
			t.Errorf("a new index is said to differ:\n%s", logs)
		}
		s.sink = fmt.Sprintf(definition, s.index.Name, "simple", "the")
		if logs := s.drain(); !strings.Contains(logs, "title.words has analyzer own, not simple; the setting index.analysis.analyzer.own.stopwords differs") {
			t.Errorf("the log does not name the changes:\n%s", logs)
		}
	})
}
