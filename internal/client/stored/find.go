package stored

import (
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// State says how the engine stands to a write.
type State uint8

// The states.
const (
	// Untraceable is a write whose id the engine makes up, or that the router refused.
	Untraceable State = iota
	// Absent means that no document has the id.
	Absent
	// InPlace means that the engine shows the write: for a delete, that there is no document.
	InPlace
	// Differs means that the document with the id does not show the write.
	Differs
	// Outranked means that the engine would ignore the write, for its version or since the id is taken.
	Outranked
	// Opaque means that a document has the id, and a script or the engine has reworked it.
	Opaque
)

// Finding is what the engine holds for a write.
type Finding struct {
	State State
	// Docs has every document under the write's id: one for each backing index, routing or form of the id.
	Docs []query.Hit
	// Doc is the one that State is about, and Rescued says whether it was rescued. No hit has its source.
	Doc     *query.Hit
	Rescued bool
	// Signed is set when Doc has provenance, and Newer when that names a later record.
	Signed, Newer bool
	// Scattered is set if the write builds on earlier ones, and another of Docs has fields that Doc lacks.
	Scattered bool
	// Reworks is set if the engine may change the write.
	Reworks bool
	// Content is the body that Doc was made from, with KeepContent and if it Differs or is Opaque.
	Content string
}

// Detail says what to find out besides which documents have a write's id.
type Detail uint8

// The details, which add up. A document that is not compared counts as InPlace.
const (
	CompareOwnIDs Detail = 1 << iota
	// ComparePositionIDs shows a change of the config, as only its own record writes to such an id.
	ComparePositionIDs
	KeepContent

	IDsOnly Detail = 0
)

// answerBytes is about how much of the documents' text is asked for at a time.
const answerBytes = 512 << 10

// lookup is what the items of one search have in common.
type lookup struct {
	index   string
	compare bool
}

// Find returns a finding for each item.
func (s *Store) Find(ctx context.Context, items []*flow.Item, detail Detail) ([]Finding, error) {
	lookups := make(map[lookup][]int)
	for i, it := range items {
		if it.ID != "" && it.Result.Verdict != pipeline.Rejected {
			key := lookup{it.Index, it.Ordered && detail&CompareOwnIDs != 0 || !it.Ordered && detail&ComparePositionIDs != 0}
			lookups[key] = append(lookups[key], i)
		}
	}
	findings := make([]Finding, len(items))
	for key, members := range lookups {
		t, err := s.prepare(ctx, key.index)
		if err != nil {
			return nil, err
		}
		for len(members) > 0 && !t.derivesIDs {
			ids := s.nextIDs(items, members, key.compare)
			docs, err := s.search(ctx, key, ids)
			if err != nil {
				return nil, err
			}
			for n, i := range members[:len(ids)] {
				var found []query.Hit
				for _, id := range ids[n] {
					found = append(found, docs[id]...)
				}
				findings[i] = bestFinding(items[i], found, t, key.compare)
				findings[i].detach(detail&KeepContent != 0)
			}
			members = members[len(ids):]
		}
	}
	return findings, s.weighVersions(ctx, items, findings)
}

// nextIDs returns the ids of as many of the first members as one answer has room for.
func (s *Store) nextIDs(items []*flow.Item, members []int, whole bool) (ids [][]string) {
	room := answerBytes
	for _, i := range members[:min(len(members), documentsPerCall)] {
		if ids = append(ids, idsOf(items[i])); whole {
			room -= max(len(items[i].Body), s.sourceBytes)
		}
		if room <= 0 {
			break
		}
	}
	return ids
}

// detach lets go of the engine's answer.
func (f *Finding) detach(keepContent bool) {
	if keepContent && (f.State == Differs || f.State == Opaque) {
		f.Content = strings.Clone(f.content().Raw)
	}
	for i := range f.Docs {
		f.Docs[i] = Detached(f.Docs[i])
	}
}

func (f *Finding) content() gjson.Result { return contentOf(*f.Doc) }

func contentOf(doc query.Hit) gjson.Result {
	if original := doc.Source.Get(ownfield.RescuedOriginal); original.Exists() {
		return gjson.Parse(original.Str)
	}
	return doc.Source
}

// idsOf lists the ids that a write may be stored under. The form of a position id depends on the filters, which may have changed.
func idsOf(it *flow.Item) []string {
	if it.Ordered {
		return []string{it.ID}
	}
	return append([]string{it.ID}, it.OtherPositionIDs(it.ID)...)
}

// search, unlike a multi-get, looks behind an alias or a data stream, and under any routing.
func (s *Store) search(ctx context.Context, key lookup, ids [][]string) (map[string][]query.Hit, error) {
	// With room for one hit more than is likely, the engine need keep no scroll.
	request := query.Request{Indices: []string{key.index}, Query: query.IDs(slices.Concat(ids...)...), PageSize: len(ids) + 1, Limit: len(ids) + 1}
	if !key.compare {
		request.Source = []string{ownfield.RescuedReason}
	}
	docs := make(map[string][]query.Hit)
	var hits, bytes int
	keep := func(hit query.Hit) bool {
		docs[hit.ID], hits, bytes = append(docs[hit.ID], hit), hits+1, bytes+len(hit.Source.Raw)
		return true
	}
	err := s.Scan(ctx, request, keep)
	if err == nil && hits == request.Limit {
		clear(docs)
		request.Limit, bytes = 0, 0
		err = s.Scan(ctx, request, keep)
	}
	if key.compare {
		s.sourceBytes = bytes / len(ids)
	}
	return docs, err
}

// bestFinding goes by the document that speaks best for the write.
func bestFinding(it *flow.Item, docs []query.Hit, t traits, compare bool) Finding {
	best := Finding{State: Absent}
	if it.Action == transform.ActionDelete {
		best.State = InPlace
		docs = slices.DeleteFunc(docs, func(doc query.Hit) bool { return doc.Routing != it.Routing })
	}
	// Between equals, the latest index has the latest write to an id of the user's own, and the earliest the original of a duplicate.
	slices.SortFunc(docs, func(a, b query.Hit) int { return strings.Compare(a.Index, b.Index) })
	if it.Ordered && it.Action != transform.ActionCreate {
		slices.Reverse(docs)
	}
	for i, doc := range docs {
		f := Finding{State: InPlace, Doc: &docs[i], Rescued: doc.Source.Get(ownfield.Rescued).Exists()}
		if compare {
			f.compare(it, t)
		}
		if i == 0 || f.merit(it) > best.merit(it) {
			best = f
		}
	}
	best.Docs, best.Reworks = docs, t.reworks || IsPipeline(it.Pipeline)
	if len(docs) > 1 && (flow.Merges(it.Action) || len(it.Unchanged) > 0) {
		best.Scattered = slices.ContainsFunc(docs, func(doc query.Hit) bool { return !hasFields(best.content(), contentOf(doc)) })
	}
	return best
}

func (f *Finding) merit(it *flow.Item) (merit int) {
	for _, good := range []bool{f.State == InPlace, f.State == InPlace && !f.Rescued, f.Doc.ID == it.ID, f.Doc.Routing == it.Routing} {
		if merit *= 2; good {
			merit++
		}
	}
	return merit
}

func (f *Finding) compare(it *flow.Item, t traits) {
	record := it.Record
	origin, _, _ := ownfield.Provenance(f.Doc.Source.Get(jsonscan.ReservedField))
	position, at, signed := origin.Position, origin.Timestamp, origin.Topic != ""
	inPartition := position.Topic == record.Topic && position.Partition == record.Partition
	// The times tell a recreated topic's offsets from today's.
	f.Signed, f.Newer = signed, signed && !at.Before(record.Timestamp) && (!inPartition || position.Offset > record.Offset)
	reworked := !f.Rescued && (t.reworks || IsPipeline(it.Pipeline))
	switch {
	case it.Action == transform.ActionDelete:
		f.State = Differs
	case it.Ordered && position == record.Position && at.Equal(record.Timestamp):
		f.State = InPlace
	case it.Script == nil && f.shows(it, t):
		f.State = InPlace
	case it.Script != nil || reworked && (!signed || !it.Ordered || flow.Merges(it.Action)):
		f.State = Opaque
	case it.Ordered && (it.Action == transform.ActionCreate || t.appendOnly):
		f.State = Outranked
	default:
		f.State = Differs
	}
}

func (f *Finding) shows(it *flow.Item, t traits) bool {
	body, content := gjson.Parse(it.Body), f.content()
	if len(it.Unchanged) > 0 {
		completed, _ := Complete(it.Body, content.Raw, it.Unchanged)
		body = gjson.Parse(completed)
	}
	switch {
	case content.Raw == it.Body:
		return true
	case flow.Merges(it.Action):
		return len(Lacking(body, content)) == 0
	case t.appendOnly && body.Get(gjson.Escape(timeformat.TimestampField)).Type == gjson.Null:
		return DigestOf(body, timeformat.TimestampField) == DigestOf(content, timeformat.TimestampField)
	default:
		return DigestOf(body) == DigestOf(content)
	}
}

// weighVersions settles by version the writes that have one, and are not in place.
func (s *Store) weighVersions(ctx context.Context, items []*flow.Item, findings []Finding) error {
	var (
		members []int
		docs    []query.Hit
	)
	for i, f := range findings {
		if items[i].Version != nil && (f.State == Differs || f.State == Opaque) {
			members, docs = append(members, i), append(docs, *f.Doc)
		}
	}
	versions, err := s.versions(ctx, docs)
	for n, version := range versions {
		if i := members[n]; version > *items[i].Version {
			findings[i].State = Outranked
		} else if version < *items[i].Version {
			findings[i].State, findings[i].Signed, findings[i].Newer = Differs, true, false
		}
	}
	return err
}
