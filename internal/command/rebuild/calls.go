package rebuild

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

// call asks the engine. The path has a %s for each name, which is escaped.
func call(ctx context.Context, client *engine.Client, method, target, body string, names ...string) (reply gjson.Result, err error) {
	for _, name := range names {
		target = strings.Replace(target, "%s", url.PathEscape(name), 1)
	}
	path, parameters, _ := strings.Cut(target, "?")
	request := engine.Raw{Method: method, Path: path, Body: []byte(body)}
	if request.Query, err = url.ParseQuery(parameters); err != nil {
		return reply, err
	}
	err = engine.Retry(ctx, func() (err error) {
		reply, err = client.Call(ctx, request)
		return err
	})
	if err == nil && reply.Get("_shards.failed").Int() > 0 {
		err = errors.New("some shards did not answer")
	}
	if err != nil {
		return reply, fmt.Errorf("%s %s: %w", method, path, cmp.Or(ctx.Err(), err))
	}
	return reply, nil
}

// do is call without the reply.
func (r *rebuild) do(ctx context.Context, method, target, body string, names ...string) error {
	_, err := call(ctx, r.Client, method, target, body, names...)
	return err
}

func (r *rebuild) set(ctx context.Context, index, settings string) error {
	return r.do(ctx, http.MethodPut, "%s/_settings", settings, index)
}

func (r *rebuild) refresh(ctx context.Context, index string) error {
	return r.do(ctx, http.MethodPost, "%s/_refresh", "", index)
}

// The bodies of a count.
const (
	everything = ""
	rescued    = `{"query":{"exists":{"field":"` + ownfield.RescuedReason + `"}}}`
)

func (r *rebuild) count(ctx context.Context, index, body string) (int64, error) {
	reply, err := call(ctx, r.Client, http.MethodPost, "%s/_count", body, index)
	if err == nil && reply.Get("_shards.successful").Int() < reply.Get("_shards.total").Int() {
		err = fmt.Errorf("some shards of %s did not answer", index)
	}
	return reply.Get("count").Int(), err
}

// unlessMissing takes the absence of what was to be removed for a success.
func unlessMissing(err error) error {
	if engine.StatusOf(err) == http.StatusNotFound {
		return nil
	}
	return err
}

func quote(text string) string { return jsonedit.Quote(text) }
