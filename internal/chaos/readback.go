package chaos

import (
	"context"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/elastic"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/client"
)

// call asks the engine itself, not the proxy, and fails on a refusal.
func (t *trial) call(ctx context.Context, method, path, body string) (gjson.Result, error) {
	status, reply, err := client.Request(ctx, method, t.engine.URL+path, body)
	if err == nil && (status != http.StatusOK || reply.Get("_shards.failed").Int() > 0) {
		err = fmt.Errorf("%s %s: %d %.500s", method, path, status, reply.Raw)
	}
	return reply, err
}

// check compares every document and dead letter with the model.
func (t *trial) check(ctx context.Context) (checked int, _ Findings, _ error) {
	c := newChecker(t.model)
	for index, toEntry := range map[string]func(string, gjson.Result) entry{t.name: documentEntry, elastic.DeadLetterIndex(t.name): letterEntry} {
		err := t.scan(ctx, index, func(hit gjson.Result) {
			checked++
			c.observe(toEntry(hit.Get("_id").Str, hit.Get("_source")))
		})
		if err != nil {
			return 0, Findings{}, err
		}
	}
	return checked, c.finish(), nil
}

func (t *trial) scan(ctx context.Context, index string, visit func(hit gjson.Result)) error {
	if _, err := t.call(ctx, http.MethodPost, "/"+index+"/_refresh", ""); err != nil {
		return err
	}
	page, err := t.call(ctx, http.MethodPost, "/"+index+"/_search?scroll=2m", `{"size":10000,"sort":["_doc"]}`)
	for err == nil {
		hits := page.Get("hits.hits").Array()
		if len(hits) == 0 {
			break
		}
		for _, hit := range hits {
			visit(hit)
		}
		page, err = t.call(ctx, http.MethodPost, "/_search/scroll", `{"scroll":"2m","scroll_id":`+page.Get("_scroll_id").Raw+`}`)
	}
	return err
}
