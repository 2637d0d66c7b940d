package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

const maskSSN = `{"type":"mask","fields":"ssn"}`

func TestALetterWithNoHiddenValueIsWhole(t *testing.T) {
	s := newScene(t, 1)
	const hiding = `{"type":"exclude","fields":"tmp"},{"type":"append","field":"env","value":"prod","overwrite":true}`
	s.source, s.transform = `"valueFormat":"text"`, `"filters":[{"type":"grok","pattern":"^%{IP:ip} "},`+hiding+`]`
	s.topic.ProduceValues("Oct  4 12:00:01 payment 4799 failed")
	s.drain()
	s.wantCounts(0, 1)
	answer(t, s.config(), []string{"search", "4799"}, 0, "payment 4799 failed")

	s.expireBefore(1)
	s.transform = `"filters":[` + hiding + `]`
	s.tally(0, "stored=1", "replay")
	if s.wantCounts(1, 0); onlyDocument(t, s.index).Raw != `{"message":"Oct  4 12:00:01 payment 4799 failed","env":"prod"}` {
		t.Errorf("stored %v", s.index.Documents())
	}
}

func TestALetterKeepsAllButTheHiddenValues(t *testing.T) {
	s := newScene(t, 1)
	s.transform = `"filters":[{"type":"fail","if":"$.bad"},` + maskSSN + `]`
	s.topic.Produce(
		&kgo.Record{Key: []byte("S3CRET"), Value: []byte(`{"bad":true,"order":4799,"ssn":"S3CRET"}`), Headers: []kgo.RecordHeader{{Key: "who", Value: []byte("S3CRET")}}},
		&kgo.Record{Key: []byte("k"), Value: []byte(`[{"order":1,"ssn":"S3CRET"},{"bad":true,"order":2,"ssn":"S3CRET"}]`)},
	)
	s.drain()
	s.wantCounts(1, 2)
	answer(t, s.config(), []string{"search", "4799"}, 0, "4799")
	if sent := fmt.Sprint(s.proxy.Seen()); strings.Contains(sent, "S3CRET") || strings.Contains(sent, "Base64") {
		t.Errorf("a hidden value got out:\n%s", sent)
	}

	s.expireBefore(2)
	s.transform = `"filters":[` + maskSSN + `]`
	if report := s.tally(1, "held=2", "replay"); !strings.Contains(report.Raw, "--partial") {
		t.Errorf("no remedy: %s", report.Raw)
	}
	s.sink = `"documentId":"key"`
	s.tally(1, "held=2", "replay", "--partial")
	s.sink = ""
	s.tally(0, "stored=2", "replay", "--partial")
	if s.wantCounts(3, 0); len(phraseHits(s.index, "ssn", "redacted")) != 1 {
		t.Errorf("the document that was stored from Kafka was not left alone: %v", s.index.Documents())
	}
}

func TestARecordHasOneDocumentWhenHidingChanges(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"index", "writeAliases", "dataStreams"} {
		t.Run(kind, func(t *testing.T) {
			s := newScene(t, 1)
			if kind != "index" {
				s.rollingAs(kind)
			}
			const fail = `{"type":"fail","if":"$.bad"}`
			want := func(plain int) {
				t.Helper()
				s.wantCounts(3, 1)
				if got := strings.Count(fmt.Sprint(s.index.Documents(), s.letters.Documents()), "S3CRET"); got != plain {
					t.Fatalf("%d values are plain, want %d: %v", got, plain, s.index.Documents())
				}
			}
			s.transform = `"filters":[` + fail + `]`
			s.produceKeyed(`k {"ssn":"S3CRET"}`, `S3CRET {"ssn":"S3CRET"}`, ` {"ssn":"S3CRET"}`, `k {"bad":true,"ssn":"S3CRET"}`)
			s.drain()
			if want(4); kind != "index" {
				s.index.Call(http.MethodPost, "/_rollover", "")
			}

			s.transform = `"filters":[` + fail + "," + maskSSN + `]`
			stacktest.Output(t, s.config(), "run", "--from", "earliest")
			want(0)
			s.tally(0, "indexed=3 deadLettered=1", "verify")

			s.transform = `"filters":[` + fail + `]`
			s.commitAt(0, "")
			s.drain()
			want(4)
		})
	}
}

func TestTwinsAreSoughtOnlyWhereTheyCanBe(t *testing.T) {
	s := newScene(t, 1)
	var asked atomic.Int32
	drain := func() string {
		bridge := stacktest.Run(t, s.behind(func(r *http.Request, _ string) (int, string, string) {
			if strings.HasSuffix(r.URL.Path, "_mget") {
				asked.Add(1)
			}
			return 0, "", ""
		}))
		bridge.WaitLog("reading partitions")
		s.topic.WaitCommitted(s.group)
		bridge.Terminate()
		return bridge.Logs()
	}
	for range 2 { // into a new index, and after a clean stop
		s.topic.ProduceValues(`{"ssn":1}`)
		if drain(); asked.Load() > 0 {
			t.Fatal("the engine was asked for documents that it cannot have")
		}
	}

	s.transform = `"filters":[{"type":"exclude","fields":"ssn"}]`
	s.commitAt(0, "")
	denied := faultproxy.Refusal{Status: http.StatusForbidden, Type: "security_exception", Reason: "action [indices:data/write/bulk[s]] is unauthorized"}
	s.proxy.SetRule(faultproxy.RefuseItems(denied, func(it faultproxy.Item) bool { return it.Action == "delete" }))
	if logs := drain(); !strings.Contains(logs, "stays beside its new one") {
		t.Errorf("no warning of a twin that may not be deleted:\n%s", logs)
	}
}

func TestAnImportUnderANewMaskReplacesItsDocuments(t *testing.T) {
	s := newFileScene(t)
	s.load(0, `{"ssn":"S3CRET"}`)
	s.transform = `"filters":[` + maskSSN + `]`
	if s.load(0, `{"ssn":"S3CRET"}`); onlyDocument(t, s.index).Raw != `{"ssn":"[redacted]"}` {
		t.Errorf("stored %v", s.index.Documents())
	}
}
