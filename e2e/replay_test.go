package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

const (
	failBad      = `"filters":[{"type":"fail","if":"$.bad == true","message":"it is bad"}]`
	failBadAgain = `"filters":[{"type":"exclude","fields":["secret"]},{"type":"fail","if":"$.bad == true","message":"it is worse"}]`
)

// strictly creates an index that takes only the field n, so that any other needs a rescue.
func strictly(index *stacktest.Index) {
	index.Call(http.MethodPut, "", `{"mappings":{"dynamic":"strict","properties":{"n":{"type":"long"}}}}`)
}

func loosen(index *stacktest.Index) { index.Call(http.MethodPut, "/_mapping", `{"dynamic":true}`) }

// manyParts is a little over 800,000 bytes, so that 21 of its 60 parts' letters hold it whole.
func manyParts() string {
	part := `{"text":"` + strings.Repeat("word ", 2700) + `"}`
	return `{"part":[` + strings.Repeat(part+",", 59) + part + "]}"
}

const explodeParts, idThatIsMissing = `"filters":[{"type":"explode","source":"part"}]`, `"documentId":"$.missing"`

func TestManyLettersOfOneRecordDoNotAllCopyItAndAllReplay(t *testing.T) {
	for _, place := range []string{"index", "topic"} {
		t.Run(place, func(t *testing.T) {
			s := newScene(t, 1)
			letters := fmt.Sprintf(`"deadLetter":{%q:%q}`, place, s.letters.Name)
			whole := func() int {
				return 60 - int(s.letters.Call(http.MethodPost, "/_count", `{"query":{"term":{"kebridge.deadLetter.omitted":"size"}}}`).Get("count").Int())
			}
			if place == "topic" {
				topic := stacktest.CreateTopic(t, s.topic.Broker, s.letters.Name, 1, nil)
				whole = func() int {
					return len(slices.DeleteFunc(topic.Records(), func(r *kgo.Record) bool { return string(r.Value) != manyParts() }))
				}
			}
			s.transform, s.sink = explodeParts, idThatIsMissing+","+letters
			s.topic.ProduceValues(manyParts())
			if s.drain(); place == "index" {
				s.wantCounts(0, 60)
			}
			if got := whole(); got != 21 {
				t.Errorf("%d letters hold the whole record, want 21", got)
			}
			s.sink = letters
			s.tally(0, "stored=60", "replay")
			s.index.WaitCount(60)
		})
	}
}

func TestEnginesReplayClearsWhatNowSucceeds(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		s.transform = failBad
		s.topic.ProduceValues(`{"n":0}`, `{"bad":true}`, "not JSON", `{"bad":true,"noise":true}`, `{"bad":true,"mixed":[1,{"a":1}]}`)
		s.drain()
		s.tally(1, "failed=4", "replay")
		answer(t, s.config(), []string{"replay"}, 1, "setting a message aside as a dead letter")
		s.wantCounts(1, 4)

		// The letters' ids change with a filter that hides values.
		s.transform = failBadAgain
		s.tally(1, "failed=4", "replay")
		s.wantCounts(1, 4)

		s.transform = `"filters":[{"type":"drop","if":"$.noise == true"}]`
		s.sink = `"deadLetter":{"skip":["` + s.topic.Name + `/0@1"]}`
		s.tally(0, "stored=2 dropped=1 failed=1", "replay", "--dry-run")
		s.tally(0, "", "replay", "--until", "1h")
		s.tally(0, "", "replay", "--topic", "another")
		s.wantCounts(1, 4)
		s.tally(0, "stored=1 rescued=1 dropped=1", "replay", "--reason", "WORSE", "--since", "1h")
		s.wantCounts(3, 1)
		s.tally(0, "indexed=2 rescued=1 deadLettered=1 dropped=1", "verify")
	})
}

