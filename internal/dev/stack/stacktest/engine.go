package stacktest

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
)

// Request calls an engine with a JSON body, or none if it is empty, and returns any status.
func Request(t testing.TB, method, url, body string) (status int, reply gjson.Result) {
	t.Helper()
	ctx, cancel := patient()
	defer cancel()
	status, reply, err := client.Request(ctx, method, url, body)
	must(t, err)
	return status, reply
}

// Call is Request for a call that must succeed.
func Call(t testing.TB, method, url, body string) gjson.Result {
	t.Helper()
	status, reply := Request(t, method, url, body)
	if status >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %d %s", method, url, status, reply.Raw)
	}
	return reply
}

// Index is an index that is deleted when its test ends. While it does not exist, it reads as empty.
type Index struct {
	Name   string
	Engine string
	t      testing.TB
}

// NewIndex picks a unique name. It does not create the index.
func NewIndex(t testing.TB, engine string) *Index {
	return NamedIndex(t, engine, Name(t))
}

// NamedIndex is NewIndex for a given name.
func NamedIndex(t testing.TB, engine, name string) *Index {
	index := &Index{Name: name, Engine: engine, t: t}
	t.Cleanup(func() { Request(t, http.MethodDelete, index.URL(), "") })
	return index
}

// URL returns the index's address.
func (x *Index) URL() string { return x.Engine + "/" + x.Name }

// Call makes a call that must succeed, with a path below the index, such as "/_mapping" or "".
func (x *Index) Call(method, path, body string) gjson.Result {
	x.t.Helper()
	return Call(x.t, method, x.URL()+path, body)
}

// Search refreshes the index and returns the reply to a search.
func (x *Index) Search(body string) gjson.Result {
	x.t.Helper()
	return x.read("/_search?ignore_unavailable=true", body)
}

// Count refreshes the index and returns the number of its documents.
func (x *Index) Count() int {
	x.t.Helper()
	return int(x.read("/_count?ignore_unavailable=true", "").Get("count").Int())
}

// WaitCount waits for n documents, and fails at once if there are more.
func (x *Index) WaitCount(n int) {
	x.t.Helper()
	Eventually(x.t, func() error {
		count := x.Count()
		if count > n {
			x.t.Fatalf("index %s has %d documents, want %d", x.Name, count, n)
		}
		if count < n {
			return fmt.Errorf("index %s has %d of %d documents", x.Name, count, n)
		}
		return nil
	})
}

// Documents refreshes the index and returns the source of every document by id.
func (x *Index) Documents() map[string]gjson.Result {
	x.t.Helper()
	documents := map[string]gjson.Result{}
	page := x.read("/_search?ignore_unavailable=true&scroll=1m", `{"size":5000,"sort":["_doc"]}`)
	for hits := page.Get("hits.hits").Array(); len(hits) > 0; hits = page.Get("hits.hits").Array() {
		for _, hit := range hits {
			documents[hit.Get("_id").String()] = hit.Get("_source")
		}
		page = Call(x.t, http.MethodPost, x.Engine+"/_search/scroll", `{"scroll":"1m","scroll_id":`+page.Get("_scroll_id").Raw+`}`)
	}
	if id := page.Get("_scroll_id"); id.Exists() {
		Request(x.t, http.MethodDelete, x.Engine+"/_search/scroll", `{"scroll_id":`+id.Raw+`}`)
	}
	return documents
}

// read refreshes and queries, and waits out the moment in which a new index has no shard yet.
func (x *Index) read(path, body string) (reply gjson.Result) {
	x.t.Helper()
	Eventually(x.t, func() error {
		Request(x.t, http.MethodPost, x.URL()+"/_refresh?ignore_unavailable=true", "")
		var status int
		status, reply = Request(x.t, http.MethodPost, x.URL()+path, body)
		if status == http.StatusOK {
			return nil
		}
		err := fmt.Errorf("POST %s%s: %d %s", x.Name, path, status, reply.Raw)
		if status < http.StatusInternalServerError {
			x.t.Fatal(err)
		}
		return err
	})
	return reply
}
