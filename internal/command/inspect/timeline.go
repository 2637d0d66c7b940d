package inspect

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Timeline is the messages that have an id, oldest first, or the one record at a position.
type Timeline struct {
	Steps []Step `json:"steps"`
	// Record is set for a position.
	Record *RecordStatus `json:"fate,omitempty"`
	Caveats
}

// Step is one message, with its copies in other indices. A record has several if it gave one index several documents.
type Step struct {
	Message
	// Outcome is that of the worst place, which is the last.
	Outcome Outcome `json:"outcome"`
	Places  []Place `json:"places,omitempty"`
}

// Identity is the same for the same message in each answer.
func (s Step) Identity() string {
	switch {
	case len(s.Places) == 0:
		return s.record()
	case s.Position != nil:
		return s.record() + " " + s.Places[0].ID
	default:
		return s.Places[0].ID + " " + s.Summary
	}
}

// record has the time, which tells apart the records of a recreated topic.
func (m Message) record() string {
	if m.Position == nil {
		return ""
	}
	return fmt.Sprint(m.Position, " ", m.Time.UnixMilli())
}

func (s Step) isIn(index string) bool {
	return slices.ContainsFunc(s.Places, func(place Place) bool { return place.Index == index })
}

const (
	// maxIDBytes is far above the length of any id.
	maxIDBytes = 4096
	// timelinePageSize lets one request answer under the default limit.
	timelinePageSize = 1001
)

// Trace returns the one timeline of an id, from the newest limit documents of all pipelines. For a position,
// it returns what became of that record in each pipeline that reads its topic.
func (all Pipelines) Trace(ctx context.Context, id string, limit int) (timelines []Timeline, err error) {
	if id = strings.TrimSpace(id); id == "" || len(id) > maxIDBytes {
		return nil, UsageError(fmt.Sprintf("give an id of 1 to %d bytes, or a position such as orders/3/1842", maxIDBytes))
	}
	position, err := transform.ParsePosition(id)
	isPosition := err == nil
	for _, b := range all {
		if isPosition && b.Reads(position.Topic) {
			timeline, err := b.follow(ctx, position)
			if err != nil {
				return nil, err
			}
			timeline.Record.Pipeline, timelines = b.Name, append(timelines, timeline)
		}
	}
	if timelines != nil {
		return timelines, nil
	}

	var timeline Timeline
	docs, err := all.having(ctx, id, limit, &timeline.Caveats)
	if timeline.Steps = stepsOf(docs); len(docs) == 0 && isPosition {
		timeline.note("the bridge reads no topic named %s, so this was taken as an id", position.Topic)
	}
	if slices.ContainsFunc(timeline.Steps, func(step Step) bool { return step.Position == nil }) {
		timeline.note("some documents do not tell their position; set sinkConfig.trace or sinkConfig.provenance to true")
	}
	return []Timeline{timeline}, err
}

// having searches pipelines without trace ids apart, since they only have mentions of an id.
func (all Pipelines) having(ctx context.Context, id string, limit int, caveats *Caveats) (docs []Document, err error) {
	answers := askEach(all.scopes(func(scope, b *Bridge) bool { return scope.Traced == b.Traced }), func(b *Bridge) (docs []Document, own Caveats, err error) {
		docs, err = b.having(ctx, id, limit, &own)
		return docs, own, err
	})
	seen := map[[3]string]bool{}
	for _, a := range answers {
		for _, doc := range a.value {
			if !seen[copyOf(a.scope, doc)] {
				docs, seen[copyOf(a.scope, doc)] = append(docs, doc), true
			}
		}
	}
	if *caveats, err = combine(answers); len(docs) > limit {
		slices.SortStableFunc(docs, func(a, b Document) int { return b.Time.Compare(a.Time) })
		docs = docs[:limit]
		answers[0].scope.noteTooMany(id, limit, caveats)
	}
	return docs, err
}

// MaxTraceLimit bounds the documents of one timeline.
const MaxTraceLimit = 100_000

func (b *Bridge) noteTooMany(id string, limit int, caveats *Caveats) {
	caveats.note("only the newest %s are taken, and the rest are left out", terminal.Count(limit, "document"))
	caveats.Next = AddAdvice(caveats.Next, b.advise("Take more of them", operand([]string{"trace", "--limit", fmt.Sprint(MaxTraceLimit)}, id)...))
}

// maxMentions is how many mere mentions may join the messages that have a trace id. A short id such as 7 is everywhere.
const maxMentions = 20