func TestReplayFromATopic(t *testing.T) {
	s := newScene(t, 1)
	letters := stacktest.NewTopic(t, s.topic.Broker, 2)
	letters.ProduceValues("another program's letter")
	s.transform, s.sink = failBad, `"documentId":"engine","deadLetter":{"topic":"`+letters.Name+`"}`
	s.topic.ProduceValues(`{"bad":true,"n":0}`, "not JSON", `{"bad":true,"n":1}`, `{"n":2}`)
	s.drain()
	s.tally(0, "deadLettered=3 unverifiable=1", "verify")
	s.expireBefore(1)

	s.transform = ""
	s.tally(1, "stored=2 failed=1", "replay")
	s.tally(1, "failed=1", "replay")
	if _, logs, _ := stacktest.Output(t, s.config(), "replay"); strings.Contains(logs, "aside as a dead letter") || !strings.Contains(logs, "no new dead letter") {
		t.Errorf("a replay that writes no letter logs:\n%s", logs)
	}
	if s.wantCounts(3, 0); len(letters.Records()) != 4 {
		t.Errorf("the topic has %d records, want the 4 that it had", len(letters.Records()))
	}
	s.source = `"valueFormat":"text"`
	s.tally(0, "stored=1", "replay")
	s.tally(0, "", "replay")
	s.wantCounts(4, 0)
}

func TestReplaySendsOnlyTheDocumentThatFailed(t *testing.T) {
	s := newScene(t, 1)
	extra, moved := stacktest.NewIndex(t, s.index.Engine), stacktest.NewIndex(t, s.index.Engine)
	strictly(extra)
	strictly(moved)
	copyTo := func(index *stacktest.Index) string {
		return fmt.Sprintf(`"filters":[{"type":"explode","source":"n"}],%q:{"if":"$.n > 0","documentId":"position"}`, index.Name)
	}
	s.transform, s.sink = copyTo(extra), `"documentId":"engine","onReject":"deadLetter"`
	s.topic.ProduceValues(`{"n":[0,1,2],"other":1}`)
	s.drain()
	s.tally(1, "failed=2", "replay")
	s.wantCounts(3, 2)

	s.transform = copyTo(moved)
	s.tally(1, "failed=2", "replay")
	s.wantCounts(3, 2)
	loosen(moved)
	s.tally(0, "stored=2", "replay")
	if s.wantCounts(3, 0); moved.Count() != 2 {
		t.Errorf("%d copies, want 2", moved.Count())
	}
}

func TestReplaySkipsWhatIsSuperseded(t *testing.T) {
	s := newScene(t, 1)
	s.transform, s.sink = failBad, `"documentId":"key","tombstones":"delete"`
	s.produceKeyed(`a {"bad":true}`, `b {"bad":true}`, `c {"v":1}`, `c {"bad":true}`, `a {"v":2}`, `b`)
	s.drain()
	s.transform = ""
	s.tally(0, "stored=1 superseded=2", "replay")
	s.wantSources(`a {"v":2}`, `c {"bad":true}`)
	s.wantCounts(2, 0)
}

func TestReplayIsNotStoppedByALaterWriteThatFailed(t *testing.T) {
	s := newScene(t, 1)
	strictly(s.index)
	s.transform, s.sink = `"filters":[{"type":"fail","if":"$.n == 1","message":"it is one"}]`, `"documentId":"key","onReject":"deadLetter"`
	s.produceKeyed(`a {"n":0}`, `a {"n":1}`, `a {"n":2,"other":1}`)
	s.drain()
	s.transform = ""
	s.tally(1, "stored=1 failed=1", "replay")
	s.wantSources(`a {"n":1}`)
	s.tally(0, "indexed=1 deadLettered=1 superseded=1", "verify")
}

func TestReplayKeepsLaterMerges(t *testing.T) {
	s := newScene(t, 1)
	s.transform, s.sink = failBad, `"documentId":"key","action":"upsert"`
	s.produceKeyed(`a {"bad":true,"x":1}`, `a {"x":2}`, `b {"bad":true}`, `b {"bad":false}`)
	s.drain()
	s.transform = ""
	s.tally(0, "stored=1 superseded=1", "replay")
	s.wantSources(`a {"bad":true,"x":2}`, `b {"bad":false}`)
}

