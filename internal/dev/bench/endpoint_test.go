package bench

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

func bulkOf(sources ...string) string {
	return "{\"index\":{}}\n" + strings.Join(sources, "\n{\"index\":{}}\n") + "\n"
}

func serve(t *testing.T, l *ledger) string {
	server := httptest.NewServer(newEndpoint(l, nil, true))
	t.Cleanup(server.Close)
	return server.URL
}

func TestDuplicatesDoNotHideALoss(t *testing.T) {
	l := newLedger(3)
	url := serve(t, l) + "/_bulk"
	stacktest.Call(t, http.MethodPost, url, bulkOf(`{"seq":0}`, `{"a":{"seq":"2"}}`, `{"seq":2}`))
	if pending, err := l.pending(); pending != 1 || err != nil {
		t.Errorf("%d pending (%v), want 1", pending, err)
	}
	stacktest.Call(t, http.MethodPost, url, bulkOf(`{"seq":1}`))
	if pending, err := l.pending(); pending != 0 || err != nil {
		t.Errorf("%d pending (%v), want 0", pending, err)
	}
}

func TestUnexpectedDocumentsFailTheRun(t *testing.T) {
	for _, source := range []string{`{}`, `{"seq":3}`, `{"deadLetter":"{\"seq\":0}"}`} {
		l := newLedger(2)
		stacktest.Call(t, http.MethodPost, serve(t, l)+"/_bulk", bulkOf(source))
		if pending, err := l.pending(); pending != 2 || err == nil {
			t.Errorf("%s: %d pending (%v), want 2 and an error", source, pending, err)
		}
	}
}

func TestARefusedDocumentHasNotArrived(t *testing.T) {
	l := newLedger(2)
	reply := stacktest.Call(t, http.MethodPost, serve(t, l)+"/_bulk", bulkOf(`{"seq":0}`, `{"seq":1,`+misfit+`}}`))
	if pending, err := l.pending(); pending != 1 || err != nil || reply.Get("items.#.index.status").Raw != "[201,400]" {
		t.Errorf("%d pending (%v) after %s", pending, err, reply.Raw)
	}
}

func TestRateLeavesOutTheStart(t *testing.T) {
	l := &ledger{begun: 6 * time.Second, arrived: []time.Duration{11 * time.Second, 14 * time.Second, 10 * time.Second, 10 * time.Second}}
	if rate := l.rate(); rate != 0.5 {
		t.Errorf("rate %v, want 4 messages in 8 seconds", rate)
	}
}

func TestEnginesReplyAsTheEndpointDoes(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		index, endpoint := stacktest.NewIndex(t, engine), serve(t, newLedger(2))
		shape := func(reply gjson.Result) string {
			return reply.Get(`[errors,items.#,items.1.index.@keys,items.1.index.status]`).Raw
		}
		for _, filter := range []string{"errors,items.*.status,items.*.error", "items.*.status", "errors,items.*.error", "items.*.error"} {
			path, body := "/_bulk?filter_path="+filter, bulkOf(`{"seq":0}`, `{"seq":1}`)
			got, want := stacktest.Call(t, http.MethodPost, endpoint+path, body), index.Call(http.MethodPost, path, body)
			if shape(got) != shape(want) {
				t.Errorf("%s: the endpoint says %s, the engine %s", filter, got.Raw, want.Raw)
			}
		}
	})
}

func TestAWriteStandsOnlyForTheEarlierOnesOfItsKey(t *testing.T) {
	l := newLedger(5)
	l.chain(func(seq int) int { return []int{7, 0, 7, 0, 7}[seq] })
	url := serve(t, l) + "/_bulk"
	for _, step := range []struct {
		source  string
		pending int
	}{{`{"seq":2}`, 3}, {`{"seq":-12}`, 3}, {`{"seq":3}`, 1}, {`{"seq":4}`, 0}} {
		stacktest.Call(t, http.MethodPost, url, bulkOf(step.source))
		if pending, err := l.pending(); pending != step.pending || err != nil {
			t.Errorf("%d pending (%v) after %s, want %d", pending, err, step.source, step.pending)
		}
	}
}
