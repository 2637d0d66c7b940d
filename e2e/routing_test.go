package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

const (
	codeIsKeyword = `{"properties":{"code":{"type":"keyword"}}}`
	byTeam        = "-{{ $.team }}"
)

// withSuffix has the scene write to a default index of its name and a suffix, and returns the part
// before that. It cleans up whatever begins with it.
func (s *scene) withSuffix(suffix string) (stem string) {
	stem, engine := s.index.Name, s.index.Engine
	removeWithPrefix(s.t, engine, stem)
	s.index = &stacktest.Index{Name: stem + suffix, Engine: engine}
	return stem
}

// defineCode returns a member of sinkConfig that maps code as a keyword in the default index.
func (s *scene) defineCode() string {
	return fmt.Sprintf(`"indexMappings":{%q:%s}`, s.index.Name, codeIsKeyword)
}

// wantCodeMapped checks the mapping of every index behind a name.
func wantCodeMapped(t *testing.T, engine, name string) {
	t.Helper()
	mappings := stacktest.Call(t, http.MethodGet, engine+"/"+name+"/_mapping", "")
	if types := mappings.Get("@values.#.mappings.properties.code.type").Array(); len(types) == 0 || len(types) != len(mappings.Map()) ||
		slices.ContainsFunc(types, func(kind gjson.Result) bool { return kind.Str != "keyword" }) {
		t.Errorf("%s is not mapped as configured: %.500s", name, mappings.Raw)
	}
}

func wantIndices(t *testing.T, engine, stem string, suffixes ...string) {
	t.Helper()
	if got := indicesWithPrefix(t, engine, stem); !slices.Equal(got, suffixes) {
		t.Errorf("the indices end in %q, want %q", got, suffixes)
	}
}

// deliver produces one message, and waits until it is committed.
func (s *scene) deliver(value string) {
	s.t.Helper()
	s.topic.ProduceValues(value)
	s.topic.WaitCommitted(s.group)
}

func TestEnginesKeepMessageTextInsideTheTemplate(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		stem := s.withSuffix(byTeam)
		s.sink = s.defineCode()
		for _, team := range []string{"Blue", "blue", "../_all,*", "<x{now/d}>", "a+b %2F", "İÇ\n", strings.Repeat("x", 300)} {
			s.topic.ProduceValues(fmt.Sprintf(`{"team":%q,"code":1}`, team))
		}
		s.topic.ProduceValues(`{"code":2}`)
		s.drain()
		wantIndices(t, engine, stem, "-..__all__", "-_x{now_d}_", "-a+b_%2f", "-blue", "-iç_")
		wantCodeMapped(t, engine, stem+"*")
		if documents, letters := stacktest.NamedIndex(t, engine, stem+"-blue").Count(), s.letters.Count(); documents != 2 || letters != 2 {
			t.Errorf("%d documents of team blue and %d dead letters, want 2 and 2", documents, letters)
		}
	})
}

func TestAnIndexIsNamedAfterItsTopic(t *testing.T) {
	s := newScene(t, 1)
	named := stacktest.NamedIndex(t, s.index.Engine, s.index.Name+".shop.baskets")
	s.topic = stacktest.CreateTopic(t, s.topic.Broker, s.index.Name+".Shop.Baskets", 1, nil)
	s.index = &stacktest.Index{Name: "{{ $topic }}", Engine: named.Engine}
	s.topic.ProduceValues(`{"n":1}`)
	s.drain()
	onlyDocument(t, named)
}

func TestDatedIndicesGoByTheRecordsOwnDate(t *testing.T) {
	s := newScene(t, 1)
	stem := s.withSuffix("-{{ date($timestamp, 'yyyy.MM.dd') }}")
	s.topic = stacktest.CreateTopic(t, s.topic.Broker, stacktest.Name(t), 1, map[string]string{"retention.ms": "-1"})
	midnight := time.Date(2024, time.October, 5, 0, 0, 0, 0, time.UTC)
	s.topic.Produce(&kgo.Record{Value: []byte(`{"n":1}`), Timestamp: midnight.Add(-time.Millisecond)})
	s.drain()
	s.proxy.TakeSeen()
	s.topic.Produce(&kgo.Record{Value: []byte(`{"n":2}`), Timestamp: midnight})
	s.drain()
	if seen := s.proxy.Seen(); len(seen) != 1 || len(seen[0].Items) != 1 {
		t.Errorf("a restart sent %v, want the new record alone", seen)
	}

	s.group, s.sink = stacktest.Name(t), fmt.Sprintf(`"deadLetter":{"index":%q}`, s.letters.Name) // reads it all again
	s.drain()
	wantIndices(t, s.index.Engine, stem, "-2024.10.04", "-2024.10.05")
	for _, day := range []string{"-2024.10.04", "-2024.10.05"} {
		onlyDocument(t, stacktest.NamedIndex(t, s.index.Engine, stem+day))
	}
}