func TestReplayRunsAScriptOutOfOrderOnlyIfAsked(t *testing.T) {
	s := newScene(t, 1)
	s.transform, s.sink = failBad, `"documentId":"key","action":"upsert","script":"ctx._source.n += params.doc.n"`
	s.produceKeyed(`a {"n":1}`, `a {"bad":true,"n":2}`, `a {"n":4}`, `b {"n":1}`, `b {"bad":true,"n":2}`, `b {"bad":true,"n":8}`)
	s.drain()
	s.transform = ""
	s.tally(1, "stored=2 held=1", "replay")
	s.wantSources(`a {"n":5}`, `b {"n":11}`)
	s.tally(0, "stored=1", "replay", "--out-of-order")
	s.wantSources(`a {"n":7}`, `b {"n":11}`)
}

func TestReplayDoesNotUndoARunningBridge(t *testing.T) {
	s := newScene(t, 1)
	s.transform, s.sink = failBad, `"documentId":"key"`
	s.produceKeyed(`a {"bad":true}`)
	s.run()
	s.topic.WaitCommitted(s.group)

	release := make(chan struct{})
	replay := s.startHeldReplay(release)
	s.produceKeyed(`a {"v":2}`)
	s.topic.WaitCommitted(s.group)
	close(release)
	if code := replay.Wait(); code != 0 {
		t.Fatalf("exit code %d", code)
	}
	s.wantSources(`a {"v":2}`)
}

// startHeldReplay starts a replay without filters, and returns while its first write is held back.
func (s *scene) startHeldReplay(release <-chan struct{}) *stacktest.Process {
	s.t.Helper()
	return s.startHeld(release, "replay")
}

func (s *scene) startHeld(release <-chan struct{}, args ...string) *stacktest.Process {
	s.t.Helper()
	arrived := make(chan struct{})
	s.proxy.SetRule(faultproxy.First(1, func(faultproxy.Bulk) faultproxy.Fault {
		close(arrived)
		return faultproxy.Fault{Hold: release}
	}))
	s.transform = ""
	replay := stacktest.Start(s.t, stacktest.Command(s.t, stacktest.Build(s.t, stack.MainPackage), s.config(), args...))
	stacktest.Eventually(s.t, func() error {
		select {
		case <-arrived:
			return nil
		default:
			return fmt.Errorf("no write yet: %s", replay.Logs())
		}
	})
	return replay
}

func TestReplayIsSafeToStopAndRepeat(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			s := newScene(t, 1)
			s.transform, s.sink = failBad, `"bulk":{"drainTimeout":100}`
			s.topic.ProduceValues(`{"bad":true,"n":0}`, `{"bad":true,"n":1}`)
			s.drain()
			release := make(chan struct{})
			replay := s.startHeldReplay(release)
			replay.Signal(signal)
			if replay.Wait() == 0 {
				t.Error("a replay that was stopped reported success")
			}
			s.wantCounts(0, 2)
			close(release)
			s.index.WaitCount(2)

			s.transform = `"filters":[{"type":"exclude","fields":["secret"]}]`
			s.tally(0, "stored=2", "replay")
			s.wantCounts(2, 0)
		})
	}
}

func TestReplayLeavesALetterThatWasRewrittenMeanwhile(t *testing.T) {
	s := newScene(t, 1)
	s.transform = failBad
	s.topic.ProduceValues(`{"bad":true}`)
	s.drain()
	release := make(chan struct{})
	replay := s.startHeldReplay(release)
	for id, source := range s.letters.Documents() {
		s.letters.Call(http.MethodPut, "/_doc/"+id, source.Raw)
	}
	close(release)
	replay.Wait()
	s.wantCounts(1, 1)
}

