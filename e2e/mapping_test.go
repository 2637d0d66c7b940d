package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry/registrytest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

// paste runs the command on the scene's topic, and puts the block that it prints into the config.
func (s *scene) paste() (output string) {
	s.t.Helper()
	output, stderr, _ := stacktest.Output(s.t, s.config(), "mapping", "--last", "1000")
	from, to := strings.Index(output, `"indexMappings": {`), strings.LastIndex(output, "\n}\n")
	if from < 0 || to < 0 {
		s.t.Fatalf("no mappings in:\n%s%s", output, stderr)
	}
	s.sink = output[from : to+len("\n}")]
	return output
}

// randomMessages gives each field one or two families of values, and every fifth message something awkward.
func randomMessages(seed uint64, count int) (messages []string) {
	r := rand.New(rand.NewPCG(seed, 0))
	families := [][]string{
		{"true", "false"},
		{"0", "-7", "16777217"},
		{"9007199254740993", "-9223372036854775808"},
		{"9223372036854775808", "0.12345678901234567890123"},
		{"0.75", "1e3", "-0.0"},
		{"1798899299411"},
		{`"12"`, `"0.5"`},
		{`"2024-02-29"`, `"2024-02-29T10:00Z"`, `"2024-02-29T10:00:00.5+0200"`, `"2024-02-29T10:00:00-11:30"`},
		{`"2024-02-29T10:00:00.123456789Z"`},
		{`"0001-01-01T00:00:00Z"`, `"9999-12-31T23:59:59.999999"`, `"1970-01-01T00:00:00+01:00"`},
		{`"2024-02-29 10:00:00"`, `"2024-02-29 10:00:00.120"`, `"2024/02/29"`, `"2024/02/29 10:00:00"`},
		{`"2023-02-29"`, `"2024-02-29T25:00:00Z"`, `"2024-02-29 1:00:00"`},
		{`"192.0.2.1"`, `"2001:db8::1"`, `"::ffff:192.0.2.1"`},
		{`""`, `"N/A"`, `"007"`, `"192.0.2.01"`, `"two words"`, "1e999"},
		{`"the payment was held for a second review"`, `"配送很快ありがとうございました"`},
		{"null", "[]", "[null]"},
	}
	pick := func(family int) string { return families[family][r.IntN(len(families[family]))] }
	rare := []string{
		`"_id":1`, `"":1`, `"n":-1`, `"kebridge":1`, `"user":"nobody"`, `"user.name.first":"a"`, `"@timestamp":"2024-13-01"`, `"@timestamp":{}`,
		`"blob":"` + strings.Repeat("x", 40_000) + `"`, `"deep":` + strings.Repeat(`{"a":`, 21) + "1" + strings.Repeat("}", 21),
		`"a \"b\" ${C}*":1`, `"properties":{"type":1}`, `"empty":{}`,
	}
	rareInFlat := []string{`"none"`, `{"a":1,"a":2}`, `{"a":"` + strings.Repeat("x", 40_000) + `"}`, `[{"":[1,{"b":null}]}]`}
	usual := make([][2]int, 120)
	for i := range usual {
		usual[i] = [2]int{i % len(families), r.IntN(len(families))}
		if i < 2*len(families) {
			usual[i][1] = usual[i][0]
		}
	}
	for n := range count {
		members := []string{fmt.Sprintf(`"n":%d`, n)}
		for i, of := range usual {
			name, value := fmt.Sprintf("f%d%s", i, []string{"", "Id", "_at"}[i%3]), pick(of[r.IntN(2)])
			if r.IntN(5) == 0 {
				value = "[" + value + ",[" + pick(of[0]) + "]]"
			}
			if r.IntN(4) == 0 {
				members = append(members, fmt.Sprintf(`%q:%s`, name, value))
			}
		}
		sessions := fmt.Sprintf(`{"%x":{"state":%s}}`, r.Uint64(), pick(r.IntN(len(families))))
		switch k := n / 5; {
		case n%5 > 0:
			members = append(members, `"user":{"name":"a"},"@timestamp":`+[]string{"1798899299", "1798899299411", `"2024-02-29"`}[n%3])
		case k < len(rare):
			members = append(members, rare[k])
		case k-len(rare) < len(rareInFlat):
			sessions = rareInFlat[k-len(rare)]
		}
		messages = append(messages, `{"sessions":`+sessions+","+strings.Join(members, ",")+"}")
	}
	return messages
}

func TestEnginesRescueOnlyTheMessagesThatMappingNames(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, url string) {
		const count = 200
		s := newSceneOn(t, url, 1)
		s.topic.ProduceValues(randomMessages(1, count)...)
		report, _, code := stacktest.Output(t, s.config(), "mapping", "--last", "1000", "--json")
		if status, _ := stacktest.Request(t, http.MethodGet, s.index.URL(), ""); code != 1 || status != http.StatusNotFound || len(s.topic.Committed(s.group)) > 0 {
			t.Errorf("exit code %d, status %d for the index, and the offsets %v", code, status, s.topic.Committed(s.group))
		}
		named := make(map[string]string)
		for _, misfit := range gjson.Get(report, "indices.0.misfits").Array() {
			named[misfit.Get("message").Str] = misfit.Get("reason").Str
		}
		s.paste()
		s.drain()
		s.wantCounts(count, 0)
		for _, source := range s.index.Documents() {
			rescued := source.Get("kebridge.rescued")
			message := fmt.Sprintf("%s/0@%d", s.topic.Name, source.Get("kebridge.kafka.offset").Int())
			if rescued.Exists() && named[message] == "" {
				t.Errorf("%s was not named, and is rescued: %s", message, rescued.Get("reason"))
			} else if rescued.Exists() {
				delete(named, message)
			}
		}
		if len(named) > 0 {
			t.Errorf("these were named, and fit: %v", named)
		}
		if again, _, _ := stacktest.Output(t, s.config(), "mapping", "--last", "1000"); !strings.Contains(again, "is mapped like this already") {
			t.Errorf("the index differs from the mapping that made it:\n%s", again)
		}
	})
}

