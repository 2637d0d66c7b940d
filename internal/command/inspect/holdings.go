package inspect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
)

// Holdings is the engine's half of a Status.
type Holdings struct {
	Indices     []Index `json:"indices"`
	Rescued     Tally   `json:"rescued"`
	DeadLetters Tally   `json:"deadLetters"`
	// DeadLetterTopic is set when dead letters go there.
	DeadLetterTopic string `json:"deadLetterTopic,omitempty"`
	Caveats
}

// Index is an index, an alias or a data stream.
type Index struct {
	Name      string `json:"name"`
	Documents int64  `json:"documents"`
	// Missing is set for a name that is closed or does not exist, and Closed for the former.
	Missing bool `json:"missing,omitempty"`
	Closed  bool `json:"closed,omitempty"`
}

// Tally counts documents by reason.
type Tally struct {
	Total int64 `json:"total"`
	// Reasons has the most frequent ones.
	Reasons []Reason `json:"reasons"`
	// Fields has the fields that rescues have moved most often, and MoreFields is set if there are others.
	Fields     []MovedField `json:"fields,omitempty"`
	MoreFields bool         `json:"moreFields,omitempty"`
}

// MovedField counts the documents from which a rescue has moved a field.
type MovedField struct {
	Field string `json:"field"`
	Count int64  `json:"count"`
}

// Reason is one line of a Tally.
type Reason struct {
	Reason string `json:"reason"`
	Count  int64  `json:"count"`
	// Latest is the newest record with that reason.
	Latest *Position `json:"latest,omitempty"`
	Remedy string    `json:"remedy,omitempty"`
	// Mapped and Next are those of the latest one's Place.
	Mapped string   `json:"mapped,omitempty"`
	Next   []Advice `json:"next,omitempty"`
}

const (
	maxReasons = 50
	maxFields  = 100
	maxIndices = 1000
)

// Holdings counts documents, rescues and dead letters.
func (all Pipelines) Holdings(ctx context.Context) (_ *Holdings, err error) {
	answers := askEach(all.scopes(sortAlike), func(b *Bridge) (*Holdings, Caveats, error) {
		h, err := b.holdings(ctx)
		return h, cmp.Or(h, new(Holdings)).Caveats, err
	})
	sum := &Holdings{Indices: []Index{}, Rescued: Tally{Reasons: []Reason{}}, DeadLetters: Tally{Reasons: []Reason{}}}
	for _, a := range answers {
		if h := a.value; h != nil {
			sum.Indices, sum.DeadLetterTopic = append(sum.Indices, h.Indices...), joinNames(sum.DeadLetterTopic, h.DeadLetterTopic)
			sum.Rescued.add(h.Rescued)
			sum.DeadLetters.add(h.DeadLetters)
		}
	}
	sum.Caveats, err = combine(answers)
	return sum, err
}

func (t *Tally) add(other Tally) {
	t.Total, t.MoreFields = t.Total+other.Total, t.MoreFields || other.MoreFields
	for _, moved := range other.Fields {
		if i := slices.IndexFunc(t.Fields, func(m MovedField) bool { return m.Field == moved.Field }); i >= 0 {
			t.Fields[i].Count += moved.Count
		} else {
			t.Fields = append(t.Fields, moved)
		}
	}
	for _, reason := range other.Reasons {
		if i := slices.IndexFunc(t.Reasons, func(r Reason) bool { return r.Reason == reason.Reason }); i >= 0 {
			t.Reasons[i].Count, t.Reasons[i].Next = t.Reasons[i].Count+reason.Count, AddAdvice(t.Reasons[i].Next, reason.Next...)
		} else {
			t.Reasons = append(t.Reasons, reason)
		}
	}
	slices.SortStableFunc(t.Reasons, func(a, b Reason) int { return cmp.Compare(b.Count, a.Count) })
}

func (b *Bridge) holdings(ctx context.Context) (_ *Holdings, err error) {
	h := &Holdings{Indices: []Index{}, DeadLetterTopic: b.DeadLetterTopic}
	own := b.ownIndices(ctx, &h.Caveats)
	for _, name := range b.Indices {
		if err := b.countIndex(ctx, name, own, h); err != nil {
			return nil, err
		}
	}
	if h.Rescued, err = b.tally(ctx, b.Indices, own, Rescued, ownfield.RescuedReason, &h.Caveats); err != nil {
		return nil, err
	}
	if h.DeadLetters, err = b.tally(ctx, b.letterIndices(), query.All(), DeadLettered, ownfield.LetterReason, &h.Caveats); err != nil {
		return nil, err
	}
	h.DeadLetters.add(b.tallyTopics(ctx, &h.Caveats))
	for _, name := range query.Closed(ctx, b.Engine, b.everywhere()) {
		h.Indices = slices.DeleteFunc(h.Indices, func(index Index) bool { return index.Name == name })
		h.Indices = append(h.Indices, Index{Name: name, Missing: true, Closed: true})
		h.note("the counts leave out the indices that are closed")
	}
	return h, nil
}

