package query

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

func connect(t *testing.T, url string) *engine.Client {
	t.Helper()
	var connection engine.Connection
	if err := conf.Decode(fmt.Appendf(nil, `{"node":%q}`, url), &connection); err != nil {
		t.Fatal(err)
	}
	client, err := engine.NewClient(connection)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestEnginesScan(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, url string) {
		client, index := connect(t, url), stacktest.NewIndex(t, url)
		var bulk strings.Builder
		for n := range 25 {
			fmt.Fprintf(&bulk, "{\"index\":{\"_id\":\"%d\",\"routing\":\"r\"}}\n{\"n\":%d}\n", n, n)
		}
		index.Call(http.MethodPost, "/_bulk", bulk.String())
		indices := []string{index.Name, index.Name + "-missing", index.Name + "-*"}
		index.Call(http.MethodPost, "/_refresh", "")
		for limit, want := range map[int]int{0: 22, 3: 3, 4: 4, 9: 9, 99: 22} {
			n := int64(3)
			for hit, err := range Scan(t.Context(), client, Request{Indices: indices, Query: AtLeast("n", 3), Sort: []Clause{{"n": "asc"}}, Limit: limit, PageSize: 4}) {
				if err != nil || hit.Source.Get("n").Int() != n || hit.SeqNo != n || hit.PrimaryTerm != 1 || hit.Routing != "r" || hit.Index != index.Name {
					t.Fatalf("limit %d, hit %d: %+v, %v", limit, n, hit, err)
				}
				n++
			}
			if int(n)-3 != want {
				t.Errorf("limit %d gave %d hits, want %d", limit, n-3, want)
			}
		}
		for hit, err := range Scan(t.Context(), client, Request{Indices: indices[1:]}) {
			t.Errorf("missing indices gave %+v, %v", hit, err)
		}
		if page, err := Search(t.Context(), client, Request{Indices: indices}); err != nil || page.Total != 25 || len(page.Hits) != 0 {
			t.Errorf("Search = %+v, %v", page, err)
		}
	})
}

func TestPartialAnswerComesAfterItsHits(t *testing.T) {
	for reason, members := range map[string]string{
		"ran out of time":            `"timed_out":true`,
		"1 of 2 shards":              `"_shards":{"total":2,"successful":1,"failed":0}`,
		"(orders: the disk is gone)": `"_shards":{"total":2,"successful":1,"failed":1,"failures":[{"index":"orders","reason":{"reason":"the disk is gone"}}]}`,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{`+members+`,"hits":{"hits":[{"_id":"a"}]}}`)
		}))
		t.Cleanup(server.Close)
		var (
			ids  string
			last error
		)
		for hit, err := range Scan(t.Context(), connect(t, server.URL), Request{Indices: []string{"orders"}}) {
			ids, last = ids+hit.ID, err
		}
		if partial, ok := errors.AsType[*PartialError](last); ids != "a" || !ok || !strings.Contains(partial.Reason, reason) {
			t.Errorf("hits %q and then %v, want %q", ids, last, reason)
		}
	}
}