func TestEnginesKeepLaterValuesUnderASuggestedMapping(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, url string) {
		s := newSceneOn(t, url, 1)
		var sample []string
		for n := range 30 {
			sample = append(sample, fmt.Sprintf(`{"orderId":%d,"price":1,"code":"a","from":"192.0.2.1","paid":"2024-02-29","tags":{"k%[1]d":"v"}}`, n))
		}
		s.topic.ProduceValues(sample...)
		s.paste()
		long, immense := strings.Repeat("y", 5000), strings.Repeat("filler ", 6000)
		s.topic.ProduceValues(`{"price":0.75}`, `{"price":9007199254740993}`, `{"orderId":1.5}`, `{"paid":1798899299}`, `{"from":"unknown"}`,
			`{"code":"`+long+`"}`, `{"code":"`+immense+`needle"}`, `{"tags":{"new":"`+immense+`pin"}}`, `{"tags":{"other":"thimble"}}`)
		s.drain()
		for _, query := range []string{
			"price:[0.7 TO 0.8]", "price.exact:9007199254740993", "kebridge.rescued.fields:orderId", "kebridge.rescued.fields:paid",
			"unknown", "code:" + long, "needle", "pin", "thimble",
		} {
			if hits := s.index.Search(fmt.Sprintf(`{"size":0,"query":{"query_string":{"lenient":true,"query":%q}}}`, query)).Get("hits.total.value").Int(); hits != 1 {
				t.Errorf("%.40s finds %d documents, want 1", query, hits)
			}
		}
	})
}

func TestMappingShowsHowTheLiveIndexDiffers(t *testing.T) {
	s := newScene(t, 1)
	s.index.Call(http.MethodPut, "", `{"mappings":{"properties":{"price":{"type":"long"}}}}`)
	s.topic.ProduceValues(`{"price":1}`, `{"price":0.75}`)
	if output := s.paste(); !strings.Contains(output, "price is long, not double") || !strings.Contains(output, "kebridge rebuild") {
		t.Errorf("got:\n%s", output)
	}
}

func TestMappingWorksWithoutAnEngine(t *testing.T) {
	t.Parallel()
	registry := registrytest.New()
	registry.Add("avro", decode.Schema{Text: `"string"`})
	registry.Add("avro", decode.Schema{Text: `{"type":"record","name":"R","fields":[{"name":"n","type":["null","long"]},{"name":"user_id","type":"string"}]}`})
	registry.Add("proto", decode.Schema{Type: "PROTOBUF", Text: `syntax = "proto3"; message R { int64 n = 1; string user_id = 2; }`})
	registry.Add("json", decode.Schema{Type: "JSON", Text: `{"type":"object","properties":{"n":{"type":"integer"},"user_id":{"type":"string"}}}`})
	server, gone := httptest.NewServer(registry), httptest.NewServer(nil)
	defer server.Close()
	gone.Close()
	config := client.Config{Broker: gone.Listener.Addr().String(), Topic: "t", Group: "g", Engine: gone.URL, Index: "Main", Source: fmt.Sprintf(`"schemaRegistry":{"url":%q}`, server.URL)}
	for _, subject := range []string{"avro", "proto", "json"} {
		report, stderr, code := stacktest.Output(t, config.JSON(), "mapping", "--subject", subject, "--json")
		if got := gjson.Get(report, "indices.0.[name,fields.#.type]").Raw; code != 0 || got != `["Main",["long","keyword"]]` || !strings.Contains(report, "not compared") {
			t.Errorf("%s: exit code %d:\n%s%s", subject, code, report, stderr)
		}
	}

	config.Transform = `"filters":[{"type":"rename","field":"a","target":"b"}],"big":{"if":"$.b > 1"}`
	if _, stderr, code := stacktest.Output(t, config.JSON(), "mapping", "--subject", "avro"); code == 0 || !strings.Contains(stderr, "filters") {
		t.Errorf("with filters, exit code %d: %s", code, stderr)
	}
	file := filepath.Join(t.TempDir(), "sample.jsonl")
	if err := os.WriteFile(file, []byte("{\"a\":1,\"c\":true}\n{\"a\":2}\n{\"a\":\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	report, _, code := stacktest.Output(t, config.JSON(), "mapping", file, "--engine", "opensearch", "--json")
	got := make(map[string]string)
	for _, index := range gjson.Get(report, "indices").Array() {
		got[index.Get("name").Str] = strings.Join(slices.Sorted(maps.Keys(index.Get("mappings.properties").Map())), ",")
	}
	if code != 1 || !maps.Equal(got, map[string]string{"Main": "b,c", "big": "b"}) || gjson.Get(report, "deadLetters.0.message").Str != "line 3" {
		t.Errorf("exit code %d:\n%s", code, report)
	}
}
