package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

func holds(text string) func(faultproxy.Item) bool {
	return func(item faultproxy.Item) bool { return strings.Contains(item.Source, text) }
}

// whenHolding gives a fault to each request that has a document with the text.
func whenHolding(text string, fault faultproxy.Fault) faultproxy.Rule {
	return func(bulk faultproxy.Bulk) faultproxy.Fault {
		if slices.ContainsFunc(bulk.Items, holds(text)) {
			return fault
		}
		return faultproxy.Fault{}
	}
}

func (s *scene) waitOffset(want int64) {
	s.t.Helper()
	stacktest.Eventually(s.t, func() error {
		if got, ok := s.topic.Committed(s.group)[0]; !ok || got != want {
			return fmt.Errorf("committed offset %d, want %d", got, want)
		}
		return nil
	})
}

// shortSession lets the successor of a killed bridge take over soon.
const shortSession = `"session.timeout.ms":3000,"heartbeat.interval.ms":500`

func TestPassingFaultsLoseAndRepeatNothing(t *testing.T) {
	refuse := func(status int, body string) faultproxy.Fault {
		return faultproxy.Fault{Refuse: &faultproxy.Reply{Status: status, Body: body}}
	}
	faults := []faultproxy.Fault{
		refuse(401, ""), refuse(403, "<html>"), refuse(404, ""), refuse(400, "plain HTTP sent to an HTTPS port"), refuse(413, ""),
		refuse(500, ""), refuse(502, "<html>"), refuse(504, ""), refuse(200, ""), refuse(200, `{"errors":false}`), refuse(302, ""),
		{Refuse: faultproxy.Overloaded().Reply()}, {Hang: true}, {DropBefore: true}, {DropAfter: true},
		{Rewrite: faultproxy.Truncate}, {Rewrite: faultproxy.Garble}, {Rewrite: faultproxy.OmitLastItem},
	}
	s := newScene(t, 1)
	s.sink = `"requestTimeout":"3s"`
	s.run()
	for i, fault := range faults {
		s.proxy.SetRule(faultproxy.First(1, faultproxy.Always(fault)))
		s.proxy.TakeSeen()
		s.topic.ProduceValues(numbered(i*5, 5)...)
		s.topic.WaitCommitted(s.group)
		if seen := len(s.proxy.Seen()); seen < 2 {
			t.Errorf("fault %d was taken for a success", i)
		}
		s.wantCounts(i*5+5, 0)
	}
}

func TestTheOffsetNeverPassesARefusedBulk(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"bulk":{"maxBytes":1,"drainTimeout":"200ms"}`
	s.proxy.SetRule(whenHolding(`"n":1`, faultproxy.Fault{Refuse: &faultproxy.Reply{Status: http.StatusUnauthorized}}))
	s.topic.ProduceValues(numbered(0, 3)...)
	bridge := s.run()
	bridge.WaitLog(s.topic.Name + "/0@1")
	s.index.WaitCount(2)
	if code := bridge.Terminate(); code != 0 || s.topic.Committed(s.group)[0] != 1 {
		t.Fatalf("exit code %d, offsets %v", code, s.topic.Committed(s.group))
	}
	s.proxy.SetRule(nil)
	s.drain()
	s.wantCounts(3, 0)
}

func TestAKillDuringTimeoutsGivesNoDuplicates(t *testing.T) {
	s := newScene(t, 1)
	s.source = shortSession
	for i := range 50 {
		s.topic.Produce(&kgo.Record{Key: fmt.Append(nil, i), Value: fmt.Appendf(nil, `{"n":%d}`, i)})
	}
	s.proxy.SetRule(func(bulk faultproxy.Bulk) faultproxy.Fault {
		if bulk.Number == 1 {
			return faultproxy.Fault{DropAfter: true}
		}
		return faultproxy.Fault{Refuse: &faultproxy.Reply{Status: http.StatusGatewayTimeout}}
	})
	bridge := s.run()
	s.waitBulks(3)
	bridge.Kill()
	s.proxy.SetRule(nil)
	s.drain()
	s.wantCounts(50, 0)
}

func TestSIGTERMDrainsAndCommits(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"documentId":"engine","bulk":{"maxBytes":2000,"concurrency":1}` // with no ids, any redelivery would show
	s.proxy.SetRule(faultproxy.Always(faultproxy.Fault{Delay: 50 * time.Millisecond}))
	s.topic.ProduceValues(numbered(0, 300)...)
	bridge := s.run()
	s.waitBulks(2)
	if code := bridge.Terminate(); code != 0 {
		t.Fatalf("exit code %d", code)
	}
	s.drain()
	s.wantCounts(300, 0)
}

