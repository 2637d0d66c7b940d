package setaside

import (
	"context"
	"fmt"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/letter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
	"github.com/tidwall/gjson"
)

// engineIDLength is that of an id that the engine makes up.
const engineIDLength = 20

// Documents is a Place in the engine.
type Documents struct {
	store   *stored.Store
	indices []string
	query   query.Clause
	group   string
	// reads is nil for dead letters.
	reads func(topic string) bool
}

// InIndex returns a group's dead letters. Other groups may share the index.
func InIndex(store *stored.Store, index, group string) *Documents {
	return &Documents{store: store, indices: []string{index}, query: query.Term(ownfield.LetterGroup, group)}
}

// RescuedIn returns a group's rescued documents from the topics that it reads. Other groups, and
// imported files, may share the indices.
func RescuedIn(store *stored.Store, indices []string, group string, reads func(topic string) bool) *Documents {
	return &Documents{store: store, indices: indices, query: query.Exists(ownfield.Rescued), group: group, reads: reads}
}

// Pages goes by position, and keeps a record's entries together. Each page is a search of its own,
// so visit may take any time, and sees nothing twice that it has rewritten.
func (d *Documents) Pages(ctx context.Context, visit func([]*Entry) error) error {
	for rest, more := query.Exists(ownfield.Offset), true; more; {
		var page []*Entry
		more = false
		err := d.scan(ctx, rest, true, func(entry *Entry) bool {
			if more = len(page) >= pageEntries && page[len(page)-1].Position != entry.Position; more {
				rest = from(entry.Position)
			} else {
				page = append(page, entry)
			}
			return !more
		})
		if err == nil {
			err = visit(page)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func from(p transform.Position) query.Clause {
	return query.Any(
		query.Clause{"range": query.Clause{ownfield.Topic: query.Clause{"gt": p.Topic}}},
		query.All(query.Term(ownfield.Topic, p.Topic), query.AtLeast(ownfield.Partition, int64(p.Partition)+1)),
		query.All(query.Term(ownfield.Topic, p.Topic), query.Term(ownfield.Partition, p.Partition), query.AtLeast(ownfield.Offset, p.Offset)),
	)
}

// At implements Letters.
func (d *Documents) At(ctx context.Context, records []*flow.Record) (Found, error) {
	found := make(map[offsets.ID][]int64)
	for _, record := range records {
		id := offsets.IDAt(record.Position)
		found[id] = append(found[id], record.Offset)
	}
	letters := make(Found)
	for id, list := range found {
		at := query.All(query.Term(ownfield.Topic, id.Topic), query.Term(ownfield.Partition, id.Partition), query.Terms(ownfield.Offset, list))
		err := d.scan(ctx, at, false, func(entry *Entry) bool {
			letters[entry.Position] = append(letters[entry.Position], entry)
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	return letters, nil
}

// Forget implements Letters.
func (d *Documents) Forget() { d.store.Forget() }

func (d *Documents) scan(ctx context.Context, filter query.Clause, inOrder bool, visit func(*Entry) bool) error {
	request := query.Request{Indices: d.indices, Query: query.All(d.query, filter), Source: []string{
		"@timestamp", ownfield.Topic, ownfield.Partition, ownfield.Offset, ownfield.Timestamp,
		ownfield.LetterReason, ownfield.LetterIndex, ownfield.LetterOnce, ownfield.RescuedReason, ownfield.RescuedGroup,
	}}
	if inOrder {
		by := func(field, kind string) query.Clause { return query.Clause{field: query.Clause{"unmapped_type": kind}} }
		request.Sort = []query.Clause{by(ownfield.Topic, "keyword"), by(ownfield.Partition, "integer"), by(ownfield.Offset, "long")}
	}
	return d.store.Scan(ctx, request, func(hit query.Hit) bool {
		entry := d.entryOf(hit)
		foreign := entry.Rescued && (!d.reads(entry.Topic) || !entry.Unclaimed && hit.Source.Get(ownfield.RescuedGroup).Str != d.group)
		return foreign || visit(entry)
	})
}

func (d *Documents) entryOf(hit query.Hit) *Entry {
	l, _ := letter.ParseDocument(hit.Source) // no bytes were asked for
	entry := entryOf(l)
	entry.Rescued, entry.Doc = d.reads != nil, stored.Detached(hit)
	id := letter.PositionID(entry.Doc.ID)
	if entry.Rescued {
		entry.Unclaimed = !hit.Source.Get(ownfield.RescuedGroup).Exists()
		entry.Index, entry.Reason, entry.Since, id = hit.Index, hit.Source.Get(ownfield.RescuedReason).Str, entry.Timestamp, entry.Doc.ID
	}
	entry.Topic, entry.Index, entry.Reason = stored.Shared(entry.Topic), stored.Shared(entry.Index), stored.Shared(entry.Reason)
	if origin, ok := docid.Parse(id); ok && origin.Position == entry.Position {
		entry.positionID, entry.Ordinal = id, origin.Ordinal
	} else if entry.Rescued {
		entry.Once = len(id) == engineIDLength
	}
	return entry
}

// Copy implements Place.
func (d *Documents) Copy(ctx context.Context, entry *Entry) (Copy, bool, error) {
	var source gjson.Result
	request := query.Request{Indices: []string{entry.Doc.Index}, Query: query.IDs(entry.Doc.ID), Limit: 100}
	err := d.store.Scan(ctx, request, func(hit query.Hit) bool {
		if stored.Unchanged(hit, entry.Doc) {
			source = hit.Source
		}
		return true
	})
	if err != nil || !source.Exists() {
		return Copy{}, false, err
	}
	l, err := letter.ParseDocument(source)
	if err != nil {
		return Copy{}, false, fmt.Errorf("document %s in %s is damaged: %w", entry.Doc.ID, entry.Doc.Index, err)
	}
	if original := source.Get(ownfield.RescuedOriginal); original.Exists() {
		l.Value = []byte(original.Str)
	}
	copied := Copy{Record: flow.RecordOf(l.Record), Trace: l.Trace}
	if l.Message != "" {
		copied.Record.Value, copied.Record.Decoded, copied.FirstID = []byte(l.Message), true, docid.First(entry.positionID, entry.Ordinal)
	}
	return copied, l.Omitted == "" || l.Message != "", nil
}

// Clear implements Place.
func (d *Documents) Clear(ctx context.Context, entries []*Entry) error {
	docs := make([]query.Hit, len(entries))
	for i, entry := range entries {
		docs[i] = entry.Doc
	}
	return d.store.Remove(ctx, docs)
}
