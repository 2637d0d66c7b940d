// Package setaside reads what the bridge has set aside, and clears it: dead letters in an index or a
// topic, and rescued documents.
package setaside

import (
	"context"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/letter"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// pageEntries is about how many entries are held at a time.
const pageEntries = 8000

// Entry is a dead letter or a rescued document.
type Entry struct {
	// Origin is the record's, and the ordinal of the document among those for Index.
	docid.Origin
	// Index is where the document was to go. It is "" for a record that failed before it had documents.
	Index string
	// Once is set if the document had an id of the engine's or a script, so that a second write is not harmless.
	Once   bool
	Reason string
	// Since is when a letter was written. For a rescued document it is the record's time.
	Since   time.Time
	Rescued bool
	// Unclaimed is set for a rescued document that names no group, and so may be another's.
	Unclaimed bool
	// Doc is the entry in the engine, without its source. It is the zero value for a letter in a topic.
	Doc query.Hit

	// positionID, if known, has the record's checksum.
	positionID string
	// at and record are the place and the content of a letter in a topic.
	at     transform.Position
	record *flow.Record
}

func entryOf(l letter.Letter) *Entry {
	return &Entry{
		Origin: docid.Origin{Position: l.Position, Timestamp: l.Timestamp, Ordinal: l.Ordinal},
		Index:  l.Index, Once: l.Once, Reason: l.Reason, Since: l.Written,
	}
}

// IsOf tells the entry's record from one that has its position in a recreated topic.
func (e *Entry) IsOf(record *flow.Record) bool {
	return e.Position == record.Position && e.Timestamp.Equal(record.Timestamp) &&
		(e.positionID == "" || slices.Contains(record.PositionIDs(e.Ordinal), e.positionID))
}

// Names reports whether a dead letter has the item's index and ordinal.
func (e *Entry) Names(it *flow.Item) bool {
	return e.Index == it.Index && e.Ordinal == int(it.Ordinal)
}

// Found holds dead letters by position.
type Found map[transform.Position][]*Entry

// Covers reports whether a letter stands for one of a record's items. One for an index that the
// record no longer goes to may stand for any.
func (f Found) Covers(it *flow.Item, all []flow.Item) bool {
	// The cheap tests come first, since a record may have thousands of items and as many letters.
	letters := f[it.Record.Position]
	return slices.ContainsFunc(letters, func(e *Entry) bool { return e.Names(it) && e.IsOf(it.Record) }) ||
		slices.ContainsFunc(letters, func(e *Entry) bool { return !e.namesAny(all) && e.IsOf(it.Record) })
}

func (e *Entry) namesAny(items []flow.Item) bool {
	// With one document for each message, an item's ordinal is its place.
	if e.Ordinal >= 0 && e.Ordinal < len(items) && e.Names(&items[e.Ordinal]) {
		return true
	}
	for i := range items {
		if e.Names(&items[i]) {
			return true
		}
	}
	return false
}

// Copy is what an entry holds of its record.
type Copy struct {
	// Record's value is, for a rescued document, the body after the filters and the indexer.
	Record flow.Record
	// Trace holds a rescued document's trace ids.
	Trace []string
	// FirstID is set if Record is only what the filters do not hide. It is the position id of its first document.
	FirstID string
}

// Place is where entries are kept.
type Place interface {
	// Pages calls visit with the entries that are not cleared, a page at a time.
	Pages(ctx context.Context, visit func([]*Entry) error) error
	// Copy returns false if the entry holds neither the whole record nor all that is not hidden.
	Copy(ctx context.Context, entry *Entry) (Copy, bool, error)
	// Clear removes entries, apart from any that was written again since it was read.
	Clear(ctx context.Context, entries []*Entry) error
}

// Letters is a Place of dead letters.
type Letters interface {
	Place
	// At returns the letters at the records' positions. Until Forget, it may miss what others change.
	At(ctx context.Context, records []*flow.Record) (Found, error)
	Forget()
}
