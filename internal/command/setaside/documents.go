package setaside

import (
	"context"
	"fmt"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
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
	entry := &Entry{Rescued: d.reads != nil, Doc: stored.Detached(hit)}
	entry.Position, entry.Timestamp, _ = ownfield.Origin(hit.Source.Get(ownfield.Kafka))
	id := entry.Doc.ID
	if entry.Rescued {
		rescue := hit.Source.Get(ownfield.Rescued)
		entry.Unclaimed = !rescue.Get("group").Exists()
		entry.Index, entry.Reason, entry.Since = hit.Index, rescue.Get("reason").Str, entry.Timestamp
	} else {
		letter := hit.Source.Get(ownfield.Letter)
		entry.Index, entry.Reason, entry.Since = letter.Get("index").Str, letter.Get("reason").Str, hit.Source.Get(`\@timestamp`).Time()
		entry.Once, id = letter.Get("once").Bool(), id[:max(strings.LastIndexByte(id, '@'), 0)]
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
	var field gjson.Result
	request := query.Request{Indices: []string{entry.Doc.Index}, Query: query.IDs(entry.Doc.ID), Limit: 100}
	err := d.store.Scan(ctx, request, func(hit query.Hit) bool {
		if stored.Unchanged(hit, entry.Doc) {
			field = hit.Source.Get("kebridge")
		}
		return true
	})
	if err != nil || !field.Exists() || field.Get("deadLetter.omitted").Exists() {
		return Copy{}, false, err
	}
	bytesOf := func(object gjson.Result, name string) []byte {
		decoded, failure := ownfield.Bytes(object, name)
		if failure != nil {
			err = fmt.Errorf("document %s in %s is damaged: %w", entry.Doc.ID, entry.Doc.Index, failure)
		}
		return decoded
	}
	c := Copy{Record: flow.Record{
		Position: entry.Position, Timestamp: entry.Timestamp,
		Key: bytesOf(field.Get("kafka"), "key"), Value: bytesOf(field.Get("deadLetter"), "value"),
	}}
	if entry.Rescued {
		c.Record.Value = bytesOf(field.Get("rescued"), "original")
	}
	for _, header := range field.Get("kafka.headers").Array() {
		c.Record.Headers = append(c.Record.Headers, transform.Header{Key: header.Get("key").Str, Value: bytesOf(header, "value")})
	}
	for _, id := range field.Get("trace").Array() {
		c.Trace = append(c.Trace, id.Str)
	}
	return c, err == nil, err
}

// Clear implements Place.
func (d *Documents) Clear(ctx context.Context, entries []*Entry) error {
	docs := make([]query.Hit, len(entries))
	for i, entry := range entries {
		docs[i] = entry.Doc
	}
	return d.store.Remove(ctx, docs)
}
