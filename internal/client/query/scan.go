// Package query searches an engine: any query and any number of hits, a page at a time.
package query

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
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
	// Source lists the fields to return, and is nil for all. An empty list is none.
	Source []string
	// Limit is 0 for all hits.
	Limit int
	// PageSize is how many hits are held at a time: 500 unless set.
	PageSize int
	// Shard, which is for Snapshot only, is the number of the one shard to read.
	Shard string
	// Aggregations, by name, and the total are worked out by Search only.
	Aggregations map[string]Clause
}

// Hit is a document that a search found.
type Hit struct {
	// Index is the concrete index, not the alias or data stream.
	Index, ID, Routing string
	SeqNo, PrimaryTerm int64
	// Version is set by Snapshot.
	Version int64
	Source  gjson.Result

	sort gjson.Result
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

// Scan yields the hits, as of the moment it starts if the engine has scrolls; it does not refresh. An error is the last
// thing yielded. A *PartialError comes after all the hits that could be had.
func Scan(ctx context.Context, client *engine.Client, request Request) iter.Seq2[Hit, error] {
	return func(yield func(Hit, error) bool) {
		if err := request.scan(ctx, client, func(hit Hit) bool { return yield(hit, nil) }); err != nil {
			yield(Hit{}, err)
		}
	}
}

// Snapshot yields every hit as of one moment, in the cheapest order, or ends with an error. It needs an engine with scrolls.
func Snapshot(ctx context.Context, client *engine.Client, request Request) iter.Seq2[Hit, error] {
	return func(yield func(Hit, error) bool) {
		page, err := request.first(ctx, client, Clause{"size": cmp.Or(request.PageSize, defaultPageSize), "version": true}, keepAlive)
		scrollID, left := page.scrollID, page.Total
		defer release(ctx, client, scrollID)
		for ; err == nil; page, err = ask(ctx, client, "/_search/scroll", nil, Clause{"scroll": keepAlive, "scroll_id": scrollID}) {
			if left -= int64(len(page.Hits)); page.Partial != nil {
				err = page.Partial
			} else if page.Shards == 0 || len(page.Hits) == 0 && left > 0 {
				err = &PartialError{"the index is missing or closed, or a page was lost"}
			}
			if err != nil {
				break
			}
			for _, hit := range page.Hits {
				if !yield(hit, nil) {
					return
				}
			}
			if scrollID = page.scrollID; left <= 0 {
				return
			}
		}
		yield(Hit{}, err)
	}
}

// scan sorts by index and sequence number last, so that it can go on from a hit where the engine has no
// scroll, or has dropped it. Only a scroll keeps the documents as they were, so it is tried first.
func (r Request) scan(ctx context.Context, client *engine.Client, yield func(Hit) bool) error {
	size := cmp.Or(r.PageSize, defaultPageSize)
	onePage := r.Limit > 0 && r.Limit <= size
	if onePage {
		size = r.Limit
	} else {
		r.Sort = append(slices.Clip(r.Sort), Clause{"_index": "asc"}, Clause{"_seq_no": "asc"})
	}
	p := &pager{Request: r, client: client, size: size, onePage: onePage, scrolls: !onePage}
	defer func() { release(ctx, client, p.scrollID) }()
	var partial error
	for count := 0; ; {
		hits, page, err := p.next(ctx)
		if err != nil {
			return err
		}
		if page.Partial != nil {
			partial = page.Partial
		}
		for _, hit := range hits {
			if !yield(hit) {
				return nil
			}
			if count++; count == r.Limit {
				return partial
			}
		}
		if len(hits) == 0 || len(page.Hits) < size && (partial == nil || onePage || p.scrollID == "") {
			return partial
		}
	}
}

// pager gets one page after another.
type pager struct {
	Request
	client           *engine.Client
	size             int
	onePage, scrolls bool
	scrollID         string
	// ties are the last hits, which sort alike. Each shard counts its own sequence numbers.
	ties []Hit
}

// next returns the hits that are new, and their page.
func (p *pager) next(ctx context.Context) (hits []Hit, page Page, err error) {
	if p.scrolls && p.scrollID == "" {
		page, err = p.first(ctx, p.client, Clause{"size": p.size}, keepAlive)
	} else if p.scrolls {
		page, err = ask(ctx, p.client, "/_search/scroll", nil, Clause{"scroll": keepAlive, "scroll_id": p.scrollID})
	}
	if !p.scrolls || err != nil && !engine.Passes(err) {
		page, err = p.first(ctx, p.client, p.onward(), "")
	}
	p.scrolls, p.scrollID = page.scrollID != "", cmp.Or(page.scrollID, p.scrollID)
	for _, hit := range page.Hits {
		if len(p.ties) > 0 && (p.onePage || p.ties[0].sort.Raw != hit.sort.Raw) {
			p.ties = nil
		}
		if !slices.ContainsFunc(p.ties, func(tie Hit) bool { return tie.ID == hit.ID && tie.Routing == hit.Routing }) {
			hits, p.ties = append(hits, hit), append(p.ties, hit)
		}
	}
	return hits, page, err
}

// onward asks for the hits from the ties on.
func (p *pager) onward() Clause {
	body := Clause{"size": p.size + len(p.ties)}
	if len(p.ties) > 0 {
		var after []json.RawMessage
		for _, value := range p.ties[0].sort.Array() {
			after = append(after, json.RawMessage(value.Raw))
		}
		body["search_after"] = append(after[:max(len(after)-1, 0)], strconv.AppendInt(nil, p.ties[0].SeqNo-1, 10))
	}
	return body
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
	if r.Source != nil && len(r.Source) == 0 {
		body["_source"] = false
	}
	params := lenient()
	if r.Shard != "" {
		params.Set("preference", "_shards:"+r.Shard)
	}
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
