package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
)

// team is one entry of a config's pipelines.
type team struct {
	name, group    string
	topic          *stacktest.Topic
	index, letters *stacktest.Index
	// source, transform and sink are further members for the parts of the entry.
	source, transform, sink string
}

func newTeam(t *testing.T, name string) *team {
	t.Helper()
	engine, group := stacktest.Engine(t), stacktest.Name(t)
	return &team{
		name: name, group: group, topic: stacktest.NewTopic(t, stacktest.Kafka(t), 1),
		index: stacktest.NewIndex(t, engine), letters: stacktest.NamedIndex(t, engine, elastic.DeadLetterIndex(group)),
	}
}

// platform is a config in which the teams share the servers and a mask.
func platform(teams ...*team) string {
	var entries []string
	for _, p := range teams {
		entries = append(entries, fmt.Sprintf(`{"name": %q, "sourceConfig": {"group.id": %q, "topics": [%q], %s}, "transformConfig": {%s}, "sinkConfig": {"defaultIndex": %q, %s}}`,
			p.name, p.group, p.topic.Name, p.source, p.transform, p.index.Name, p.sink))
	}
	return fmt.Sprintf(`{"sourceConfig": {"bootstrap.servers": %q}, "transformConfig": {"filters": [{"type": "mask", "fields": ["card"]}]},
		"sinkConfig": {"node": %q}, "pipelines": [%s]}`, teams[0].topic.Broker, teams[0].index.Engine, strings.Join(entries, ","))
}

// logged counts a pipeline's log lines with a message.
func (m monitored) logged(pipeline, message string) int {
	return strings.Count(m.Logs(), fmt.Sprintf(`"msg":%q,"pipeline":%q`, message, pipeline))
}

func TestAPipelineHaltsAndReloadsAlone(t *testing.T) {
	t.Parallel()
	strict, steady, later := newTeam(t, "strict"), newTeam(t, "steady"), newTeam(t, "later")
	strict.sink = `"onReject": "halt"`
	bridge := runMonitored(t, platform(strict, steady))
	strict.topic.ProduceValues(`{"n":1}`, "not JSON", `{"n":2}`)
	bridge.waitFor("/readyz?pipeline=strict", http.StatusServiceUnavailable, "halted", strict.topic.Name+"/0@1")
	steady.topic.ProduceValues(`{"card":"4111"}`)
	steady.topic.WaitCommitted(steady.group)
	bridge.waitFor("/readyz", http.StatusOK)
	if document := onlyDocument(t, steady.index); strings.Contains(document.Raw, "4111") {
		t.Errorf("the shared mask is lost: %s", document.Raw)
	}
	if stdout, _, code := stacktest.Output(t, "", "health", "--ready", "--listen", bridge.address, "--pipeline", "strict"); code != 1 {
		t.Errorf("health of the halted pipeline exits with %d: %s", code, stdout)
	}

	strict.sink = ""
	bridge.reload(platform(strict, steady, later))
	later.topic.ProduceValues(`{"n":1}`)
	strict.topic.WaitCommitted(strict.group)
	later.topic.WaitCommitted(later.group)
	if strict.index.Count() != 2 || strict.letters.Count() != 1 || later.index.Count() != 1 || steady.letters.Count() != 0 {
		t.Errorf("after the reload, strict has %d documents and %d letters", strict.index.Count(), strict.letters.Count())
	}

	strict.sink = `"onReject": "halt"`
	bridge.reload(platform(strict, steady))
	bridge.waitSum("kebridge_config_reloads_total", 2)
	bridge.waitFor("/readyz?pipeline=later", http.StatusNotFound)
	strict.topic.ProduceValues("not JSON")
	bridge.waitFor("/readyz?pipeline=strict", http.StatusServiceUnavailable, "halted")
	if code := bridge.Terminate(); code != 1 || bridge.logged("strict", "the pipeline has halted") != 2 {
		t.Errorf("exit code %d with a halted pipeline", code)
	}
	if got := []int{bridge.logged("strict", "starting"), bridge.logged("steady", "starting"), bridge.logged("later", "stopped")}; !slices.Equal(got, []int{3, 1, 1}) {
		t.Errorf("strict and steady were started, and later was stopped, %v times", got)
	}
}

// column returns a member of each line of JSON.
func column(lines, path string) string { return gjson.Get(lines, "..#."+path).Raw }

