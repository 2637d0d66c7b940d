package faultproxy_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

const (
	threeItems = `{"index":{"_id":"a"}}
{"n":1}
{"delete":{"_index":"other","_id":"b"}}
{"create":{"_id":"c"}}
{"n":3}
`
	threeAnswers = `{"items":[{"index":{"status":201}},{"delete":{"status":200}},{"create":{"status":201}}]}`
)

// countingEngine counts the requests that carry threeItems unchanged.
func countingEngine(t *testing.T) (url string, received *atomic.Int64) {
	received = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) == threeItems {
			received.Add(1)
		}
		_, _ = io.WriteString(w, threeAnswers)
	}))
	t.Cleanup(server.Close)
	return server.URL, received
}

func TestFaults(t *testing.T) {
	always, overloaded := faultproxy.Always, faultproxy.Overloaded().Reply()
	for name, want := range map[string]struct {
		rule      faultproxy.Rule
		status    int // 0: no reply
		body      string
		forwarded int64
	}{
		"pass":        {nil, 200, threeAnswers, 1},
		"delay":       {always(faultproxy.Fault{Delay: time.Millisecond}), 200, threeAnswers, 1},
		"refuse":      {always(faultproxy.Fault{Refuse: overloaded}), 429, overloaded.Body, 0},
		"drop before": {always(faultproxy.Fault{DropBefore: true}), 0, "", 0},
		"drop after":  {always(faultproxy.Fault{DropAfter: true}), 0, "", 1},
		"truncate":    {always(faultproxy.Fault{Rewrite: faultproxy.Truncate}), 200, threeAnswers[:len(threeAnswers)/2], 1},
		"omit": {
			always(faultproxy.Fault{Rewrite: faultproxy.OmitLastItem}), 200,
			`{"items":[{"index":{"status":201}},{"delete":{"status":200}}]}`, 1,
		},
		"at the limit":   {faultproxy.LimitSize(len(threeItems)), 200, threeAnswers, 1},
		"over the limit": {faultproxy.LimitSize(len(threeItems) - 1), 413, "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			engine, received := countingEngine(t)
			proxy := faultproxy.Start(t, engine, want.rule)
			status, reply, _ := client.Request(t.Context(), http.MethodPost, proxy.URL+"/_bulk", threeItems)
			if status != want.status || reply.Raw != want.body || received.Load() != want.forwarded {
				t.Errorf("got %d %s with %d forwarded, want %+v", status, reply.Raw, received.Load(), want)
			}
		})
	}
}

func TestAbandonedRequests(t *testing.T) {
	release := make(chan struct{})
	engine, received := countingEngine(t)
	for _, fault := range []faultproxy.Fault{{Hang: true}, {Hold: release}} {
		ctx, abandon := context.WithCancel(t.Context())
		proxy := faultproxy.Start(t, engine, func(faultproxy.Bulk) faultproxy.Fault {
			time.AfterFunc(20*time.Millisecond, abandon)
			return fault
		})
		if _, _, err := client.Request(ctx, http.MethodPost, proxy.URL+"/_bulk", threeItems); !errors.Is(err, context.Canceled) {
			t.Errorf("%+v: got %v, want no answer", fault, err)
		}
	}
	if received.Load() != 0 {
		t.Error("a held request was forwarded")
	}
	close(release)
	stacktest.Eventually(t, func() error {
		if received.Load() != 1 {
			return errors.New("the released request has not landed")
		}
		return nil
	})
}

func TestOutageCoversEveryRequest(t *testing.T) {
	engine, _ := countingEngine(t)
	proxy := faultproxy.Start(t, engine, nil)
	expect := func(want int) {
		t.Helper()
		if status, _, err := client.Request(t.Context(), http.MethodGet, proxy.URL, ""); status != want {
			t.Errorf("got %d (%v), want %d", status, err, want)
		}
	}
	proxy.SetOutage(true)
	expect(0)
	proxy.RefuseAll(&faultproxy.Reply{Status: http.StatusUnauthorized})
	expect(http.StatusUnauthorized)
	proxy.SetOutage(false)
	expect(http.StatusOK)
}

func TestRecordsACompressedRequest(t *testing.T) {
	engine, received := countingEngine(t)
	proxy := faultproxy.Start(t, engine, nil)
	var body bytes.Buffer
	compressor := gzip.NewWriter(&body)
	_, _ = io.WriteString(compressor, threeItems)
	_ = compressor.Close()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, proxy.URL+"/main/_bulk", &body)
	request.Header.Set("Content-Encoding", "gzip")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()

	var got []string
	for _, item := range proxy.TakeSeen()[0].Items {
		got = append(got, strings.Join([]string{item.Action, item.Index, item.ID, item.Source}, " "))
	}
	if want := []string{`index main a {"n":1}`, "delete other b ", `create main c {"n":3}`}; !slices.Equal(got, want) {
		t.Errorf("saw %q, want %q", got, want)
	}
	if received.Load() != 1 || len(proxy.Seen()) != 0 {
		t.Errorf("%d forwarded and %d still recorded", received.Load(), len(proxy.Seen()))
	}
}

func TestEnginesStoreOnlyTheItemsNotRefused(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, url string) {
		index := stacktest.NewIndex(t, url)
		proxy := faultproxy.Start(t, url, faultproxy.First(1,
			faultproxy.RefuseItems(faultproxy.Overloaded(), func(item faultproxy.Item) bool { return item.ID == "b" })))
		send := func() gjson.Result {
			return stacktest.Call(t, http.MethodPost, proxy.URL+"/"+index.Name+"/_bulk?filter_path=items.*.status,items.*.error",
				"{\"index\":{\"_id\":\"a\"}}\n{}\n{\"index\":{\"_id\":\"b\"}}\n{}\n{\"index\":{\"_id\":\"c\"}}\n{\"cut\":\n").Get("items.#.index.status")
		}
		if got := send().Raw; got != "[201,429,400]" || index.Count() != 1 {
			t.Errorf("first attempt: %s, and %d stored", got, index.Count())
		}
		if got := send().Raw; got != "[200,201,400]" || index.Count() != 2 {
			t.Errorf("second attempt: %s, and %d stored", got, index.Count())
		}
	})
}
