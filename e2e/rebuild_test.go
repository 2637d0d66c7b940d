package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// mapped returns the sink's members with a mapping of the scene's index.
func (s *scene) mapped(members, properties string) string {
	return fmt.Sprintf(`%s"indexMappings":{%q:{"properties":{%s}}}`, members, s.index.Name, properties)
}

// version returns an index that a rebuild makes or keeps, and removes it in the end.
func (s *scene) version(number int) *stacktest.Index {
	return stacktest.NamedIndex(s.t, s.index.Engine, fmt.Sprintf("%s-v%d", s.index.Name, number))
}

// rebuild runs the command, which must succeed, and returns its report.
func (s *scene) rebuild(args ...string) gjson.Result {
	s.t.Helper()
	stdout, stderr, code := stacktest.Output(s.t, s.config(), append([]string{"rebuild", "--json"}, args...)...)
	if code != 0 {
		s.t.Fatalf("rebuild %v: exit code %d\n%s%s", args, code, stdout, stderr)
	}
	return gjson.Parse(stdout)
}

// wantRebuildRefused runs a rebuild that must fail, and leave the index as it was.
func (s *scene) wantRebuildRefused(because string, args ...string) {
	s.t.Helper()
	if _, stderr, code := stacktest.Output(s.t, s.config(), append([]string{"rebuild"}, args...)...); code != 1 || !strings.Contains(stderr, because) {
		s.t.Fatalf("exit code %d, want 1 with %q\n%s", code, because, stderr)
	}
	s.wantOnly(s.index.Name)
}

// wantOnly checks that the name stands for an index that takes writes, and that a search by pattern finds no other.
func (s *scene) wantOnly(index string) {
	s.t.Helper()
	found := s.index.Call(http.MethodGet, "*", "").Map()
	if len(found) != 1 || !found[index].Exists() || found[index].Get("settings.index.blocks.write").Bool() || strings.Contains(found[index].Get("aliases").Raw, "rebuilding") {
		s.t.Fatalf("want only %s, and there is %v", index, found)
	}
}

func TestEnginesRebuildUnderANewMapping(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		kept, second, third := s.version(1), s.version(2), s.version(3)
		const shards = `"indexSettings":{%q:{"number_of_shards":3}},`
		s.sink = s.mapped(fmt.Sprintf(shards, s.index.Name), `"price":{"type":"long"},"code":{"type":"long"}`)
		s.topic.ProduceValues(`{"price":1,"code":1}`, `{"price":0.99,"code":2}`, `{"price":12345678901234567,"code":"n/a"}`)
		s.drain()
		s.index.Call(http.MethodPut, "/_doc/by-hand?routing=r&version=77&version_type=external", "{\n  \"price\": 0.5\n}")
		cheap := "cheap-" + s.index.Name
		s.index.Call(http.MethodPut, "/_alias/"+cheap, `{"filter":{"range":{"price":{"gt":0,"lt":1}}}}`)

		s.sink = s.mapped("", `"price":{"type":"double"},"code":{"type":"keyword"}`)
		if plan := s.rebuild("--dry-run"); plan.Get("[documents,rescued,new,done]").Raw != fmt.Sprintf(`[4,1,%q,false]`, second.Name) || plan.Get("differences.#").Int() != 2 {
			t.Errorf("the plan is %s", plan.Raw)
		}
		s.wantOnly(s.index.Name)
		if report := s.rebuild(); report.Get("[documents,rescuedAfter,kept,done]").Raw != fmt.Sprintf(`[4,0,%q,true]`, kept.Name) {
			t.Errorf("the report is %s", report.Raw)
		}
		s.wantOnly(second.Name)
		if hits := stacktest.Call(t, http.MethodGet, engine+"/"+cheap+"/_count", "").Get("count").Int(); hits != 2 || kept.Count() != 4 {
			t.Errorf("the alias finds %d prices below 1, and %d documents were kept", hits, kept.Count())
		}
		if cured := phraseHits(s.index, "code", "n/a"); len(cured) != 1 || cured[0].Raw != `{"price":12345678901234567,"code":"n/a"}` {
			t.Errorf("the rescued document is now %v", cured)
		}
		if version := s.index.Call(http.MethodGet, "/_doc/by-hand?routing=r", "").Get("_version").Int(); version != 77 {
			t.Errorf("the document by hand has version %d", version)
		}
		if settings := s.index.Call(http.MethodGet, "/_settings", "").Get("*.settings.index"); settings.Get("[number_of_shards,number_of_replicas,refresh_interval]").Raw != `["3","1"]` {
			t.Errorf("the settings are %s", settings.Raw)
		}

		s.topic.ProduceValues(`{"price":2}`)
		s.drain()
		template := engine + "/_index_template/" + s.index.Name
		stacktest.Call(t, http.MethodPut, template, fmt.Sprintf(`{"index_patterns":[%q],"template":{"mappings":{"properties":{"ip":{"type":"ip"}}}}}`, s.index.Name))
		defer stacktest.Request(t, http.MethodDelete, template, "")
		s.rebuild()
		s.wantOnly(third.Name)
		if types := s.index.Call(http.MethodGet, "/_mapping", "").Get("*.mappings.properties.[ip.type,code.type]").Raw; types != `["ip","keyword"]` {
			t.Errorf("with a template, the types are %s", types)
		}
		s.wantCounts(5, 0)
		wantSuccess(t, s.config(), "verify")
	})
}