func TestNewIndicesStopAtTheLimit(t *testing.T) {
	s := newScene(t, 1)
	stem := s.withSuffix(byTeam)
	s.sink = `"maxNewIndices":2,"bulk":{"concurrency":1}`
	stacktest.NamedIndex(t, s.index.Engine, stem+"-old").Call(http.MethodPut, "", "")
	for _, team := range []string{"a", "b", "c", "d", "a", "old"} {
		s.topic.ProduceValues(fmt.Sprintf(`{"team":%q}`, team))
	}
	s.drain()
	wantIndices(t, s.index.Engine, stem, "-a", "-b", "-old")
	if letters := fmt.Sprint(s.letters.Documents()); s.letters.Count() != 2 || !strings.Contains(letters, "sinkConfig.maxNewIndices") {
		t.Errorf("the dead letters are %s", letters)
	}
	s.sink = ""
	wantSuccess(t, s.config(), "replay")
	wantIndices(t, s.index.Engine, stem, "-a", "-b", "-c", "-d", "-old")
	wantSuccess(t, s.config(), "verify")
}

func TestEnginesBringBackADeletedIndex(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		stem := s.withSuffix("")
		s.sink, s.transform = s.defineCode(), fmt.Sprintf(`%q:{"if":"true","indexMappings":%s}`, stem+byTeam, codeIsKeyword)
		s.run()
		s.deliver(`{"team":"a","code":1}`)
		stacktest.Call(t, http.MethodDelete, engine+"/"+stem+","+stem+"-a", "")
		s.deliver(`{"team":"a","code":2}`)
		wantIndices(t, engine, stem, "", "-a")
		wantCodeMapped(t, engine, stem+"*")
	})
}

func TestEnginesKeepAWriteAliasAsConfigured(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		alias := s.index
		stem := s.withSuffix("")
		s.sink = fmt.Sprintf(`%s,"writeAliases":[%q]`, s.defineCode(), stem)
		s.run()
		s.deliver(`{"code":1}`)
		alias.Call(http.MethodPost, "/_rollover", "")
		s.deliver(`{"code":2}`)
		stacktest.Call(t, http.MethodDelete, engine+"/"+stem+"-*/_alias/"+stem, "")
		s.deliver(`{"code":3}`)
		wantIndices(t, engine, stem, "-000001", "-000002")
		wantCodeMapped(t, engine, stem)
		if all, latest := alias.Count(), stacktest.NamedIndex(t, engine, stem+"-000002").Count(); all != 3 || latest != 2 {
			t.Errorf("%d documents, %d of them in the latest index; want 3 and 2", all, latest)
		}

		stacktest.Call(t, http.MethodDelete, engine+"/"+stem+"-000001,"+stem+"-000002", "")
		s.deliver(`{"code":4}`)
		wantIndices(t, engine, stem, "-000001")
		onlyDocument(t, alias)
	})
}

func TestSomeoneElsesAliasIsWaitedFor(t *testing.T) {
	s := newScene(t, 1)
	behind := stacktest.NewIndex(t, s.index.Engine)
	behind.Call(http.MethodPut, "", fmt.Sprintf(`{"aliases":{%q:{}}}`, s.index.Name))
	bridge := s.run()
	s.deliver(`{"n":1}`)
	behind.Call(http.MethodDelete, "/_alias/"+s.index.Name, "")
	s.topic.ProduceValues(`{"n":2}`)
	bridge.WaitLog("is gone; put it back")
	behind.Call(http.MethodPut, "/_alias/"+s.index.Name, "")
	behind.WaitCount(2)
}

