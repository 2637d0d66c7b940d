// Package query searches an engine: any query and any number of hits, a page at a time.
package query

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/engine"
)

const (
	defaultPageSize = 500
	keepAlive       = "5m"
	releaseTimeout  = 2 * time.Second
)

// Request is a search. Only Indices is required.
type Request struct {
	// Indices holds names, aliases, data streams and patterns. A missing one has no hits.
	Indices []string
	// Query is nil for all documents.
	Query Clause
	// Sort is nil for the cheapest order.
	Sort []Clause
	// Source lists the fields to return, and is nil for all.
	Source []string
	// Limit is 0 for all hits.
	Limit int
	// PageSize is how many hits are held at a time: 500 unless set.
	PageSize int
	// Aggregations, by name, and the total are worked out by Search only.
	Aggregations map[string]Clause
}

// Hit is a document that a search found.
type Hit struct {
	// Index is the concrete index, not the alias or data stream.
	Index, ID, Routing string
	SeqNo, PrimaryTerm int64
	Source             gjson.Result
}

// PartialError says that some documents were not searched.
type PartialError struct{ Reason string }

func (e *PartialError) Error() string { return "the answer is partial: " + e.Reason }

// Page is one answer.
type Page struct {
	Hits []Hit
	// Total counts all matches, whatever the limit.
	Total        int64
	Aggregations gjson.Result
	// Shards is 0 when none of the indices exists and is open.
	Shards int64
	// Partial is nil for a complete answer.
	Partial  *PartialError
	scrollID string
}

// Search asks once, for the total, the aggregations and the first Limit hits. Here a Limit of 0 is none.
func Search(ctx context.Context, client *engine.Client, request Request) (Page, error) {
	body := Clause{"size": request.Limit, "track_total_hits": true}
	if request.Aggregations != nil {
		body["aggs"] = request.Aggregations
	}
	return request.first(ctx, client, body, "")
}

// Scan yields the hits as of the moment it starts; it does not refresh. An error is the last thing
// yielded. A *PartialError comes after all the hits that could be had.
func Scan(ctx context.Context, client *engine.Client, request Request) iter.Seq2[Hit, error] {
	return func(yield func(Hit, error) bool) {
		if err := request.scan(ctx, client, func(hit Hit) bool { return yield(hit, nil) }); err != nil {
			yield(Hit{}, err)
		}
	}
}

// scan scrolls, which is the one way of paging that every engine shares.
func (r Request) scan(ctx context.Context, client *engine.Client, yield func(Hit) bool) error {
	size, scroll := cmp.Or(r.PageSize, defaultPageSize), keepAlive
	if r.Limit > 0 && r.Limit <= size {
		size, scroll = r.Limit, ""
	}
	var (
		scrollID string
		partial  error
	)
	defer func() { release(ctx, client, scrollID) }()
	page, err := r.first(ctx, client, Clause{"size": size}, scroll)
	for count := 0; err == nil; page, err = ask(ctx, client, "/_search/scroll", nil, Clause{"scroll": keepAlive, "scroll_id": scrollID}) {
		if scrollID = cmp.Or(page.scrollID, scrollID); page.Partial != nil {
			partial = page.Partial
		}
		for _, hit := range page.Hits {
			if !yield(hit) {
				return nil
			}
			if count++; count == r.Limit {
				return partial
			}
		}
		if len(page.Hits) == 0 || scrollID == "" || int64(count) == page.Total {
			return partial
		}
	}
	return err
}

func (r Request) first(ctx context.Context, client *engine.Client, body Clause, scroll string) (Page, error) {
	if len(r.Indices) == 0 {
		return Page{}, nil // a path without names would search the whole cluster
	}
	body["seq_no_primary_term"], body["sort"] = true, "_doc"
	if r.Query != nil {
		body["query"] = r.Query
	}
	if r.Sort != nil {
		body["sort"] = r.Sort
	}
	if r.Source != nil {
		body["_source"] = r.Source
	}
	params := lenient()
	if scroll != "" {
		params.Set("scroll", scroll)
	}
	return ask(ctx, client, path(r.Indices, "_search"), params, body)
}

// release frees a scroll. One that cannot be freed expires.
func release(ctx context.Context, client *engine.Client, scrollID string) {
	if scrollID != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
		defer cancel()
		_, _ = call(ctx, client, engine.Raw{Method: http.MethodDelete, Path: "/_search/scroll"}, Clause{"scroll_id": scrollID})
	}
}
