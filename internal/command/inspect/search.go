package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

// Search is a question for Pipelines.Search. The zero Search finds everything.
type Search struct {
	// Query is in the engine's query-string syntax. Words without an operator must all match.
	Query        string
	Since, Until time.Time
	Topics       []string
	// Only is Rescued or DeadLettered to find just those, and Reason then narrows them further.
	Only   Outcome
	Reason string
	// Limit is 0 for all matches.
	Limit int
	// After is the More of the page before.
	After string
}

// Found describes the answer to a Search.
type Found struct {
	// Total counts the matches, whatever the limit.
	Total int64 `json:"total"`
	// Skipped counts the matches on earlier pages. More leads to the next page, if there is one.
	Skipped int64  `json:"skipped,omitempty"`
	More    string `json:"more,omitempty"`
	// Instead is set if the search seems to have a slip.
	Instead *Instead `json:"instead,omitempty"`
	Caveats
}

// Instead is what a Search may have meant.
type Instead struct {
	Query  string   `json:"query"`
	Topics []string `json:"topics,omitempty"`
}

// maxUndatedFeeds bounds the indices whose documents without a time are put in order one index at a time.
const maxUndatedFeeds = 8

// search counts the matches, and returns the feeds that have some.
func (b *Bridge) search(ctx context.Context, search Search, found *Found) (feeds []feed, err error) {
	indices := b.everywhere()
	if search.Only == DeadLettered {
		indices = b.letterIndices()
	}
	times, err := b.clock(ctx)
	if err != nil {
		return nil, err
	}
	wanted := b.clauses(search)
	narrowed, err := b.narrowings(search, times)
	if err != nil {
		return nil, err
	}
	var filters []query.Clause
	counts := map[string]query.Clause{}
	for i, n := range narrowed {
		filters, counts[fmt.Sprint("left", i)] = append(filters, n.matches), query.Clause{"filter": n.cannotTell}
	}
	among := func(part ...query.Clause) query.Clause { return query.All(slices.Concat(filters, part)...) }
	for i := range times {
		counts[fmt.Sprint("dated", i)] = query.Clause{"filter": among(times.within(i, time.Time{}, time.Time{}))}
	}
	counts["undated"] = query.Clause{"filter": among(times.undated()), "aggs": query.Clause{"indices": query.Clause{
		"terms": query.Clause{"field": "_index", "size": maxUndatedFeeds, "order": query.Clause{"_key": "desc"}},
	}}}
	page, err := found.keep(query.Search(ctx, b.Engine, query.Request{Indices: indices, Query: b.ours(wanted...), Aggregations: counts}))
	if err != nil {
		return nil, explainSyntax(err, search.Query)
	}
	for i, n := range narrowed {
		if left := page.Aggregations.Get(fmt.Sprint("left", i, ".doc_count")).Int(); left > 0 {
			found.note("left out for lack of a %s: %s; %s", n.needs, terminal.Count(left, "matching document"), n.remedy)
		}
	}
	add := func(name string, count gjson.Result, sort []query.Clause, part ...query.Clause) {
		if found.Total += count.Int(); count.Int() > 0 {
			request := query.Request{Indices: indices, Query: b.ours(append(slices.Clip(wanted), among(part...))...), Sort: sort}
			feeds = append(feeds, b.engineFeed(name, request, search.Limit))
		}
	}
	for i, field := range times {
		add(field, page.Aggregations.Get(fmt.Sprint("dated", i, ".doc_count")), b.newestFirst(times[i:i+1]), times.within(i, time.Time{}, time.Time{}))
	}
	undated, named := page.Aggregations.Get("undated"), []string{}
	for _, bucket := range undated.Get("indices.buckets").Array() {
		index := bucket.Get("key").Str
		add("in "+index, bucket.Get("doc_count"), nil, times.undated(), query.Term("_index", index))
		named = append(named, index)
	}
	add("elsewhere", undated.Get("indices.sum_other_doc_count"), nil, times.undated(), query.Not(query.Terms("_index", named)))
	if count := undated.Get("doc_count").Int(); count > 1 {
		found.note("%s are in the order of storing, not of time; %s", terminal.Count(count, "matching document"), noTime())
	}
	if letters := b.matchingLetters(ctx, search, &found.Caveats); len(letters) > 0 {
		found.Total, feeds = found.Total+int64(len(letters)), append(feeds, b.letterFeed(letters))
	}
	if b.noteClosed(ctx, indices, &found.Caveats); found.Total == 0 && found.Partial == "" && search.Only != DeadLettered {
		b.noteAbsent(ctx, &found.Caveats)
	}
	return feeds, b.noteSlips(ctx, search, found)
}