func (b *Bridge) having(ctx context.Context, id string, limit int, caveats *Caveats) (docs []Document, err error) {
	var more bool
	if b.Traced {
		if docs, more, err = b.traced(ctx, id, limit, caveats); err != nil {
			return nil, err
		}
	}
	var inTopics []Document
	ids, lower := docid.TraceIDSpellings(id), strings.ToLower(id)
	for _, l := range b.topicLetters(ctx, caveats) {
		switch {
		case l.hasID(ids):
			docs = append(docs, l.Document)
		case hasWords(l.words, lower):
			inTopics = append(inTopics, l.Document)
		case l.Summary == notShown:
			caveats.note(textNotSearched)
		}
	}
	room, optional := limit, b.Traced && len(docs) > 0
	if optional {
		room = maxMentions
	}
	mentions, moreMentions, err := b.mentioning(ctx, id, room, caveats)
	if err != nil {
		return nil, err
	}
	mentions = append(mentions, inTopics...)
	switch {
	case optional && (moreMentions || len(mentions) > room):
		mentions = nil
		caveats.note("many other messages mention this without having it as a trace id, and are left out")
		caveats.Next = AddAdvice(caveats.Next, b.advise("Find those too", "search", `"`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(id)+`"`))
	case optional && len(mentions) > 0:
		caveats.note("some of these messages mention the id without having it as a trace id; sinkConfig.trace.fields makes a field's value one")
	case b.Traced && len(mentions) > 0:
		caveats.note("no message has this as a trace id; these mention it")
	case len(docs)+len(mentions) == 0 && b.KeyWithheld:
		caveats.note("keys are not trace ids, since filters hide values; if keys hold none, set sinkConfig.trace.key to true")
	}
	for _, doc := range mentions {
		doc.Mention = b.Traced
		docs = append(docs, doc)
	}
	if more || moreMentions && !optional {
		b.noteTooMany(id, limit, caveats)
	}
	b.noteClosed(ctx, b.everywhere(), caveats)
	advice := b.adviser()
	for i := range docs {
		advice.complete(ctx, &docs[i].Place)
	}
	return docs, nil
}

func (m Message) hasID(spellings []string) bool {
	return slices.ContainsFunc(m.Trace, func(own string) bool { return slices.Contains(spellings, own) })
}

// traced returns the documents with a trace id. An index may have mapped the field by itself, as text with a keyword below it.
func (b *Bridge) traced(ctx context.Context, id string, limit int, caveats *Caveats) (docs []Document, more bool, err error) {
	ids := docid.TraceIDSpellings(id)
	wanted := []query.Clause{query.Terms(ownfield.Trace, ids)}
	for _, spelling := range ids {
		wanted = append(wanted, query.Phrase(ownfield.Trace, spelling))
	}
	hasID := func(doc Document) bool { return doc.hasID(ids) }
	docs, more, err = b.newest(ctx, query.Any(query.Terms(ownfield.Trace+".keyword", ids), wanted...), clock{ownfield.Timestamp}, hasID, limit, caveats)
	if err != nil {
		return nil, false, err
	}
	return docs, more, b.checkSearchable(ctx, caveats)
}

// checkSearchable makes the answer partial if the latest documents of an index have trace ids that its mapping ignores.
func (b *Bridge) checkSearchable(ctx context.Context, caveats *Caveats) error {
	blind, err := query.Unsearchable(ctx, b.Engine, b.Indices, ownfield.Trace)
	if err != nil || len(blind) == 0 {
		return err
	}
	latest := query.Clause{"top_hits": query.Clause{"size": 100, "sort": query.Clause{"_seq_no": "desc"}, "_source": []string{ownfield.Trace}}}
	page, err := caveats.keep(query.Search(ctx, b.Engine, query.Request{
		Indices: b.Indices, Query: query.Terms("_index", blind),
		Aggregations: map[string]query.Clause{"indices": {"terms": query.Clause{"field": "_index", "size": 100}, "aggs": query.Clause{"latest": latest}}},
	}))
	for _, index := range page.Aggregations.Get("indices.buckets").Array() {
		if len(index.Get("latest.hits.hits.#._source."+ownfield.Trace).Array()) > 0 {
			caveats.lack(fmt.Sprintf("the mapping of %s does not index %s; map it as a keyword in the index template", index.Get("key").Str, ownfield.Trace))
		}
	}
	return err
}