func TestReplayWhenKafkaNoLongerHasTheRecord(t *testing.T) {
	s := newScene(t, 1)
	s.topic.Delete()
	s.topic = stacktest.CreateTopic(t, s.topic.Broker, s.topic.Name, 1, map[string]string{"max.message.bytes": "8000000"})
	s.source, s.transform, s.sink = `"message.max.bytes":8000000`, failBad, `"provenance":true`
	large := `{"bad":true,"text":"` + strings.Repeat("word ", 500_000) + `"}`
	s.topic.Produce(&kgo.Record{Key: []byte{0xff}, Value: []byte(`{"bad":true,"n":1}`), Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("v")}}})
	s.topic.ProduceValues(large, large)
	s.drain()
	s.expireBefore(2)

	// A new letter would hold no value, so the old one stays as it is.
	s.transform = failBadAgain
	s.tally(1, "failed=2 held=1", "replay")
	s.transform = ""
	s.tally(1, "stored=2 held=1", "replay")
	s.wantCounts(2, 1)
	if got := s.index.Search(`{"query":{"term":{"n":1}}}`).Get("hits.hits.0._source.kebridge.kafka.[keyBase64,headers]").Raw; got != `["/w==",[{"key":"h","value":"v"}]]` {
		t.Errorf("key and headers: %s", got)
	}
}

func TestReplayAfterTheTopicWasRecreated(t *testing.T) {
	s := newScene(t, 1)
	s.transform, s.sink = failBad, `"documentId":"key"`
	s.produceKeyed(`a {"bad":true}`, `b {"bad":true}`, `c {"bad":true}`, `c {"v":1}`)
	s.drain()
	s.recreateTopic()
	s.produceKeyed(`b {"v":2}`)
	s.drain()
	s.transform = ""
	s.tally(1, "stored=1 superseded=1 held=1", "replay")
	s.wantSources(`a {"bad":true}`, `b {"v":2}`, `c {"v":1}`)
}

func TestReplayLeavesAnotherGroupsEntries(t *testing.T) {
	s := newScene(t, 1)
	strictly(s.index)
	s.sink = `"deadLetter":{"index":"` + s.letters.Name + `"}`
	s.topic.ProduceValues("not JSON", `{"other":1}`)
	s.drain()
	s.group, s.source, s.transform = stacktest.Name(t), `"valueFormat":"text"`, `"filters":[{"type":"drop","if":"true"}]`
	s.tally(0, "", "replay")
	s.tally(0, "", "replay", "--rescued")
	s.wantCounts(1, 1)
}

func TestEnginesReplayRescuedRunsTheFiltersOnce(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		strictly(s.index)
		s.transform, s.sink = `"filters":[{"type":"append","field":"tags","value":"seen"}]`, `"action":"create"`
		s.topic.ProduceValues(numbered(0, 2)...)
		s.drain()
		s.tally(1, "rescued=2", "replay", "--rescued")
		s.expireBefore(1)
		loosen(s.index)
		s.tally(0, "stored=2", "replay", "--rescued")
		s.wantCounts(2, 0)
		for id, source := range s.index.Documents() {
			if source.Get("tags").Raw != `"seen"` || source.Get("kebridge").Exists() {
				t.Errorf("%s: %s", id, source.Raw)
			}
		}
	})
}

func TestReplayRescuedLeavesNothingBehind(t *testing.T) {
	for name, c := range map[string]struct{ before, transform, after, want string }{
		"dropped":       {transform: `"filters":[{"type":"drop","if":"true"}]`, want: "dropped=1"},
		"hidden":        {transform: `"filters":[{"type":"exclude","fields":["other"]}]`, want: "stored=1"},
		"another id":    {after: `"documentId":"key"`, want: "stored=1"},
		"the engine id": {before: `"documentId":"engine"`, after: `"documentId":"engine"`, want: "stored=1"},
		"now upserted":  {before: `"documentId":"key"`, after: `"documentId":"key","action":"upsert"`, want: "stored=1"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			strictly(s.index)
			s.sink = c.before
			s.produceKeyed(`a {"n":1,"other":1}`)
			s.drain()
			loosen(s.index)
			s.transform, s.sink = c.transform, c.after
			s.tally(0, c.want, "replay", "--rescued")
			s.tally(0, "", "replay", "--rescued")
			s.wantCounts(strings.Count(c.want, "stored"), 0)
		})
	}
}