func TestARebuildKeepsUpWithWritesAndDeletes(t *testing.T) {
	t.Parallel()
	for name, sink := range map[string]string{"whole": keyedDeletes, "upserts": keyedDeletes + `,"action":"upsert"`, "versions": keyedDeletes + `,"version":"offset"`} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			for number := range 3 {
				s.version(number + 1)
			}
			s.sink = sink + `,"deadLetter":{"stuckAfter":"1s"}`
			s.run().WaitLog("reading partitions")
			s.index.Call(http.MethodPut, "/_doc/anchor?refresh=true", `{}`)

			var (
				want, random = map[string]string{"anchor": `{}`}, rand.New(rand.NewPCG(3, 4))
				done         atomic.Bool
				load         sync.WaitGroup
			)
			load.Go(func() {
				for n := 0; !done.Load(); {
					var records []*kgo.Record
					for ; len(records) < 10; n++ {
						key, value := fmt.Sprint("k", random.IntN(500)), fmt.Sprintf(`{"n":%d}`, n)
						if want[key] = value; random.IntN(4) == 0 {
							value = tombstoneValue
							delete(want, key)
						}
						records = append(records, keyedRecord(key, value))
					}
					s.topic.Produce(records...)
					s.topic.WaitCommitted(s.group)
				}
			})
			defer load.Wait()
			defer done.Store(true)
			for range 2 {
				if report := s.rebuild(); !report.Get("done").Bool() {
					t.Fatalf("the report is %s", report.Raw)
				}
			}
			done.Store(true)
			load.Wait()
			wantSources(t, s.index, want)
			s.wantCounts(len(want), 0)
		})
	}
}

func TestARebuildFollowsChangesByHandAndRefusesASecond(t *testing.T) {
	s := newScene(t, 1)
	s.version(1)
	second := s.version(2)
	for _, id := range []string{"a", "b", "c"} {
		s.index.Call(http.MethodPut, "/_doc/"+id+"?version=9&version_type=external", `{"v":1}`)
	}
	s.index.Call(http.MethodPut, "/_settings", `{"gc_deletes":"0s"}`)
	process, copying := s.rebuildUpTo(atCopy)
	if _, stderr, code := stacktest.Output(t, s.config(), "rebuild"); code != 1 || !strings.Contains(stderr, "another rebuild") {
		t.Errorf("a second rebuild: exit code %d\n%s", code, stderr)
	}
	s.index.Call(http.MethodDelete, "/_doc/a", "")
	s.index.Call(http.MethodDelete, "/_doc/b", "")
	stacktest.Eventually(t, func() error { // once the delete is forgotten, b comes back with a lower version
		if status, _ := stacktest.Request(t, http.MethodPut, s.index.URL()+"/_doc/b?version=1&version_type=external", `{"v":2}`); status != http.StatusCreated {
			return fmt.Errorf("status %d", status)
		}
		return nil
	})
	s.index.Call(http.MethodPut, "/_doc/d", `{"v":3}`)
	if copying.Land(); process.Wait() != 0 {
		t.Fatal(process.Logs())
	}
	s.wantOnly(second.Name)
	wantSources(t, s.index, map[string]string{"b": `{"v":2}`, "c": `{"v":1}`, "d": `{"v":3}`})
}

// The requests of a rebuild, for a gate.
const (
	atCopy  = `/_bulk`
	atBlock = `/_block/write`
	atClone = `/_clone/`
	atSwap  = `remove_index`
)