// newest returns up to limit matches that keep accepts, and whether there may be more. It looks at several times as many to find those.
func (b *Bridge) newest(ctx context.Context, wanted query.Clause, times clock, keep func(Document) bool, limit int, caveats *Caveats) (docs []Document, more bool, err error) {
	request := query.Request{Indices: b.everywhere(), Query: b.ours(wanted), Sort: b.newestFirst(times), Limit: 10 * (limit + 1), PageSize: timelinePageSize}
	seen := 0
	for hit, err := range query.Scan(ctx, b.Engine, request) {
		if err != nil {
			return docs, false, caveats.absorb(err)
		}
		if doc := documentOf(hit); keep(doc) {
			docs = append(docs, doc)
		}
		if seen++; seen == request.Limit || len(docs) > limit {
			return docs[:min(len(docs), limit)], true, nil
		}
	}
	return docs, false, nil
}

// mentioning searches all fields for the id, in the documents that traced does not find.
func (b *Bridge) mentioning(ctx context.Context, id string, limit int, caveats *Caveats) (docs []Document, more bool, err error) {
	times, err := b.clock(ctx)
	if err != nil {
		return nil, false, err
	}
	ids, lower := docid.TraceIDSpellings(id), strings.ToLower(id)
	wanted := query.Any(query.Clause{"multi_match": query.Clause{"query": id, "type": "phrase", "fields": []string{"*"}, "lenient": true}}, query.IDs(ids...))
	if b.Traced {
		wanted = query.All(wanted, query.Not(query.Terms(ownfield.Trace, ids)))
	}
	// The engine also finds the id's words without its punctuation, and a number as an offset or a year.
	mentions := func(doc Document) bool {
		return (!b.Traced || !doc.hasID(ids)) && (slices.Contains(ids, doc.ID) || hasWords(doc.words(), lower))
	}
	return b.newest(ctx, wanted, times, mentions, limit, caveats)
}

func severity(outcome Outcome) int {
	return slices.Index([]Outcome{Stored, Rescued, DeadLettered}, outcome)
}

// stepOf picks among the steps of a document's record the one that it is a copy of. A dead letter holds
// the whole record, so among several messages it is a copy of none.
func stepOf(doc Document, steps []Step, ofRecord []int) (i int, found bool) {
	if doc.Outcome == DeadLettered {
		return cmp.Or(ofRecord...), len(ofRecord) == 1 && (doc.Target != "" || !bytes.HasPrefix(doc.Body, []byte(`"`)))
	}
	for _, j := range ofRecord {
		switch step := &steps[j]; {
		case step.isIn(doc.Index):
		case step.Places[0].ID == doc.ID || bytes.Equal(step.Body, doc.Body):
			return j, true
		case !found:
			i, found = j, true
		}
	}
	return i, found
}

// stepsOf makes one step of each message's documents. One without a position is taken for a copy
// of the latest message with the same text in another index.
func stepsOf(docs []Document) []Step {
	unplaced := func(doc Document) int {
		if doc.Position == nil {
			return 1
		}
		return 0
	}
	// The best copy of a message comes first, and describes it.
	slices.SortStableFunc(docs, func(a, b Document) int {
		return cmp.Or(unplaced(a)-unplaced(b), severity(a.Outcome)-severity(b.Outcome), a.Time.Compare(b.Time), strings.Compare(a.Index, b.Index),
			len(a.ID)-len(b.ID), strings.Compare(a.ID, b.ID))
	})
	steps, byRecord, byText := []Step{}, map[string][]int{}, map[string]int{}
	for _, doc := range docs {
		i, known := stepOf(doc, steps, byRecord[doc.record()])
		if doc.Position == nil {
			i, known = byText[string(doc.Body)]
			known = known && !steps[i].isIn(doc.Index)
		}
		if !known {
			if byText[string(doc.Body)] = len(steps); doc.Position != nil {
				byRecord[doc.record()] = append(byRecord[doc.record()], len(steps))
			}
			steps = append(steps, Step{Message: doc.Message, Outcome: doc.Outcome, Places: []Place{doc.Place}})
			continue
		}
		if steps[i].Key == "" {
			steps[i].Key, steps[i].KeyIsBase64 = doc.Key, doc.KeyIsBase64
		}
		steps[i].Mention, steps[i].Places = steps[i].Mention && doc.Mention, append(steps[i].Places, doc.Place)
	}
	for i := range steps {
		places := steps[i].Places
		slices.SortStableFunc(places, func(a, b Place) int { return severity(a.Outcome) - severity(b.Outcome) })
		steps[i].Outcome = places[len(places)-1].Outcome
	}
	slices.SortStableFunc(steps, func(a, b Step) int {
		p, q := cmp.Or(a.Position, &Position{}), cmp.Or(b.Position, &Position{})
		return cmp.Or(a.Time.Compare(b.Time), strings.Compare(p.Topic, q.Topic), cmp.Compare(p.Partition, q.Partition), cmp.Compare(p.Offset, q.Offset))
	})
	return steps
}
