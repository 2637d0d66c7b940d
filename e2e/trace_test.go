package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

const (
	shopTraceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	// shopMarkup must stay text in the page and in a terminal.
	shopMarkup = "<img src=x onerror=\"document.title='ran'\">\x1b[2J\u009b"
)

// shop is a scene with a second topic, and a second index that takes a copy of large orders.
type shop struct {
	*scene
	payments *stacktest.Topic
	large    *stacktest.Index
	began    time.Time
}

// newShop has the bridge store order-1 as two plain messages, a rescue and a dead letter, and order-2 as one.
func newShop(t *testing.T, engine, sink string) *shop {
	s := &shop{scene: newSceneOn(t, engine, 1), began: time.Now().Add(-10 * time.Minute).Truncate(time.Second)}
	s.payments, s.large = stacktest.NewTopic(t, s.topic.Broker, 1), stacktest.NewIndex(t, engine)
	s.transform = fmt.Sprintf(`%q: {"if": "$.large == true"}`, s.large.Name)
	s.sink = fmt.Sprintf(`"indexMappings": {%q: {"properties": {"amount": {"type": "long"}}}}, %s`, s.index.Name, sink)
	record := func(after time.Duration, key, value string) *kgo.Record {
		r := &kgo.Record{Timestamp: s.began.Add(after), Key: []byte(key), Value: []byte(value)}
		if key == "order-1" {
			r.Headers = []kgo.RecordHeader{{Key: "Traceparent", Value: []byte("00-" + shopTraceID + "-00f067aa0ba902b7-01")}}
		}
		return r
	}
	s.topic.Produce(
		record(0, "order-1", `{"order":"order-1","step":"placed","amount":9007199254740993,"large":true}`),
		record(3*time.Second, "order-1", "order-1 "+shopMarkup),
		record(-48*time.Hour, "order-2", `{"order":"order-2","step":"placed","note":"like order 1"}`),
	)
	s.payments.Produce(
		record(250*time.Millisecond, "order-1", `{"order":"order-1","step":"authorized"}`),
		record(2*time.Second, "order-1", `{"order":"order-1","step":"captured","amount":"lots"}`),
	)
	bridge := stacktest.Run(t, s.config())
	s.topic.WaitCommitted(s.group)
	s.payments.WaitCommitted(s.group)
	bridge.Terminate()
	s.wantCounts(4, 1)
	s.large.WaitCount(1)
	return s
}

func (s *shop) config() string {
	return strings.Replace(s.scene.config(), `"topics": [`, fmt.Sprintf(`"topics": [%q, `, s.payments.Name), 1)
}

// answer runs a command, which must end with the exit code, and say each of the words on either stream.
func answer(t *testing.T, config string, args []string, exitCode int, words ...string) string {
	t.Helper()
	stdout, stderr, code := stacktest.Output(t, config, args...)
	said := stdout + stderr
	if code != exitCode {
		t.Fatalf("%q: exit code %d, want %d\n%s", args, code, exitCode, said)
	}
	for _, word := range words {
		if !strings.Contains(said, word) {
			t.Errorf("%q does not say %q:\n%s", args, word, said)
		}
	}
	if strings.ContainsFunc(said, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
		t.Errorf("%q prints a control character: %q", args, said)
	}
	return stdout
}

// answerColumn runs a command with --json, and returns a path's value on each line.
func answerColumn(t *testing.T, config, path string, args ...string) (values []string) {
	t.Helper()
	for line := range strings.Lines(answer(t, config, append(args, "--json"), 0)) {
		if !gjson.Valid(line) {
			t.Fatalf("%q prints a line that is not JSON: %s", args, line)
		}
		values = append(values, gjson.Get(line, path).String())
	}
	return values
}