// noteAbsent is for an answer without matches.
func (b *Bridge) noteAbsent(ctx context.Context, caveats *Caveats) {
	if page, err := query.Search(ctx, b.Engine, query.Request{Indices: b.Indices, Query: query.IDs()}); err == nil && page.Shards == 0 {
		caveats.note("there is no open index named %s", strings.Join(b.Indices, " or "))
		caveats.Next = AddAdvice(caveats.Next, b.advise("See whether the bridge has stored anything yet", "status"))
	}
}

func (b *Bridge) clauses(s Search) (clauses []query.Clause) {
	if s.Only == Rescued { // other groups may share the indices
		var groups []query.Clause
		for _, group := range b.groups() {
			groups = append(groups, query.Phrase(ownfield.RescuedGroup, group))
		}
		clauses = append(clauses, query.Any(query.Not(query.Exists(ownfield.RescuedGroup)), groups...))
	}
	if strings.TrimSpace(s.Query) != "" {
		clauses = append(clauses, query.Clause{"query_string": query.Clause{
			"query": withMoved(s.Query), "default_operator": "AND", "lenient": true,
			"type": "cross_fields", // or all the words would have to be in one field
		}})
	}
	reasonField := map[Outcome]string{Rescued: ownfield.RescuedReason, DeadLettered: ownfield.LetterReason}[s.Only]
	switch {
	case reasonField == "":
	case s.Reason != "":
		clauses = append(clauses, query.Term(reasonField, s.Reason))
	case s.Only == DeadLettered: // a very long reason is not indexed
		clauses = append(clauses, query.Exists(ownfield.LetterStage))
	default:
		clauses = append(clauses, query.Exists(reasonField))
	}
	return clauses
}

// narrowing is a filter on something that not every document has.
type narrowing struct {
	matches, cannotTell query.Clause
	needs, remedy       string
}

func (b *Bridge) narrowings(search Search, times clock) (narrowed []narrowing, err error) {
	// Rescues and dead letters always have provenance.
	ordinary := search.Only == ""
	if !search.Since.IsZero() || !search.Until.IsZero() {
		if ordinary && b.blind(times) {
			return nil, UsageError("a search by time needs a time field, and the documents have none; " + noTime())
		}
		narrowed = append(narrowed, narrowing{times.between(search.Since, search.Until), times.undated(), "time", noTime()})
	}
	if len(search.Topics) > 0 {
		const remedy = "set sinkConfig.provenance to true"
		if ordinary && !b.Provenance && !b.Traced {
			return nil, UsageError("a search by topic needs provenance, which is off; " + remedy)
		}
		matches := query.Terms(ownfield.Topic, search.Topics)
		narrowed = append(narrowed, narrowing{matches, query.Not(query.Exists(ownfield.Topic)), "topic", remedy})
	}
	return narrowed, nil
}

// ErrNoDocument is the answer for a document that the bridge's indices do not have.
var ErrNoDocument = errors.New("the bridge's indices have no such document")

func (b *Bridge) document(ctx context.Context, index, id string) (doc Document, err error) {
	var (
		caveats Caveats
		found   []Document
	)
	if strings.HasPrefix(index, topicPrefix) {
		for _, l := range b.topicLetters(ctx, &caveats) {
			if l.ID == id {
				found = append(found, l.Document)
			}
		}
	} else {
		request := query.Request{Indices: b.everywhere(), Query: b.ours(query.Term("_index", index), query.IDs(id)), Limit: 1}
		page, err := caveats.keep(query.Search(ctx, b.Engine, request))
		if err != nil {
			return doc, err
		}
		if len(page.Hits) > 0 {
			found = append(found, documentOf(page.Hits[0]))
		} else {
			b.noteClosed(ctx, request.Indices, &caveats)
		}
	}
	switch {
	case len(found) > 0:
		b.adviser().complete(ctx, &found[0].Place)
		return found[0], nil
	case caveats.Partial != "":
		return doc, &query.PartialError{Reason: caveats.Partial}
	default:
		return doc, ErrNoDocument
	}
}