// rebuildUpTo starts a rebuild, and holds a request of it.
func (s *scene) rebuildUpTo(request string) (*stacktest.Process, *faultproxy.Gate) {
	s.t.Helper()
	gate := s.proxy.HoldNext(request)
	process := stacktest.Start(s.t, stacktest.Command(s.t, stacktest.Build(s.t, "cmd/kebridge"), s.config(), "rebuild"))
	select {
	case <-gate.Reached:
	case <-process.Done():
		s.t.Fatalf("the rebuild has ended before %s:\n%s", request, process.Logs())
	}
	return process, gate
}

func (s *scene) wantMissing(indices ...*stacktest.Index) {
	s.t.Helper()
	for _, index := range indices {
		if status, _ := stacktest.Request(s.t, http.MethodGet, index.URL(), ""); status != http.StatusNotFound {
			s.t.Errorf("%s is there", index.Name)
		}
	}
}

func TestARebuildThatIsKilledUnderItsBlockIsClearedUp(t *testing.T) {
	s := newScene(t, 1)
	kept, unfinished := s.version(1), s.version(2)
	s.sink = `"deadLetter":{"stuckAfter":"1s"}`
	s.topic.ProduceValues(numbered(0, 3)...)
	s.drain()
	process, _ := s.rebuildUpTo(atSwap)
	process.Kill()
	bridge := s.run()
	s.topic.ProduceValues(numbered(3, 1)...)
	bridge.WaitLog("kebridge rebuild --abort")

	if report := s.rebuild("--abort"); !strings.Contains(report.Get("cleared").Str, unfinished.Name) {
		t.Errorf("the report is %s", report.Raw)
	}
	s.topic.WaitCommitted(s.group)
	s.wantOnly(s.index.Name)
	s.wantCounts(4, 0)
	s.wantMissing(kept, unfinished)
}

// After a conflict with a delete, an upsert asks the primary shard with a write that changes nothing.
func TestAnUpsertAfterADeleteWaitsThroughARebuildsBlock(t *testing.T) {
	s := newScene(t, 1)
	s.version(1)
	s.version(2)
	s.sink = keyedDeletes + `,"action":"upsert","deadLetter":{"stuckAfter":"1s"}`
	bridge := s.run()
	s.topic.Produce(keyedRecord("a", tombstoneValue))
	s.topic.WaitCommitted(s.group)
	asking := s.proxy.HoldNext(`\{"doc":\{\}\}`)
	s.topic.Produce(keyedRecord("a", `{"v":2}`))
	<-asking.Reached
	process, _ := s.rebuildUpTo(atSwap)
	process.Kill()
	asking.Land()
	bridge.WaitLog("kebridge rebuild --abort")
	s.rebuild("--abort")
	s.topic.WaitCommitted(s.group)
	wantSources(t, s.index, map[string]string{"a": `{"v":2}`})
	s.wantCounts(1, 0)
}

func TestEnginesIgnoreALateRequestOfARebuildThatWasClearedUp(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		for name, request := range map[string]string{"copy": atCopy, "block": atBlock, "swap": atSwap} {
			t.Run(name, func(t *testing.T) {
				s := newSceneOn(t, engine, 1)
				kept, unfinished, _, next := s.version(1), s.version(2), s.version(3), s.version(4)
				s.index.Call(http.MethodPut, "/_doc/a", `{}`)
				first, late := s.rebuildUpTo(request)
				first.Kill()
				s.rebuild("--abort")
				second, copying := s.rebuildUpTo(atCopy)
				late.Land()
				s.wantOnly(s.index.Name)
				s.wantMissing(kept, unfinished)
				if copying.Land(); second.Wait() != 0 {
					t.Fatal(second.Logs())
				}
				s.wantOnly(next.Name)
				wantSources(t, s.index, map[string]string{"a": `{}`})
			})
		}
	})
}

func TestARebuildCopiesAgainWhatABlockHadNoTimeFor(t *testing.T) {
	s := newScene(t, 1)
	s.version(1)
	s.version(2)
	s.index.Call(http.MethodPut, "/_doc/a", `{"v":1}`)
	process, block := s.rebuildUpTo(atBlock)
	s.index.Call(http.MethodPut, "/_doc/a", `{"v":2}`)
	s.proxy.HoldNext(atCopy)
	if block.Land(); process.Wait() != 0 || !strings.Contains(process.Logs(), "lifting the write block") {
		t.Fatal(process.Logs())
	}
	wantSources(t, s.index, map[string]string{"a": `{"v":2}`})
}