func TestASlowOrAbsentEngineNeverCostsTheGroup(t *testing.T) {
	s := newScene(t, 2)
	s.source = shortSession + `,"max.poll.interval.ms":3000`
	s.sink = `"bulk":{"bufferBytes":4096}`
	produce := func(from int) {
		var records []*kgo.Record
		for i, value := range numbered(from, 40) {
			records = append(records, &kgo.Record{Partition: int32(i % 2), Value: []byte(value)})
		}
		s.topic.Produce(records...)
	}
	bridges := []*stacktest.Process{s.run(), s.run()}
	assignments := func() (count int) {
		for _, bridge := range bridges {
			count += strings.Count(bridge.Logs(), " partitions")
		}
		return count
	}
	stacktest.Eventually(t, func() error {
		if both := bridges[0].Logs() + bridges[1].Logs(); !strings.Contains(both, s.topic.Name+"[0]") || !strings.Contains(both, s.topic.Name+"[1]") {
			return errors.New("the partitions are not shared yet")
		}
		return nil
	})
	before := assignments()

	s.proxy.SetRule(faultproxy.First(4, faultproxy.Always(faultproxy.Fault{Delay: 5 * time.Second})))
	produce(0)
	s.topic.WaitCommitted(s.group)

	s.proxy.SetOutage(true)
	produce(40)
	outage := time.AfterFunc(5*time.Second, func() { s.proxy.SetOutage(false) })
	defer outage.Stop()
	s.topic.WaitCommitted(s.group)

	s.wantCounts(80, 0)
	if after := assignments(); after != before {
		t.Errorf("the group rebalanced %d times", after-before)
	}
}

func TestOnlyRefusedItemsAreSentAgain(t *testing.T) {
	s := newScene(t, 1)
	var refused atomic.Bool
	s.proxy.SetRule(faultproxy.RefuseItems(faultproxy.Overloaded(), func(item faultproxy.Item) bool {
		return holds(`"n":1`)(item) && !refused.Swap(true)
	}))
	s.topic.ProduceValues(numbered(0, 3)...)
	s.drain()
	s.wantCounts(3, 0)
	var sent []string
	for _, bulk := range s.proxy.Seen() {
		for _, item := range bulk.Items {
			sent = append(sent, item.Source)
		}
	}
	if slices.Sort(sent); !slices.Equal(sent, []string{`{"n":0}`, `{"n":1}`, `{"n":1}`, `{"n":2}`}) {
		t.Errorf("sent %v", sent)
	}
}

func TestALimitOnRequestSizeIsLearned(t *testing.T) {
	s := newScene(t, 1)
	const limit = 8 << 10
	s.proxy.SetRule(faultproxy.LimitSize(limit))
	sized := func(bytes int) string { return `{"text":"` + strings.Repeat("word ", bytes/5) + `"}` }
	small := slices.Repeat([]string{sized(1000)}, 10)
	s.topic.ProduceValues(slices.Concat(small, []string{sized(20_000), `{"n":1}`})...)
	s.run()
	s.topic.WaitCommitted(s.group)
	s.wantCounts(11, 1)
	letter := onlyDocument(t, s.letters)
	if letter.Get("kebridge.deadLetter.omitted").Str != "size" || letter.Get("kebridge.kafka.offset").Int() != 10 || !strings.HasPrefix(letter.Get("text").Str, `{"text":"word`) {
		t.Errorf("the dead letter is %.500s", letter.Raw)
	}

	s.send(slices.Repeat(small, 10)...)
	s.proxy.TakeSeen()
	s.send(slices.Repeat(small, 10)...)
	s.wantCounts(211, 1)
	for _, bulk := range s.proxy.Seen() {
		if bulk.Size > limit {
			t.Errorf("sent %d bytes after learning the limit", bulk.Size)
		}
	}
}