func wantColumn(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func keepRunning(t *testing.T, config string, args ...string) *stacktest.Process {
	t.Helper()
	return stacktest.Start(t, stacktest.Command(t, stacktest.Build(t, stack.MainPackage), config, args...))
}

func (s *shop) wantFirstOrder(id string) {
	s.t.Helper()
	row := func(topic *stacktest.Topic, offset int, outcome string, places int) string {
		return fmt.Sprintf(`[%q,%d,%q,%d]`, topic.Name, offset, outcome, places)
	}
	wantColumn(s.t, answerColumn(s.t, s.config(), "[topic,offset,outcome,places.#]", "trace", id),
		row(s.topic, 0, "stored", 2), row(s.payments, 0, "stored", 1), row(s.payments, 1, "rescued", 1), row(s.topic, 1, "dead-lettered", 1))
}

func TestEnginesTrace(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newShop(t, engine, `"trace": true`)
		s.wantFirstOrder("order-1")
		s.wantFirstOrder("00-" + strings.ToUpper(shopTraceID) + "-1111111111111111-00")
		answer(t, s.config(), []string{"trace", shopTraceID}, 0, "4 messages in 2 topics over 3s, 1 rescued, 1 dead-lettered",
			"+250ms", "+1.75s", s.payments.Name+"/0@1", `rescued: the field "amount"`, "dead-lettered: the message is not")
		answer(t, s.config(), []string{"trace", "order-1", "--limit", "2"}, 0, "2 messages", "the rest are left out")
		answer(t, s.config(), []string{"trace", "authorized"}, 0, "1 message", "these mention it")
		for _, id := range []string{"*", "order-*", `x" OR order:"order-1`} {
			answer(t, s.config(), []string{"trace", id}, 1, "No message has the id")
		}
	})
}

func TestEnginesTraceWithoutConfig(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newShop(t, engine, `"trace": false`)
		s.wantFirstOrder("order-1") // and not order-2, whose note has the same words
		wantColumn(t, answerColumn(t, s.config(), "time", "trace", "order-2"), s.began.Add(-48*time.Hour).UTC().Format(time.RFC3339))
		for at, want := range map[string]string{
			s.topic.Name + "/0/0": `["stored",2,"order-1"]`, s.topic.Name + "/0@1": `["dead-lettered",1,"order-1"]`, s.payments.Name + "/0/1": `["rescued",1,"order-1"]`,
		} {
			wantColumn(t, answerColumn(t, s.config(), "[outcome,steps.0.places.#,steps.0.key]", "trace", at), want)
		}
		s.large.Call(http.MethodDelete, "", "")
		answer(t, s.config(), []string{"trace", s.topic.Name + "/0/0"}, 1, ": missing; it was consumed, but "+s.large.Name+" has no document")
	})
}

func TestTraceTellsARecordsFate(t *testing.T) {
	s := newScene(t, 1)
	s.transform = `"filters": [{"type": "drop", "if": "$.noise == true"}]`
	s.sink = `"documentId": "key", "tombstones": "delete"`
	keyed := func(key, value string) *kgo.Record { return &kgo.Record{Key: []byte(key), Value: []byte(value)} }
	s.topic.Produce(keyed("a", `{"v":1}`), keyed("a", `{"v": 2}`), keyed("b", `{"noise":true}`), &kgo.Record{Key: []byte("c")})
	at := func(offset int) []string { return []string{"trace", fmt.Sprint(s.topic.Name, "/0/", offset)} }
	answer(t, s.config(), at(0), 0, "not consumed yet", "has no commit", "v=1")
	s.drain()
	answer(t, s.config(), at(0), 0, ": superseded; document a")
	answer(t, s.config(), at(1), 0, "@1: stored\n")
	answer(t, s.config(), at(2), 0, ": dropped")
	answer(t, s.config(), at(3), 0, "deletes document c")
	answer(t, s.config(), at(4), 1, "not produced yet")
	answer(t, s.config(), []string{"trace", s.topic.Name + "/7/0"}, 2, "partitions 0 to 0")
	answer(t, s.config(), []string{"trace", "invoices/2026/17"}, 1, "taken as an id")

	s.topic.Produce(keyed("a", `{"v": 2}`)) // the same as what is stored, and yet not consumed
	follower := keepRunning(t, s.config(), append(at(4), "--follow")...)
	follower.WaitLog("not consumed yet; group " + s.group + " is at offset 4")
	s.drain()
	if code := follower.Wait(); code != 0 || !strings.Contains(follower.Logs(), "@4: stored") {
		t.Errorf("exit code %d", code)
	}
}