func TestARebuildDeletesNoIndexThatIsInUse(t *testing.T) {
	s := newScene(t, 1)
	kept, second := s.version(1), s.version(2)
	s.index.Call(http.MethodPut, "/_doc/a", `{}`)

	process, clone := s.rebuildUpTo(atClone)
	kept.Call(http.MethodPut, "/_doc/by-hand", `{}`)
	if clone.Land(); process.Wait() != 1 || kept.Count() != 1 {
		t.Fatalf("someone else had taken the name of the clone:\n%s", process.Logs())
	}
	kept.Call(http.MethodDelete, "", "")

	process, swap := s.rebuildUpTo(atSwap)
	process.Kill()
	swap.Land()
	stacktest.Call(t, http.MethodPost, s.index.Engine+"/_aliases", fmt.Sprintf(
		`{"actions":[{"remove":{"index":%q,"alias":%q}},{"add":{"index":%q,"alias":%[2]q}}]}`, second.Name, s.index.Name, kept.Name))
	if _, stderr, code := stacktest.Output(t, s.config(), "rebuild", "--abort"); code != 1 || !strings.Contains(stderr, "only copy") || kept.Count() != 1 || second.Count() != 1 {
		t.Errorf("after someone has gone back to the old data: exit code %d\n%s", code, stderr)
	}
}

func TestARebuildSwapsNothingThatIsWorse(t *testing.T) {
	s := newScene(t, 1)
	s.version(1)
	second := s.version(2)
	s.topic.ProduceValues(`{"code":"a7","card":"4111"}`)
	s.drain()

	s.sink = s.mapped("", `"code":{"type":"no such type"}`)
	s.wantRebuildRefused("correct its definition")
	s.sink = s.mapped(`"onReject":"halt",`, `"code":{"type":"long"}`)
	s.wantRebuildRefused("cannot be copied")
	s.sink = s.mapped("", `"code":{"type":"long"}`)
	s.wantRebuildRefused(`the field "code" does not fit`)
	s.transform = `"filters":[{"type":"mask","fields":["card"]}]`
	s.wantRebuildRefused("transformConfig.filters[0] hides")
	s.wantRebuildRefused("does not write to", "--index", "other")

	s.transform = ""
	s.rebuild("--force")
	s.wantOnly(second.Name)
	if got := onlyDocument(t, s.index); got.Get("kebridge.rescued.original").Str != `{"code":"a7","card":"4111"}` {
		t.Errorf("the document is %s", got.Raw)
	}
}

func TestARebuildRunsNoIngestPipelineAgain(t *testing.T) {
	s := newSceneOn(t, fullEngine(t), 1)
	s.version(1)
	s.version(2)
	pipeline := s.index.Engine + "/_ingest/pipeline/" + s.index.Name
	stacktest.Call(t, http.MethodPut, pipeline, `{"processors":[{"append":{"field":"passes","value":1}}]}`)
	defer stacktest.Request(t, http.MethodDelete, pipeline, "")
	s.sink = fmt.Sprintf(`%s,"indexSettings":{%q:{"final_pipeline":%[2]q}}`, idsFromKeys, s.index.Name)
	s.topic.Produce(keyedRecord("a", `{}`))
	s.drain()
	s.rebuild()
	s.topic.Produce(keyedRecord("b", `{}`))
	s.drain()
	wantSources(t, s.index, map[string]string{"a": `{"passes":[1]}`, "b": `{"passes":[1]}`})
}

func TestARebuildRollsASeriesOver(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"dataStreams", "writeAliases"} {
		t.Run(kind, func(t *testing.T) {
			s := newSceneOn(t, fullEngine(t), 1)
			members := fmt.Sprintf(`%q:[%q],`, kind, s.index.Name)
			t.Cleanup(func() {
				for _, path := range []string{"/_data_stream/%s", "/%s-0*", "/_index_template/kebridge-%s"} {
					stacktest.Request(t, http.MethodDelete, s.index.Engine+fmt.Sprintf(path, s.index.Name), "")
				}
			})
			s.sink = s.mapped(members, `"code":{"type":"long"}`)
			s.topic.ProduceValues(`{"code":1}`)
			s.drain()
			s.sink = s.mapped(members, `"code":{"type":"keyword"}`)
			s.rebuild()
			s.index.Call(http.MethodPost, "/_rollover", "")
			types := s.index.Call(http.MethodGet, "/_mapping", "").Get("@values.#.mappings.properties.code.type|@flatten").Array()
			if keywords := slices.DeleteFunc(types, func(kind gjson.Result) bool { return kind.Str != "keyword" }); len(keywords) != 2 || s.index.Count() != 1 {
				t.Errorf("%d of the later indices have the new type", len(keywords))
			}
		})
	}
}