func TestADataStreamComesBackAndTakesEachRecordOnce(t *testing.T) {
	s := newSceneOn(t, fullEngine(t), 1)
	stream, engine := s.index, s.index.Engine
	s.withSuffix("")
	s.sink = fmt.Sprintf(`%s,"dataStreams":[%q]`, s.defineCode(), stream.Name)
	s.proxy.SetRule(faultproxy.First(1, faultproxy.Always(faultproxy.Fault{DropAfter: true})))
	s.run()
	s.deliver(`{"code":1}`)
	if !onlyDocument(t, stream).Get(`\@timestamp`).Exists() {
		t.Error("the document has no @timestamp")
	}
	stacktest.Call(t, http.MethodDelete, engine+"/_data_stream/"+stream.Name, "")
	s.deliver(`{"code":2}`)
	stacktest.Call(t, http.MethodGet, engine+"/_data_stream/"+stream.Name, "")
	wantCodeMapped(t, engine, stream.Name)
	onlyDocument(t, stream)
}

func TestEnginesChooseTheIDsOfATimeSeries(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, name, engine string) {
		if name != "es8" && name != "es9" {
			t.Skip("the engine has no time series")
		}
		// The test build has no module to give a stream's indices their span of time, so this is a plain index.
		s := newSceneOn(t, engine, 1)
		s.sink = fmt.Sprintf(`"indexSettings":{%[1]q:{"index.mode":"time_series","index.routing_path":["host"],
			"index.time_series.start_time":"2024-01-01T00:00:00Z","index.time_series.end_time":"2025-01-01T00:00:00Z"}},
			"indexMappings":{%[1]q:{"properties":{"@timestamp":{"type":"date"},"host":{"type":"keyword","time_series_dimension":true}}}}`, s.index.Name)
		s.topic.ProduceValues(`{"@timestamp":"2024-10-04T12:00:00Z","host":"a","load":1}`, `{"@timestamp":"2024-10-04T12:00:00Z","host":"b","load":2}`)
		s.drain()
		s.wantCounts(2, 0)
		if sent := s.proxy.Seen()[0].Items[0]; sent.ID != "" {
			t.Errorf("the bridge sent %s", sent.Meta)
		}
		wantSuccess(t, s.config(), "verify")
	})
}

func TestEnginesInstallAMissingTemplateAndReplaceNone(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		stem := s.withSuffix(byTeam)
		template := func(team, mappings string) string {
			return fmt.Sprintf(`{"index_patterns":["%s-%s*"],"template":{"mappings":%s}}`, stem, team, mappings)
		}
		stacktest.Call(t, http.MethodPut, engine+"/_index_template/"+stem+"-kept", template("a", codeIsKeyword))
		s.sink = fmt.Sprintf(`"indexTemplates":{"%[1]s-kept":%[2]s,"%[1]s-new":%[3]s}`, stem, template("a", "{}"), template("b", codeIsKeyword))
		s.topic.ProduceValues(`{"team":"a","code":1}`, `{"team":"b","code":1}`)
		s.drain()
		wantIndices(t, engine, stem, "-a", "-b")
		wantCodeMapped(t, engine, stem+"*")
	})
}

// policyStore stands in for the ILM and ISM APIs, which no test engine has, and passes on all else.
func policyStore(t *testing.T, engine string, policies *sync.Map) string {
	t.Helper()
	target, err := url.Parse(engine)
	if err != nil {
		t.Fatal(err)
	}
	routes := http.NewServeMux()
	routes.Handle("/", httputil.NewSingleHostReverseProxy(target))
	for _, path := range []string{"/_ilm/policy/{name}", "/_plugins/_ism/policies/{name}"} {
		routes.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPut {
				policies.Store(r.URL.Path, string(body))
			} else if _, exists := policies.Load(r.URL.Path); !exists {
				w.WriteHeader(http.StatusNotFound)
			}
			fmt.Fprint(w, "{}")
		})
	}
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return server.URL
}

const (
	ilmPolicy = `{"policy":{"phases":{"delete":{"min_age":"30d","actions":{"delete":{}}}}}}`
	ismPolicy = `{"policy":{"default_state":"hot","states":[{"name":"hot"}]}}`
)

func TestMissingPoliciesAreInstalled(t *testing.T) {
	s := newScene(t, 1)
	var policies sync.Map
	policies.Store("/_ilm/policy/kept", "as it was")
	s.sink = fmt.Sprintf(`"lifecyclePolicies":{"kept":%s,"month":%[1]s,"hot":%s}`, ilmPolicy, ismPolicy)
	stacktest.Run(t, strings.Replace(s.config(), s.proxy.URL, policyStore(t, s.index.Engine, &policies), 1))
	s.deliver(`{"n":1}`)
	for path, want := range map[string]string{"/_ilm/policy/kept": "as it was", "/_ilm/policy/month": ilmPolicy, "/_plugins/_ism/policies/hot": ismPolicy} {
		if got, _ := policies.Load(path); got != want {
			t.Errorf("%s is %v", path, got)
		}
	}
}

