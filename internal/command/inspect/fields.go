package inspect

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// Vocabulary is what a search can name.
type Vocabulary struct {
	Fields []Field `json:"fields"`
	// Topics are those that documents name in their provenance.
	Topics []string `json:"topics"`
	Caveats
}

// Field has more than one type if the indices differ.
type Field struct {
	Name  string   `json:"name"`
	Types []string `json:"types"`
}

// movedType stands for the type of a field that only rescues have.
const movedType = "rescued"

// Vocabulary lists fields and topics in the order of their names.
func (all Pipelines) Vocabulary(ctx context.Context) (sum Vocabulary, err error) {
	answers := askEach(all.scopes(sortAlike), func(b *Bridge) (v vocabulary, own Caveats, err error) {
		v, err = b.vocabulary(ctx, &own)
		return v, own, err
	})
	types := map[string][]string{}
	sum.Fields, sum.Topics = []Field{}, []string{}
	for _, a := range answers {
		sum.Topics = append(sum.Topics, a.value.topics...)
		for _, name := range a.value.names() {
			types[name] = union(types[name], a.value.types[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		sum.Fields = append(sum.Fields, Field{name, types[name]})
	}
	slices.Sort(sum.Topics)
	sum.Topics = slices.Compact(sum.Topics)
	sum.Caveats, err = combine(answers)
	return sum, err
}

type vocabulary struct {
	types  map[string][]string
	topics []string
}

func (b *Bridge) vocabulary(ctx context.Context, caveats *Caveats) (v vocabulary, err error) {
	const most = 1000
	if v.types, err = query.Types(ctx, b.Engine, b.everywhere()); err != nil {
		return v, err
	}
	lists := map[string]query.Clause{}
	for name, field := range map[string]string{"topics": ownfield.Topic, "moved": ownfield.RescuedFields} {
		if slices.Equal(v.types[field], []string{"keyword"}) {
			lists[name] = query.Clause{"terms": query.Clause{"field": field, "size": most}}
		}
	}
	page, err := caveats.keep(query.Search(ctx, b.Engine, query.Request{Indices: b.everywhere(), Query: b.ours(), Aggregations: lists}))
	for _, topic := range page.Aggregations.Get("topics.buckets.#.key").Array() {
		v.topics = append(v.topics, topic.Str)
	}
	for _, l := range b.topicLetters(ctx, caveats) {
		if !slices.Contains(v.topics, l.Topic) {
			v.topics = append(v.topics, l.Topic)
		}
	}
	for _, field := range page.Aggregations.Get("moved.buckets.#.key").Array() {
		if v.types[field.Str] == nil {
			v.types[field.Str] = []string{movedType}
		}
	}
	if page.Aggregations.Get("topics.sum_other_doc_count").Int() > 0 {
		caveats.note("only the %d topics with the most documents are listed", most)
	}
	return v, err
}

// names leaves out objects, the bridge's own fields, and the keyword below a text.
func (v vocabulary) names() (names []string) {
	for name, types := range v.types {
		parent, isKeyword := strings.CutSuffix(name, ".keyword")
		if !slices.Equal(types, []string{"object"}) && !strings.HasPrefix(name, jsonscan.ReservedField+".") && (!isKeyword || !slices.Contains(v.types[parent], "text")) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// has reports whether a query on the field can match.
func (v vocabulary) has(field string) bool {
	for parent := field; v.types[field] == nil; {
		end := strings.LastIndexByte(parent, '.')
		if end < 0 {
			return false
		}
		parent = parent[:end]
		if slices.ContainsFunc(v.types[parent], func(kind string) bool { return kind == movedType || strings.HasPrefix(kind, "flat") }) {
			break
		}
	}
	return true
}