func TestARequestRefusedForOneItemIsNarrowedDown(t *testing.T) {
	s := newScene(t, 1)
	refusal := faultproxy.Refusal{Status: 400, Type: "action_request_validation_exception", Reason: "Validation Failed: 1: no"}
	s.proxy.SetRule(whenHolding(`{"n":13}`, faultproxy.Fault{Refuse: refusal.Reply()}))
	s.topic.ProduceValues(numbered(0, 40)...)
	s.drain()
	s.wantCounts(39, 1)
	if text := onlyDocument(t, s.letters).Get("text").Str; text != `{"n":13}` {
		t.Errorf("the dead letter holds %s", text)
	}
}

func TestEnginesOperatorProblemsAreWaitedOut(t *testing.T) {
	t.Parallel()
	setting := func(name string, value bool) func(*scene) {
		return func(s *scene) { s.index.Call(http.MethodPut, "/_settings", fmt.Sprintf(`{%q:%t}`, name, value)) }
	}
	call := func(path string) func(*scene) {
		return func(s *scene) { s.index.Call(http.MethodPost, path, "") }
	}
	problems := []struct {
		remedy     string
		cause, fix func(*scene)
	}{
		{"lift the block", setting("index.blocks.write", true), setting("index.blocks.write", false)},
		{"open the index", call("/_close"), call("/_open")},
		{
			"create the ingest pipeline",
			func(s *scene) {
				s.index.Call(http.MethodPut, "/_settings", fmt.Sprintf(`{"index.default_pipeline":%q}`, s.index.Name))
			},
			func(s *scene) { s.index.Call(http.MethodPut, "/_settings", `{"index.default_pipeline":null}`) },
		},
	}
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		bridge := s.run()
		bridge.WaitLog("reading partitions")
		for i, problem := range problems {
			problem.cause(s)
			s.topic.ProduceValues(numbered(i, 1)...)
			bridge.WaitLog(problem.remedy)
			bridge.WaitLog(fmt.Sprintf(`"position":"%s/0@%d","index":%q`, s.topic.Name, i, s.index.Name))
			s.waitOffset(int64(i))
			problem.fix(s)
			s.waitOffset(int64(i + 1))
		}
		s.wantCounts(len(problems), 0)
	})
}

func TestEnginesWaitForAnAliasToGetAWriteIndex(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		members := []*stacktest.Index{stacktest.NewIndex(t, engine), stacktest.NewIndex(t, engine)}
		for _, member := range members {
			member.Call(http.MethodPut, "", fmt.Sprintf(`{"aliases":{%q:{}}}`, s.index.Name))
		}
		s.topic.ProduceValues(numbered(0, 2)...)
		s.run().WaitLog("set is_write_index")
		members[0].Call(http.MethodPut, "/_alias/"+s.index.Name, `{"is_write_index":true}`)
		s.topic.WaitCommitted(s.group)
		s.wantCounts(2, 0)
	})
}

func TestAnOperatorCanGetPastAStuckRecord(t *testing.T) {
	t.Parallel()
	flood := faultproxy.Refusal{Status: 429, Type: "cluster_block_exception", Reason: "blocked by: [TOO_MANY_REQUESTS/12/disk usage exceeded flood-stage watermark]"}
	for name, setting := range map[string]string{"stuck for more than 1s": `"stuckAfter":"1s"`, "named in": `"skip":["TOPIC/0@1"]`} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.sink = `"deadLetter":{` + strings.Replace(setting, "TOPIC", s.topic.Name, 1) + `}`
			s.proxy.SetRule(faultproxy.RefuseItems(flood, func(item faultproxy.Item) bool { return item.Source == `{"n":1}` }))
			s.topic.ProduceValues(numbered(0, 3)...)
			s.drain()
			s.wantCounts(2, 1)
			if reason := onlyDocument(t, s.letters).Get("kebridge.deadLetter.reason").Str; !strings.HasPrefix(reason, name) {
				t.Errorf("the reason is %q", reason)
			}
		})
	}
}