func TestEnginesWithoutLifecyclesAreNamedAsTheCause(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		s.sink = `"lifecyclePolicies":{"month":` + ilmPolicy + `}`
		bridge := s.run()
		bridge.WaitLog("lifecycle policy month, which needs Elasticsearch with ILM")
		// Elasticsearch 7 without ILM takes the path for a bad index name, which stops the start.
		if logs := bridge.Logs(); !strings.Contains(logs, "sinkConfig.lifecyclePolicies") && !strings.Contains(logs, "correct its definition") {
			t.Errorf("the remedy is not about the policy:\n%s", logs)
		}
		wantIndices(t, engine, s.index.Name)
	})
}

func TestAnIngestPipelineRuns(t *testing.T) {
	s := newSceneOn(t, fullEngine(t), 1)
	pipeline := s.index.Engine + "/_ingest/pipeline/" + s.topic.Name
	stacktest.Call(t, http.MethodPut, pipeline, `{"processors":[{"set":{"field":"piped","value":true}}]}`)
	defer stacktest.Request(t, http.MethodDelete, pipeline, "")
	s.sink = `"pipeline":"{{ $topic }}"`
	s.topic.ProduceValues(`{"n":1}`)
	s.drain()
	if got := onlyDocument(t, s.index); !got.Get("piped").Bool() {
		t.Errorf("the document is %s", got.Raw)
	}
}

// Each instance has a group of its own, so that all meet every missing name at the same moment.
func TestInstancesCreateTheSameNamesAtOnce(t *testing.T) {
	s := newSceneOn(t, fullEngine(t), 1)
	stem, engine := s.withSuffix("-plain"+byTeam), s.index.Engine
	alias, stream := stem+"-alias"+byTeam, stem+"-stream"+byTeam
	s.transform = fmt.Sprintf(`%q:{"if":"true","indexMappings":%[3]s},%[2]q:{"if":"true","indexMappings":%[3]s}`, alias, stream, codeIsKeyword)
	s.sink = fmt.Sprintf(`%s,"writeAliases":[%q],"dataStreams":[%q],"deadLetter":{"index":%q}`, s.defineCode(), alias, stream, s.letters.Name)
	s.topic.ProduceValues(`{"team":"a","code":1}`)
	bridges := make(map[string]*stacktest.Process)
	for range 3 {
		s.group = stacktest.Name(t)
		bridges[s.group] = s.run()
	}
	for group := range bridges {
		s.topic.WaitCommitted(group)
	}
	s.topic.ProduceValues(`{"team":"b","code":1}`)
	for group, bridge := range bridges {
		if s.topic.WaitCommitted(group); strings.Contains(bridge.Logs(), "cannot create") {
			t.Errorf("an instance stumbled:\n%s", bridge.Logs())
		}
	}
	for _, name := range []string{"-plain-a", "-plain-b", "-alias-a", "-alias-b", "-stream-a", "-stream-b"} {
		onlyDocument(t, stacktest.NamedIndex(t, engine, stem+name))
		wantCodeMapped(t, engine, stem+name)
	}
}

func TestEnginesValidateLooksForIngestPipelines(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		name := stacktest.Name(t)
		s.sink = fmt.Sprintf(`"pipeline":%q`, name)
		wantFinding(t, s.config(), "pipeline "+name, "failed", "does not exist")

		stacktest.Call(t, http.MethodPut, engine+"/_ingest/pipeline/"+name, `{"processors":[]}`)
		t.Cleanup(func() { stacktest.Request(t, http.MethodDelete, engine+"/_ingest/pipeline/"+name, "") })
		s.transform = fmt.Sprintf(`"%s-copy":{"if":"$.n > 0","pipeline":"%s*"}`, s.index.Name, name)
		wantFinding(t, s.config(), "pipeline "+name, "ok")
		wantFinding(t, s.config(), "pipeline "+name+"*", "failed", "does not exist")

		s.transform, s.sink = fmt.Sprintf(`"%s-copy":{"if":"$.n > 0","pipeline":"_none"}`, s.index.Name), `"pipeline":"for-{{ $topic }}"`
		answer(t, s.config(), []string{"validate", "--connect"}, 0)
	})
}