func TestCommandsGoOnAfterARebuildOfADatedAndAnExtraIndex(t *testing.T) {
	s := newScene(t, 1)
	dated, extra := s.index.Name+"-2026", "urgent-"+s.index.Name
	for _, name := range []string{dated, extra} {
		stacktest.NamedIndex(t, s.index.Engine, name+"-v1")
		stacktest.NamedIndex(t, s.index.Engine, name+"-v2")
	}
	s.transform = fmt.Sprintf(`%q:{"if":"$.urgent"}`, extra)
	config := func() string {
		return strings.Replace(s.config(), fmt.Sprintf(`%q`, s.index.Name), fmt.Sprintf(`"%s-{{ date($timestamp, 'yyyy') }}"`, s.index.Name), 1)
	}
	records := []*kgo.Record{keyedRecord("a", `{"n":1,"urgent":true}`), keyedRecord("b", `{"n":"many","urgent":true}`), keyedRecord("c", `{"n":3}`)}
	for _, record := range records {
		record.Timestamp = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	}
	s.topic.Produce(records...)
	bridge := stacktest.Run(t, config())
	s.topic.WaitCommitted(s.group)
	bridge.Terminate()
	for _, name := range []string{dated, extra} {
		wantSuccess(t, config(), "rebuild", "--index", name)
	}
	want := func(text string, args ...string) {
		t.Helper()
		if stdout, stderr, code := stacktest.Output(t, config(), args...); code != 0 || !strings.Contains(stdout, text) {
			t.Errorf("%v: exit code %d, want %q\n%s%s", args, code, text, stdout, stderr)
		}
	}
	want("1  rescued", "verify")
	want("1 message in 1 topic, 1 rescued", "trace", "b")
	want("Rescued: 2", "status")
	s.transform += `,"filters":[{"type":"rename","field":"n","target":"m"}]`
	want("2  stored whole", "replay", "--rescued")
	want("Rescued: 0", "status")
}

func TestAnEmbeddersBinaryRebuildsOneOfItsPipelines(t *testing.T) {
	s, orders, audit := newScene(t, 1), newTeam(t, "orders"), newTeam(t, "audit")
	orders.index, orders.sink = s.index, fmt.Sprintf(`"node": %q, "documentId": "key", "deleteIf": "$.gone"`, s.proxy.URL)
	s.version(1)
	second, service := s.version(2), httptest.NewServer(new(customerService))
	t.Cleanup(service.Close)
	start := func(args ...string) *stacktest.Process {
		cmd := stacktest.Command(t, stacktest.Build(t, "examples/lookup"), platform(orders, audit), args...)
		cmd.Env = append(cmd.Environ(), "CUSTOMERS_URL="+service.URL)
		return stacktest.Start(t, cmd)
	}
	write := func(p *team, records ...*kgo.Record) {
		p.topic.Produce(records...)
		p.topic.WaitCommitted(p.group)
	}
	start("run")
	write(orders, keyedRecord("a", `{"customerId":"c1"}`), keyedRecord("b", `{"customerId":"c2"}`))
	if unnamed := start("rebuild"); unnamed.Wait() != 2 || !strings.Contains(unnamed.Logs(), "orders, audit") {
		t.Errorf("without a pipeline's name: %s", unnamed.Logs())
	}

	orders.sink = s.mapped(orders.sink+",", `"customerId":{"type":"keyword"}`)
	copying := s.proxy.HoldNext(atCopy)
	rebuild := start("rebuild", "--pipeline", "orders")
	select {
	case <-copying.Reached:
	case <-rebuild.Done():
		t.Fatal(rebuild.Logs())
	}
	write(orders, keyedRecord("a", `{"customerId":"c1","gone":true}`), keyedRecord("c", `{"customerId":"c3"}`))
	write(audit, keyedRecord("a", `{"customerId":"c1"}`))
	// A second attempt would mean that the indexer's delete was found only by the check.
	if copying.Land(); rebuild.Wait() != 0 || strings.Contains(rebuild.Logs(), "try again") {
		t.Fatal(rebuild.Logs())
	}
	write(orders, keyedRecord("b", `{"customerId":"c4"}`))

	s.wantOnly(second.Name)
	wantSources(t, s.index, map[string]string{
		"b": `{"customerId":"c4","customer":{"name":"Ann c4"}}`, "c": `{"customerId":"c3","customer":{"name":"Ann c3"}}`,
	})
	if kind := s.index.Call(http.MethodGet, "/_mapping", "").Get("*.mappings.properties.customerId.type").Str; kind != "keyword" || audit.index.Count() != 1 {
		t.Errorf("customerId is a %s, and the other pipeline has %d documents", kind, audit.index.Count())
	}
}
