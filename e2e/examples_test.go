package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/preview"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filerecords"
)

// configExample is a folder of examples/ with a config, an input, its preview and a search.
type configExample struct {
	folder, input string
	// index is where search.json finds one document, which holds the text found.
	index, found string
}

func configExamples() []configExample {
	return []configExample{
		{"log4j", "input.log", "logs", "JAVA_TOOL_OPTIONS"},
		{"access-log", "input.log", "visits", "green tea, loose"},
		{"change-history", "input.jsonl", "changes", "tx-1"},
		{"debezium", "records.jsonl", "customers", "Ann"},
		{"filepulse-status", "records.jsonl", "files", "b.csv"},
		{"daily-indices", "records.jsonl", "views-2024.10.04", "/shop/tea"},
		{"kubernetes", "records.jsonl", "k8s-billing", "card declined"},
		{"otlp", "input.jsonl", "otel", "card declined"},
		{"data-stream", "records.jsonl", "readings", "17.25"},
	}
}

func (e configExample) path(file string) string {
	return filepath.Join("..", "examples", e.folder, file)
}

func (e configExample) hasRecords() bool { return e.input == "records.jsonl" }

func textOfFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestExamplesPreviewAsExpected(t *testing.T) {
	t.Parallel()
	for _, e := range configExamples() {
		args := []string{"preview", e.path(e.input), "--expect", e.path("expected.jsonl")}
		if e.hasRecords() {
			args = append(args, "--records")
		}
		wantSuccess(t, textOfFile(t, e.path("config.json")), args...)
	}
}

func TestExamplesStoreWhatTheyPreview(t *testing.T) {
	t.Parallel()
	for _, e := range configExamples() {
		t.Run(e.folder, func(t *testing.T) {
			t.Parallel()
			engine, broker, prefix := fullEngine(t), stacktest.Kafka(t), stacktest.Name(t)+"-"
			removeWithPrefix(t, engine, prefix)
			read := func(file string) string { return strings.ReplaceAll(textOfFile(t, e.path(file)), "example-", prefix) }
			parsed, err := conf.Parse([]byte(read("config.json")))
			if err != nil {
				t.Fatal(err)
			}
			config, _ := sjson.Set(string(parsed.JSON), `sourceConfig.bootstrap\.servers`, broker)
			config, _ = sjson.Set(config, "sinkConfig.node", engine)
			source := gjson.Get(config, "sourceConfig")
			group := source.Get(`group\.id`).Str
			letters := stacktest.NamedIndex(t, engine, elastic.DeadLetterIndex(group))

			topic := stacktest.CreateTopic(t, broker, source.Get("topics.0").Str, 1, map[string]string{"retention.ms": "-1"})
			file := preview.Files{Records: e.hasRecords(), Reading: filerecords.Options{RawText: true, MaxBytes: 1 << 20}}
			file.Paths, file.Stdin, file.Timestamp = []string{"-"}, strings.NewReader(read(e.input)), time.Now()
			if err := file.Read(func(in preview.Input) error {
				topic.Produce(&kgo.Record{Key: in.Record.Key, Value: in.Record.Value, Timestamp: in.Record.Timestamp})
				return nil
			}); err != nil {
				t.Fatal(err)
			}
			expected := documentsAfter(read("expected.jsonl"))
			if name := gjson.Get(config, "sinkConfig.pipeline").Str; name != "" {
				address := engine + "/_ingest/pipeline/" + name
				stacktest.Call(t, http.MethodPut, address, read("pipeline.json"))
				t.Cleanup(func() { stacktest.Request(t, http.MethodDelete, address, "") })
				expected = nil // the engine adds fields, which the search looks for
			}
			stacktest.Run(t, config)
			topic.WaitCommitted(group)

			for name, want := range expected {
				var got []string
				for _, document := range stacktest.NamedIndex(t, engine, name).Documents() {
					text := document.Raw
					if document.Get(`\@timestamp`).Type == gjson.Number && e.folder == "data-stream" { // added by the sink
						text, _ = sjson.Delete(text, `\@timestamp`)
					}
					got = append(got, text)
				}
				if slices.Sort(got); !slices.Equal(got, want) {
					t.Errorf("%s holds\n%v, want\n%v", name, got, want)
				}
			}
			wantSuccess(t, config, "verify")
			hits := stacktest.NamedIndex(t, engine, prefix+e.index).Search(read("search.json")).Get("hits.hits").Array()
			if len(hits) != 1 || !strings.Contains(hits[0].Raw, e.found) || letters.Count() != 0 {
				t.Errorf("the search finds %v, with %d dead letters", hits, letters.Count())
			}
		})
	}
}

// documentsAfter applies a preview's writes in order, and returns each index's documents, sorted.
func documentsAfter(results string) map[string][]string {
	documents := make(map[[2]string]string)
	for line := range strings.Lines(results) {
		for i, write := range gjson.Get(line, "writes").Array() {
			key := [2]string{write.Get("index").Str, write.Get("id").Str}
			if key[1] == "" {
				key[1] = fmt.Sprint(gjson.Get(line, "position").Str, " ", i)
			}
			if documents[key] = write.Get("document").Raw; write.Get("action").Str == "delete" {
				delete(documents, key)
			}
		}
	}
	byIndex := make(map[string][]string)
	for key, document := range documents {
		byIndex[key[0]] = append(byIndex[key[0]], document)
		slices.Sort(byIndex[key[0]])
	}
	return byIndex
}

// fullEngine returns an engine with scripts, ingest processors and the data stream API, which the
// test build of Elasticsearch lacks.
func fullEngine(t *testing.T) string {
	t.Helper()
	engine := stacktest.Engine(t)
	if stacktest.Call(t, http.MethodGet, engine, "").Get("version.distribution").Str != "opensearch" {
		t.Skip("the first engine is not OpenSearch")
	}
	return engine
}

// removeWithPrefix removes, when the test ends, the indices, data streams and templates that a bridge made.
func removeWithPrefix(t *testing.T, engine, prefix string) {
	t.Helper()
	t.Cleanup(func() {
		stacktest.Request(t, http.MethodDelete, engine+"/_data_stream/"+prefix+"*", "")
		for _, name := range indicesWithPrefix(t, engine, prefix) {
			stacktest.Request(t, http.MethodDelete, engine+"/"+url.PathEscape(prefix+name), "")
		}
		stacktest.Request(t, http.MethodDelete, engine+"/_index_template/*"+prefix+"*", "")
	})
}

// indicesWithPrefix returns what follows the prefix in the names of indices, sorted.
func indicesWithPrefix(t *testing.T, engine, prefix string) (names []string) {
	t.Helper()
	for name := range stacktest.Call(t, http.MethodGet, engine+"/"+prefix+"*/_settings/index.uuid", "").Map() {
		names = append(names, strings.TrimPrefix(name, prefix))
	}
	slices.Sort(names)
	return names
}