func TestReplayRescuedIntoAnotherIndex(t *testing.T) {
	s := newScene(t, 1)
	old := s.index
	strictly(old)
	s.topic.ProduceValues(`{"bad":true}`)
	s.drain()
	s.index, s.transform = stacktest.NewIndex(t, old.Engine), failBad
	s.tally(2, "", "replay", "--rescued", "--index", "_all")
	s.tally(1, "failed=1", "replay", "--rescued", "--index", old.Name)
	if s.wantCounts(0, 0); old.Count() != 1 {
		t.Fatal("a rescued document was removed though it is stored nowhere else")
	}
	s.transform = ""
	s.tally(0, "stored=1", "replay", "--rescued", "--index", old.Name)
	if s.wantCounts(1, 0); old.Count() != 0 {
		t.Error("the rescued document stayed behind")
	}
}

func TestReplayRescuedInADataStream(t *testing.T) {
	s := newScene(t, 1)
	s.rollingAs("dataStreams")
	s.topic.ProduceValues(`{"n":1}`)
	s.drain()
	s.topic.ProduceValues(`{"n":"one"}`)
	s.drain()
	s.tally(1, "held=1", "replay", "--rescued")
	s.wantCounts(2, 0)
	s.index.Call(http.MethodPost, "/_rollover", "")
	s.tally(0, "stored=1", "replay", "--rescued")
	s.tally(0, "indexed=2", "verify")
	s.wantCounts(2, 0)
}

// Whichever writes were dead-lettered, a replay must leave what applying them all in order would have.
func TestReplayAndRepairEqualAnInOrderModel(t *testing.T) {
	t.Run("in one batch", func(t *testing.T) { wantInOrderModel(t, 0) })
	t.Run("in several batches", func(t *testing.T) { wantInOrderModel(t, 40_000) })
}

// wantInOrderModel pads each message with white space.
func wantInOrderModel(t *testing.T, padding int) {
	s := newScene(t, 1)
	s.transform, s.sink = failBad, `"documentId":"key","action":"upsert","tombstones":"delete"`
	random, model := rand.New(rand.NewPCG(3, 4)), make(map[string]map[string]any)
	var pairs []string
	for n := range 600 {
		key := fmt.Sprint("k", random.IntN(40))
		if random.IntN(12) == 0 {
			pairs = append(pairs, key)
			delete(model, key)
			continue
		}
		fields := map[string]any{"bad": random.IntN(3) == 0, fmt.Sprint("f", random.IntN(5)): n, fmt.Sprint("f", random.IntN(5)): n}
		pairs = append(pairs, key+" {"+strings.Repeat(" ", padding)+fieldsJSON(t, fields)[1:])
		if model[key] == nil {
			model[key] = make(map[string]any)
		}
		maps.Copy(model[key], fields)
	}
	var want []string
	for key, fields := range model {
		want = append(want, key+" "+fieldsJSON(t, fields))
	}
	s.produceKeyed(pairs...)
	s.drain()
	s.transform = ""
	for _, args := range [][]string{{"replay"}, {"verify"}, {"verify", "--repair", "--since", "1h"}} {
		if len(args) > 1 {
			lose(s.index, "f0:[0 TO 450]")
		}
		if stdout, stderr, code := stacktest.Output(t, s.config(), args...); code != 0 {
			t.Fatalf("%v: exit code %d\n%s%s", args, code, stdout, stderr)
		}
		s.wantSources(want...)
		s.wantCounts(len(want), 0)
	}
}

func TestReplayHoldsFewLettersAtATime(t *testing.T) {
	const messages, mostMegabytes = 4000, 80
	for _, c := range []struct{ name, sink, flag string }{
		{"letters", `"onReject":"deadLetter"`, "--json"},
		{"letters with keys", `"onReject":"deadLetter","documentId":"key"`, "--json"},
		{"rescued", "", "--rescued"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t, 1)
			s.sink = c.sink
			s.index.Call(http.MethodPut, "", `{"mappings":{"dynamic":false,"properties":{"n":{"type":"long"}}}}`)
			pairs := make([]string, messages)
			for i := range pairs {
				pairs[i] = fmt.Sprintf(`k%d {"n":"none","text":%q}`, i, strings.Repeat("x", 10_000))
			}
			s.produceKeyed(pairs...)
			s.drain()
			s.transform = `"filters":[{"type":"rename","field":"n","target":"name"}]`
			if peak := s.peakMegabytes("replay", c.flag); peak > mostMegabytes {
				t.Errorf("the replay took %d MB, want at most %d", peak, mostMegabytes)
			}
			s.tally(0, fmt.Sprint("indexed=", messages), "verify")
		})
	}
}