func TestCommandsCoverAllPipelines(t *testing.T) {
	orders, audit, web, s := newTeam(t, "orders"), newTeam(t, "audit"), newTeam(t, "web"), newScene(t, 1)
	orders.sink = `"trace": {"fields": ["order"]}`
	audit.topic, audit.sink, audit.transform = orders.topic, orders.sink, `"filters": [{"type": "drop", "if": "$.step == 1"}]`
	web.source, web.sink = `"valueFormat": "text"`, fmt.Sprintf(`"node": %q, "provenance": true`, s.proxy.URL)
	config, now := platform(orders, audit, web), time.Now()
	at := func(minutes int, value string) *kgo.Record {
		return &kgo.Record{Timestamp: now.Add(time.Duration(minutes-10) * time.Minute), Value: []byte(value)}
	}
	orders.topic.Produce(at(0, "not JSON"), at(1, `{"order":"A17","step":1}`), at(3, `{"order":"A17","step":3}`))
	web.topic.Produce(at(2, "GET A17"), at(4, "GET B20"))
	bridge := stacktest.Run(t, config)
	for _, p := range []*team{orders, audit, web} {
		p.topic.WaitCommitted(p.group)
		p.index.Count() // refreshes
		p.letters.Count()
	}
	if code := bridge.Terminate(); code != 0 {
		t.Fatalf("exit code %d", code)
	}

	for _, c := range []struct{ args, path, want string }{
		{"status", "pipeline", `["orders","audit","web"]`},
		{"status", "engine.deadLetters.total", `[1,1,0]`},
		{"status -p web,orders", "engine.indices.0.documents", `[2,2]`},
		{"search --limit 4", "offset", `[1,2,2,0]`},
		{"search --dead-letters", "offset", `[0,0]`},
		{"search --pipeline audit A17", "index", fmt.Sprintf(`[%q]`, audit.index.Name)},
		{"trace A17", "places.#", `[1,1,2]`},
		{"trace A17", "summary", `["order=A17 step=1","message=\"GET A17\"","order=A17 step=3"]`},
		{"trace " + orders.topic.Name + "/0@1", "[pipeline,outcome]", `[["orders","stored"],["audit","dropped"]]`},
		{"verify", "[pipeline,indexed]", `[["orders",2],["audit",1],["web",2]]`},
		{"replay --dry-run --pipeline audit", "selected", `[1]`},
		{"validate --connect", `checks.#(subject%"group*")#.pipeline`, `[["orders","audit","web"]]`},
	} {
		if stdout, stderr, code := stacktest.Output(t, config, append(strings.Fields(c.args), "--json")...); code != 0 || column(stdout, c.path) != c.want {
			t.Errorf("%s exits with %d, and has %s as %s, want %s\n%s", c.args, code, column(stdout, c.path), c.path, c.want, stderr)
		}
	}
	for _, args := range []string{"replay", "run --from earliest", "import nothing.jsonl", "preview --last 1", "verify --repair --since 1h", "run --pipeline shop"} {
		if _, stderr, code := stacktest.Output(t, config, strings.Fields(args)...); code != 2 || !strings.Contains(stderr, "orders, audit, web") {
			t.Errorf("%s exits with %d: %s", args, code, stderr)
		}
	}

	b := newBrowser(t)
	b.open(servePage(t, config))
	b.see(".tile strong", ",5,0,2")
	b.see(".legend em", "7 documents")
	b.do(chromedp.Click(chromedp.CSS(`td a[href$="pipeline=web"]`)))
	b.see(".tile strong", ",2,0,0")
	b.do(chromedp.Click(chromedp.CSS(`nav a[href*="search"]`)))
	b.see("h2", "2 documents")
	b.value(`(pipeline.value = "", pipeline.dispatchEvent(new Event("change")))`)
	b.see("h2", "7 documents")

	web.sink = fmt.Sprintf(`"node": %q`, s.proxy.URL+"/no/engine/here")
	if stdout, stderr, code := stacktest.Output(t, platform(orders, web), "trace", "A17", "--json"); code != 1 || column(stdout, "offset") != "[1,2]" || !strings.Contains(stderr, "partial: pipeline web") {
		t.Errorf("with one engine away, trace exits with %d:\n%s%s", code, stdout, stderr)
	}
}

func TestThePipelinesExample(t *testing.T) {
	t.Parallel()
	example := configExample{folder: "pipelines"}
	for pipeline, input := range map[string]string{"orders": "orders.jsonl", "web": "web.log"} {
		stdout, stderr, code := stacktest.Output(t, textOfFile(t, example.path("config.json")), "preview", "--pipeline", pipeline, example.path(input), "--json")
		if write := gjson.Get(stdout, "writes.0"); code != 0 || write.Get("index").Str != "example-"+pipeline || write.Get("document.order").Str != "A-17" || strings.Contains(stdout, "4111") {
			t.Errorf("%s exits with %d:\n%s%s", pipeline, code, stdout, stderr)
		}
	}
}
