package stored

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/query"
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
	// Doc is the one that State is about, and Rescued says whether it was rescued.
	Doc     query.Hit
	Rescued bool
	// Signed is set when Doc has provenance, and Newer when that names a later record.
	Signed, Newer bool
}

// Content returns the body that the document was made from.
func (f Finding) Content() gjson.Result {
	if f.Rescued {
		return gjson.Parse(f.Doc.Source.Get(ownfield.RescuedOriginal).Str)
	}
	return f.Doc.Source
}

// Depth says how far a document under a position id is compared. Only its own record writes to such an id.
type Depth bool

// The depths.
const (
	ByID      Depth = false
	ByContent Depth = true
)

// Find returns a finding for each item. It holds all their documents in memory.
func (s *Store) Find(ctx context.Context, items []*pipeline.Item, depth Depth) ([]Finding, error) {
	type lookup struct {
		index string
		whole bool
	}
	lookups := make(map[lookup][]int)
	for i, it := range items {
		if it.ID != "" && it.Result.Verdict != pipeline.Rejected {
			key := lookup{it.Index, it.Ordered || depth == ByContent}
			lookups[key] = append(lookups[key], i)
		}
	}
	findings := make([]Finding, len(items))
	for key, members := range lookups {
		t, err := s.prepare(ctx, key.index)
		if err != nil {
			return nil, err
		}
		if t.ownIDs {
			continue
		}
		var ids []string
		for _, i := range members {
			ids = append(ids, idsOf(items[i])...)
		}
		docs, err := s.search(ctx, key.index, ids, key.whole)
		if err != nil {
			return nil, err
		}
		for _, i := range members {
			var found []query.Hit
			for _, id := range idsOf(items[i]) {
				found = append(found, docs[id]...)
			}
			findings[i] = judge(items[i], found, t, key.whole)
		}
	}
	return findings, s.weighVersions(ctx, items, findings)
}

// idsOf lists the ids that a write may be stored under. A position id has one form for filters that
// hide values and one for others, and the config may have changed.
func idsOf(it *pipeline.Item) []string {
	ids := []string{it.ID}
	for _, hidden := range []bool{false, true} {
		if it.Ordered {
			break
		}
		if id := it.Record.PositionID(int(it.Ordinal), hidden); !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// search, unlike a multi-get, looks behind an alias or a data stream, and under any routing.
func (s *Store) search(ctx context.Context, index string, ids []string, whole bool) (map[string][]query.Hit, error) {
	slices.Sort(ids)
	docs := make(map[string][]query.Hit)
	for chunk := range slices.Chunk(slices.Compact(ids), 2*documentsPerCall) {
		request := query.Request{Indices: []string{index}, Query: query.IDs(chunk...), PageSize: documentsPerCall}
		if !whole {
			request.Source = []string{ownfield.RescuedReason}
		}
		err := s.Scan(ctx, request, func(hit query.Hit) bool {
			docs[hit.ID] = append(docs[hit.ID], hit)
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	return docs, nil
}

// judge goes by the document that speaks best for the write.
func judge(it *pipeline.Item, docs []query.Hit, t traits, compare bool) Finding {
	best := Finding{State: Absent}
	if it.Action == transform.ActionDelete {
		best.State = InPlace
		docs = slices.DeleteFunc(docs, func(doc query.Hit) bool { return doc.Routing != it.Routing })
	}
	for i, doc := range docs {
		f := Finding{State: InPlace, Doc: doc, Rescued: doc.Source.Get(ownfield.Rescued).Exists()}
		if compare {
			f.compare(it, t)
		}
		if i == 0 || f.State == InPlace && (best.State != InPlace || best.Rescued) {
			best = f
		}
	}
	best.Docs = docs
	return best
}

func (f *Finding) compare(it *pipeline.Item, t traits) {
	record := it.Record
	position, at, signed := ownfield.Origin(f.Doc.Source.Get(ownfield.Kafka))
	inPartition := position.Topic == record.Topic && position.Partition == record.Partition
	// The times tell a recreated topic's offsets from today's.
	f.Signed, f.Newer = signed, signed && !at.Before(record.Timestamp) && (!inPartition || position.Offset > record.Offset)
	reworked := !f.Rescued && (t.reworks || isPipeline(it.Pipeline))
	switch {
	case it.Action == transform.ActionDelete:
		f.State = Differs
	case it.Ordered && position == record.Position && at.Equal(record.Timestamp):
		f.State = InPlace
	case it.Script == nil && f.shows(it, t):
		f.State = InPlace
	case it.Script != nil || reworked && (!signed || !it.Ordered || Merges(it)):
		f.State = Opaque
	case it.Ordered && (it.Action == transform.ActionCreate || t.appendOnly):
		f.State = Outranked
	default:
		f.State = Differs
	}
}

func (f *Finding) shows(it *pipeline.Item, t traits) bool {
	body, content := gjson.Parse(it.Body), f.Content()
	switch {
	case content.Raw == it.Body:
		return true
	case Merges(it):
		return len(Lacking(body, content)) == 0
	case t.appendOnly && !body.Get(`\@timestamp`).Exists():
		return DigestOf(body) == DigestOf(content, "@timestamp")
	default:
		return DigestOf(body) == DigestOf(content)
	}
}

// Merges reports whether a write changes only part of its document.
func Merges(it *pipeline.Item) bool {
	return it.Action == transform.ActionUpdate || it.Action == transform.ActionUpsert
}

// weighVersions settles by version the writes that have one, and are not in place.
func (s *Store) weighVersions(ctx context.Context, items []*pipeline.Item, findings []Finding) error {
	var (
		members []int
		docs    []query.Hit
	)
	for i, f := range findings {
		if items[i].Version != nil && (f.State == Differs || f.State == Opaque) {
			members, docs = append(members, i), append(docs, f.Doc)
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