func TestReplayHeedsAScriptThatComesBetweenItsBatches(t *testing.T) {
	s := newScene(t, 1)
	s.transform, s.sink = failBad, `"documentId":"key","action":"upsert","script":"ctx._source.n = params.doc.n"`
	var pairs []string
	for i := range 200 {
		pairs = append(pairs, fmt.Sprintf(`k%d {%s"bad":true,"n":1}`, i, strings.Repeat(" ", 40_000)))
	}
	s.produceKeyed(pairs...)
	s.run()
	s.topic.WaitCommitted(s.group)

	release := make(chan struct{})
	replay := s.startHeldReplay(release)
	s.produceKeyed(`k199 {"n":2}`)
	s.topic.WaitCommitted(s.group)
	close(release)
	replay.Wait()
	if n := s.index.Documents()["k199"].Get("n").Int(); n != 2 || s.index.Count() != len(pairs) {
		t.Errorf("%d documents, and the last has n = %d, want 2\n%s", s.index.Count(), n, replay.Logs())
	}
}

// A topic of several partitions gives its letters in any order.
func TestReplayHoldsAScriptThatAnEarlierPageHasOvertaken(t *testing.T) {
	s := newScene(t, 1)
	const sink = `"documentId":"key","action":"upsert","script":"ctx._source.n = params.doc.n","deadLetter":{"topic":%q}`
	letters, reversed := stacktest.NewTopic(t, s.topic.Broker, 1), stacktest.NewTopic(t, s.topic.Broker, 1)
	s.transform, s.sink = failBad, fmt.Sprintf(sink, letters.Name)
	for n := range 10 {
		s.produceKeyed(fmt.Sprintf(`a {%s"bad":true,"n":%d}`, strings.Repeat(" ", 800_000), n))
	}
	s.drain()
	for _, letter := range slices.Backward(letters.Records()) {
		reversed.Produce(&kgo.Record{Key: letter.Key, Value: letter.Value, Headers: letter.Headers})
	}
	s.transform, s.sink = "", fmt.Sprintf(sink, reversed.Name)
	s.tally(1, "stored=8 held=2", "replay")
	s.wantSources(`a {"bad":true,"n":9}`)
}

func TestReplayOfCopiesIsNotHeldBackByItsOwnEarlierBatch(t *testing.T) {
	s := newScene(t, 1)
	s.transform, s.sink = failBad, `"documentId":"key"`
	const letters = 20
	for n := range letters {
		s.produceKeyed(fmt.Sprintf(`a {%s"bad":true,"n":%d}`, strings.Repeat(" ", 200_000), n))
	}
	s.drain()
	s.expireBefore(letters)
	s.transform = ""
	s.tally(0, "stored=20", "replay")
	s.wantSources(`a {"bad":true,"n":19}`)
}

// peakMegabytes runs a command that must succeed. The peak that its exit reports would include this process's.
func (s *scene) peakMegabytes(args ...string) int {
	s.t.Helper()
	binary, err := stack.BuildPlain(stack.MainPackage)
	if err != nil {
		s.t.Fatal(err)
	}
	process := stacktest.Start(s.t, stacktest.Command(s.t, binary, s.config(), args...))
	var kilobytes int
	for ; !process.Exited(); time.Sleep(10 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID())) // it is gone with the process
		if _, peak, found := strings.Cut(string(status), "VmHWM:"); found {
			kilobytes, _ = strconv.Atoi(strings.Fields(peak)[0])
		}
	}
	if code := process.Wait(); code != 0 {
		s.t.Fatalf("%v: exit code %d\n%s", args, code, process.Logs())
	}
	if kilobytes == 0 {
		s.t.Skip("this system does not tell a process's peak memory")
	}
	s.t.Logf("%v: %d MB", args, kilobytes>>10)
	return kilobytes >> 10
}

func fieldsJSON(t *testing.T, fields map[string]any) string {
	t.Helper()
	text, err := json.Marshal(fields)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
