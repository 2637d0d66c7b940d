package query

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
)

func ask(ctx context.Context, client *engine.Client, path string, params url.Values, body Clause) (Page, error) {
	answer, err := call(ctx, client, engine.Raw{Method: http.MethodPost, Path: path, Query: params}, body)
	if err != nil {
		return Page{}, err
	}
	top := answer.Map()
	found := top["hits"].Map()
	if !found["hits"].IsArray() {
		return Page{}, fmt.Errorf("%s did not answer the search as an engine would; check sinkConfig.node", client)
	}
	page := Page{Total: found["total"].Get("value").Int(), Aggregations: top["aggregations"], scrollID: top["_scroll_id"].Str}
	for _, hit := range found["hits"].Array() {
		members := hit.Map()
		page.Hits = append(page.Hits, Hit{
			Index: members["_index"].Str, ID: members["_id"].Str, Routing: members["_routing"].Str,
			SeqNo: members["_seq_no"].Int(), PrimaryTerm: members["_primary_term"].Int(), Version: members["_version"].Int(),
			Source: members["_source"], sort: members["sort"],
		})
	}
	shards := top["_shards"]
	page.Shards = shards.Get("total").Int()
	// A shard that is not assigned may count as neither successful nor failed.
	if failed := max(shards.Get("failed").Int(), page.Shards-shards.Get("successful").Int()); failed > 0 {
		page.Partial = &PartialError{fmt.Sprintf("%d of %d shards did not answer", failed, page.Shards)}
		if failure := shards.Get("failures.0"); failure.Exists() {
			cause := engine.ParseError(0, failure.Get("reason"))
			page.Partial.Reason += fmt.Sprintf(" (%s: %s)", failure.Get("index").Str, cmp.Or(cause.Reason, cause.Type))
		}
	} else if top["timed_out"].Bool() {
		page.Partial = &PartialError{"the engine ran out of time"}
	}
	return page, nil
}

func call(ctx context.Context, client *engine.Client, request engine.Raw, body Clause) (_ gjson.Result, err error) {
	if body != nil {
		if request.Body, err = json.Marshal(body); err != nil {
			return gjson.Result{}, err
		}
	}
	answer, err := client.Call(ctx, request)
	// The outer reason of a failed search is only "all shards failed".
	if refusal, ok := errors.AsType[*engine.Error](err); ok {
		if cause := answer.Get("error.failed_shards.0.reason"); cause.Exists() {
			err = engine.ParseError(refusal.Status, cause)
		}
	}
	return answer, err
}

func path(indices []string, endpoint string) string {
	escaped := make([]string, len(indices))
	for i, name := range indices {
		escaped[i] = url.PathEscape(name)
	}
	return "/" + strings.Join(escaped, ",") + "/" + endpoint
}

func lenient() url.Values {
	return url.Values{"ignore_unavailable": {"true"}, "allow_no_indices": {"true"}}
}