func TestLettersInATopicAreCountedListedAndTraced(t *testing.T) {
	s := newScene(t, 1)
	letters := stacktest.NewTopic(t, s.topic.Broker, 2)
	s.transform, s.sink = failBad, `"trace":true,"deadLetter":{"topic":"`+letters.Name+`"}`
	s.produceKeyed(`lost {"bad":true,"note":"payment 4799"}`, `half {"bad":true}`, `half {"n":1}`)
	s.topic.ProduceValues(slices.Repeat([]string{`{"bad":true}`}, 139)...)
	s.drain()
	s.index.WaitCount(1)
	wantColumn(t, answerColumn(t, s.config(), "outcome", "trace", "half"), "dead-lettered", "stored")
	wantColumn(t, answerColumn(t, s.config(), "key", "search", "4799"), "lost")
	answer(t, s.config(), []string{"search", "n:1"}, 0, "left out: 141 dead letters in the topic")
	answer(t, s.config(), []string{"status"}, 0, letters.Name+": 141", "it is bad")
	page := servePage(t, s.config())
	if offsets := pageThrough(t, page, "only=dead-lettered"); len(offsets) != 141 {
		t.Errorf("the pages have %d letters", len(offsets))
	}
	place := stacktest.Call(t, http.MethodGet, page+"api/trace?id="+s.topic.Name+"/0/0", "").Get("steps.0.places.0")
	wantColumn(t, []string{stacktest.Call(t, http.MethodGet, page+"api/message?index="+place.Get("index").Str+"&id="+place.Get("id").Str, "").Raw}, `{"bad":true,"note":"payment 4799"}`)

	away := strings.Replace(s.config(), s.topic.Broker, deadAddress(t), 1)
	answer(t, away, []string{"trace", "half"}, 1, "partial: the dead-letter topic "+letters.Name+" was not read", "1 message")
	s.transform = `"filters":[{"type":"exclude","fields":["note"]}]`
	if said := answer(t, s.config(), []string{"search", "--dead-letters", "--limit", "0", "--json"}, 0, "filters hide values"); strings.Contains(said, "payment") {
		t.Error("search shows a hidden value")
	}
	answer(t, s.config(), []string{"replay"}, 0)
	wantColumn(t, []string{stacktest.Call(t, http.MethodGet, page+"api/holdings", "").Get("deadLetters.total").Raw}, "0")
}

func TestTraceShowsMessagesThatOnlyMentionTheID(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"trace":true`
	s.produceKeyed(`A17 {"order":"A17"}`, `pay-1 {"order":"A17"}`, `pay-2 {"order":"A170"}`, `7 {"n":1}`)
	s.topic.ProduceValues(append(slices.Repeat([]string{`{"n":7}`}, 30), `{"note":"about A17"}`)...)
	s.drain()
	s.wantCounts(35, 0)
	wantColumn(t, answerColumn(t, s.config(), "[offset,mention]", "trace", "A17"), "[0]", "[1,true]", "[34,true]")
	answer(t, s.config(), []string{"trace", "7"}, 0, "7: 1 message", "many other messages mention", `'"7"'`)
}

func TestTraceFollowsThroughAnOutage(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"trace": {"fields": ["order.id"]}`
	s.run()
	s.topic.ProduceValues(`{"order":{"id":7},"step":"first"}`)
	follower := keepRunning(t, s.config(), "trace", "7", "--follow")
	follower.WaitLog("step=first")
	s.proxy.SetOutage(true)
	follower.WaitLog("still trying")
	s.proxy.SetOutage(false)
	s.topic.ProduceValues(`{"order":{"id":8},"step":"other"}`, `{"order":{"id":7},"step":"second"}`)
	follower.WaitLog("step=second")
	if code, logs := follower.Terminate(), follower.Logs(); code != 0 || strings.Count(logs, "step=") != 2 {
		t.Errorf("exit code %d, and not each message once", code)
	}
}

func TestTraceKeepsHiddenValuesHidden(t *testing.T) {
	s := newScene(t, 1)
	const secret = "ada@example.com"
	s.transform = `"filters": [{"type": "fail", "if": "$.bad == true", "message": "bad"}, {"type": "exclude", "fields": ["email"]}]`
	s.sink = `"trace": {"fields": ["email", "order"]}`
	for _, value := range []string{`{"order":"o1","email":"` + secret + `"}`, `{"bad":true,"email":"` + secret + `"}`} {
		s.topic.Produce(&kgo.Record{Key: []byte(secret), Value: []byte(value)})
	}
	wantHidden := func() {
		for offset := range 2 {
			if said := answer(t, s.config(), []string{"trace", fmt.Sprint(s.topic.Name, "/0/", offset), "--json"}, 0, `"offset"`); strings.Contains(said, secret) {
				t.Errorf("trace shows the hidden value: %s", said)
			}
		}
	}
	wantHidden()
	s.drain()
	s.wantCounts(1, 1)
	wantHidden()
	if stored := fmt.Sprint(s.index.Documents(), s.letters.Documents()); strings.Contains(stored, secret) || !strings.Contains(stored, `"trace":["o1"]`) {
		t.Errorf("stored: %s", stored)
	}
	answer(t, s.config(), []string{"trace", secret}, 1, "keys are not trace ids")
}