func (b *Bridge) tallyTopics(ctx context.Context, caveats *Caveats) (tally Tally) {
	advice := b.adviser()
	for _, l := range b.topicLetters(ctx, caveats) {
		tally.Total++
		if i := slices.IndexFunc(tally.Reasons, func(r Reason) bool { return r.Reason == l.Reason }); i >= 0 {
			tally.Reasons[i].Count++
		} else if len(tally.Reasons) < maxReasons {
			advice.complete(ctx, &l.Place)
			tally.Reasons = append(tally.Reasons, reasonOf(l.Reason, 1, l.Document))
		}
	}
	return tally
}

func reasonOf(reason string, count int64, latest Document) Reason {
	return Reason{Reason: reason, Count: count, Latest: latest.Position, Remedy: latest.Remedy, Mapped: latest.Mapped, Next: latest.Next}
}

// ownIndices matches the documents in this bridge's indices, where a pattern stands for those of any topic.
func (b *Bridge) ownIndices(ctx context.Context, caveats *Caveats) query.Clause {
	if !slices.ContainsFunc(b.members(), func(member *Bridge) bool { return member.Narrow != nil }) {
		return query.All()
	}
	names := []string{}
	for _, member := range b.members() {
		own, err := member.Indices, error(nil)
		if member.Narrow != nil {
			own, err = member.Narrow(ctx)
		}
		if err != nil {
			caveats.note("Kafka did not list the topics, so the counts may take in other bridges' indices")
			return query.All()
		}
		names = append(names, own...)
	}
	return query.Terms("_index", names)
}

// countIndex adds a line for a name, or for each index that a pattern finds.
func (b *Bridge) countIndex(ctx context.Context, name string, own query.Clause, h *Holdings) error {
	request := query.Request{Indices: []string{name}, Query: query.All(own, query.Not(query.Exists(ownfield.LetterGroup)))}
	if strings.Contains(name, "*") {
		request.Aggregations = map[string]query.Clause{"indices": {"terms": query.Clause{"field": "_index", "size": maxIndices, "order": query.Clause{"_key": "asc"}}}}
	}
	page, err := h.keep(query.Search(ctx, b.Engine, request))
	if err != nil {
		return err
	}
	buckets := page.Aggregations.Get("indices.buckets").Array()
	if len(buckets) == 0 {
		h.Indices = append(h.Indices, Index{Name: name, Documents: page.Total, Missing: page.Shards == 0})
	}
	for _, bucket := range buckets {
		index := Index{Name: bucket.Get("key").Str, Documents: bucket.Get("doc_count").Int()}
		if !slices.Contains(b.Indices, index.Name) && !slices.Contains(h.Indices, index) {
			h.Indices = append(h.Indices, index)
		}
	}
	if page.Aggregations.Get("indices.sum_other_doc_count").Int() > 0 {
		h.note("only the first %d indices of %s are listed", maxIndices, name)
	}
	return nil
}

func (b *Bridge) tally(ctx context.Context, indices []string, within query.Clause, outcome Outcome, field string, caveats *Caveats) (Tally, error) {
	latest := query.Clause{"top_hits": query.Clause{
		"size": 1, "sort": b.newestFirst(clock{ownfield.Timestamp})[:1],
		"_source": []string{ownfield.Topic, ownfield.Partition, ownfield.Offset, ownfield.LetterRemedy, ownfield.LetterGroup, ownfield.RescuedGroup, ownfield.RescuedFields},
	}}
	reasons := query.Clause{"terms": query.Clause{"field": field, "size": maxReasons}, "aggs": query.Clause{"latest": latest}}
	page, err := caveats.keep(query.Search(ctx, b.Engine, query.Request{
		Indices: indices, Query: b.ours(append(b.clauses(Search{Only: outcome}), within)...),
		Aggregations: map[string]query.Clause{"reasons": reasons, "fields": {"terms": query.Clause{"field": ownfield.RescuedFields, "size": maxFields}}},
	}))
	tally := Tally{Total: page.Total, Reasons: []Reason{}, MoreFields: page.Aggregations.Get("fields.sum_other_doc_count").Int() > 0}
	for _, bucket := range page.Aggregations.Get("fields.buckets").Array() {
		tally.Fields = append(tally.Fields, MovedField{bucket.Get("key").Str, bucket.Get("doc_count").Int()})
	}
	advice := b.adviser()
	for _, bucket := range page.Aggregations.Get("reasons.buckets").Array() {
		hit := bucket.Get("latest.hits.hits.0")
		doc := documentOf(query.Hit{Index: hit.Get("_index").Str, Source: hit.Get("_source")})
		doc.Outcome = outcome
		advice.complete(ctx, &doc.Place)
		tally.Reasons = append(tally.Reasons, reasonOf(bucket.Get("key").Str, bucket.Get("doc_count").Int(), doc))
	}
	return tally, err
}
