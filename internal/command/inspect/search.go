package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

// Search is a question for Pipelines.Search. The zero Search finds everything.
type Search struct {
	// Query is in the engine's query-string syntax. Words without an operator must all match.
	Query  string
	Since  time.Time
	Topics []string
	// Only is Rescued or DeadLettered to find just those, and Reason then narrows them further.
	Only   Outcome
	Reason string
	// Limit is 0 for all matches.
	Limit int
}

// Found describes the answer to a Search.
type Found struct {
	// Total counts the matches, whatever the limit.
	Total int64 `json:"total"`
	Caveats
}

// pageSize keeps a page of large messages within bounds.
const pageSize = 200

func (b *Bridge) search(ctx context.Context, search Search, visit func(Document) error) (found Found, err error) {
	request := query.Request{Indices: b.everywhere(), Limit: search.Limit, PageSize: pageSize}
	if search.Only == DeadLettered {
		if request.Indices = b.letterIndices(); request.Indices == nil {
			return found, UsageError("dead letters go to the topic " + b.DeadLetterTopic + ", which the engine cannot search")
		} else if b.DeadLetterTopic != "" {
			found.note("some dead letters go to the topic %s, which the engine cannot search", b.DeadLetterTopic)
		}
	}
	times, err := b.clock(ctx)
	if err != nil {
		return found, err
	}
	wanted := b.clauses(search)
	narrowed, err := b.narrowings(search, times)
	if err != nil {
		return found, err
	}
	counts := map[string]query.Clause{}
	filters := slices.Clone(wanted)
	for i, n := range narrowed {
		filters = append(filters, n.matches)
		counts[fmt.Sprint(i)] = query.Clause{"filter": n.cannotTell}
	}
	counts["total"] = query.Clause{"filter": query.All(filters[len(wanted):]...)}
	page, err := found.keep(query.Search(ctx, b.Engine, query.Request{Indices: request.Indices, Query: b.ours(wanted...), Aggregations: counts}))
	if err != nil {
		return found, explainSyntax(err, search.Query)
	}
	found.Total = page.Aggregations.Get("total.doc_count").Int()
	for i, n := range narrowed {
		if left := page.Aggregations.Get(fmt.Sprint(i, ".doc_count")).Int(); left > 0 {
			found.note("left out for lack of a %s: %s; %s", n.needs, terminal.Count(left, "matching document"), n.remedy)
		}
	}
	if page.Shards == 0 {
		found.note("there is no open index named %s", strings.Join(request.Indices, " or "))
	} else if b.blind(times) && search.Only == "" && found.Total > 1 {
		found.note("the matches are not in order of time; %s", noTime())
	}

	request.Query, request.Sort = b.ours(filters...), b.newestFirst(times)
	for hit, err := range query.Scan(ctx, b.Engine, request) {
		if err != nil {
			return found, found.absorb(err)
		}
		if err := visit(documentOf(hit)); err != nil {
			return found, err
		}
	}
	return found, nil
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
	if !search.Since.IsZero() {
		if ordinary && b.blind(times) {
			return nil, UsageError("a search by time needs a time field, and the documents have none; " + noTime())
		}
		narrowed = append(narrowed, narrowing{times.since(search.Since), times.undated(), "time", noTime()})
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

func explainSyntax(err error, typed string) error {
	refusal, ok := errors.AsType[*engine.Error](err)
	if !ok || !strings.Contains(refusal.Reason, "parse query") && !strings.Contains(refusal.Reason, "Cannot parse") {
		return err
	}
	reason, _, _ := strings.Cut(strings.ReplaceAll(refusal.Reason, withMoved(typed), typed), "\n")
	reason, _, _ = strings.Cut(reason, " at line ") // a place in the query that was sent, and not in the one typed
	return UsageError(fmt.Sprintf(`the query is not valid: %s; put text with any of :/()[]{}"\ in double quotes`, strings.TrimRight(reason, ". ")))
}

// ErrNoDocument is the answer for a document that the bridge's indices do not have.
var ErrNoDocument = errors.New("the bridge's indices have no such document")

func (b *Bridge) document(ctx context.Context, index, id string) (Document, error) {
	request := query.Request{Indices: b.everywhere(), Query: b.ours(query.Term("_index", index), query.IDs(id)), Limit: 1}
	page, err := query.Search(ctx, b.Engine, request)
	switch {
	case len(page.Hits) > 0:
		return documentOf(page.Hits[0]), nil
	case page.Partial != nil:
		return Document{}, page.Partial
	default:
		return Document{}, cmp.Or(err, ErrNoDocument)
	}
}
