package recovery

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Write is an old write to an id of the user's own, which later records may have superseded.
// "Later" is a higher offset in its partition, and a later timestamp in any other.
type Write struct {
	// Whole is set if only a new document or a delete supersedes the write. Otherwise so do merges,
	// once they have set all of Fields. A new document does not supersede those of Fields that it keeps unchanged.
	Whole  bool
	Fields []stored.Field
	// Gone is set if Kafka no longer has the record, so that its offset may be one of an earlier topic.
	Gone bool
	// Held, if not nil, is what the engine holds under the id, or 0 for nothing. Partitions have no
	// order among them, so an earlier record of another that left the id like that supersedes too.
	Held *stored.Digest
	// LostBefore, if not 0, is the offset before which the later scripts on the id are known to be lost too.
	LostBefore int64
	// OnSuperseded is optional.
	OnSuperseded func()

	position   transform.Position
	time       time.Time
	routing    string
	version    *int64
	document   *document
	bytes      int
	superseded bool
}

// Superseded reports whether later records have left nothing of the write.
func (w *Write) Superseded() bool { return w.superseded }

// Targets reports whether an item writes to the same document.
func (w *Write) Targets(it *pipeline.Item) bool {
	return w.document.key == documentKey{it.Index, it.ID} && w.routing == it.Routing
}

// Followed reports whether a later record of its partition writes to the id.
func (w *Write) Followed() bool { return w.document.followersIn(w.partition()).write.after(w) }

// Scripted reports whether such a record runs a script, which cannot be applied a second time.
func (w *Write) Scripted() bool { return w.document.followersIn(w.partition()).script.after(w) }

func (w *Write) partition() kafkaread.ID { return kafkaread.IDAt(w.position) }

// moment is the place of a record in its partition. The zero value is before any record.
type moment struct {
	next int64
	time time.Time
}

func momentOf(record *pipeline.Record) moment { return moment{record.Offset + 1, record.Timestamp} }

func (m moment) after(w *Write) bool {
	return m.next > w.position.Offset+1 || w.Gone && m.next > 0 && m.time.After(w.time)
}

type documentKey struct{ index, id string }

// document holds the writes to one id that are not superseded.
type document struct {
	key            documentKey
	whole, partial []*Write
	// latest has an element for each partition that holds a write.
	latest []followers
}

// followers are the last write and the last script that a partition has for an id.
type followers struct {
	partition     kafkaread.ID
	write, script moment
}

func (d *document) followersIn(id kafkaread.ID) *followers {
	if i := slices.IndexFunc(d.latest, func(f followers) bool { return f.partition == id }); i >= 0 {
		return &d.latest[i]
	}
	return nil
}

// Watch holds writes until they are superseded. Its zero value is empty.
type Watch struct {
	documents map[documentKey]*document
	// open counts the writes of each partition.
	open         map[kafkaread.ID]int
	count, bytes int
	// ends holds where each partition ended at the first look, and seen at the latest.
	ends, seen map[kafkaread.ID]int64
}

func (t *Watch) reach(partitions []kafkaread.Partition) {
	if t.ends == nil {
		t.ends, t.seen = make(map[kafkaread.ID]int64), make(map[kafkaread.ID]int64)
	}
	for _, p := range partitions {
		lower(t.ends, p.ID, p.End)
		t.seen[p.ID] = p.End
	}
}

// Len counts the writes that are not superseded.
func (t *Watch) Len() int { return t.count }

// About what a write costs in memory, with what its owner keeps, and what each of its fields does.
const (
	writeBytes = 750
	fieldBytes = 100
)

// Bytes estimates the memory that those writes take.
func (t *Watch) Bytes() int { return t.bytes }

// Add watches w, which stands for the item. It keeps nothing of the item's memory.
func (t *Watch) Add(it *pipeline.Item, w *Write) {
	if t.documents == nil {
		t.documents, t.open = make(map[documentKey]*document), make(map[kafkaread.ID]int)
	}
	d := t.documents[documentKey{it.Index, it.ID}]
	if d == nil {
		d = &document{key: documentKey{stored.Shared(it.Index), strings.Clone(it.ID)}}
		t.documents[d.key] = d
	}
	w.position, w.time, w.routing, w.version, w.document = it.Record.Position, it.Record.Timestamp, strings.Clone(it.Routing), it.Version, d
	if w.Whole {
		d.whole = append(d.whole, w)
	} else {
		d.partial = append(d.partial, w)
	}
	if d.followersIn(w.partition()) == nil {
		d.latest = append(d.latest, followers{partition: w.partition()})
	}
	w.bytes = writeBytes + len(it.ID) + fieldBytes*len(w.Fields)
	t.open[w.partition()]++
	t.count, t.bytes = t.count+1, t.bytes+w.bytes
}

// concern returns the document that an item writes to, if it is watched.
func (t *Watch) concern(it *pipeline.Item) *document {
	if !it.Ordered || it.Result.Verdict == pipeline.Rejected {
		return nil
	}
	return t.documents[documentKey{it.Index, it.ID}]
}

// See takes note of a record's item. Seeing one twice does no harm.
func (t *Watch) See(it *pipeline.Item) {
	d := t.concern(it)
	if d == nil {
		return
	}
	ends := func(w *Write) bool {
		if w.superseded = w.endedBy(it); w.superseded {
			t.open[w.partition()]--
			if t.count, t.bytes = t.count-1, t.bytes-w.bytes; w.OnSuperseded != nil {
				w.OnSuperseded()
			}
		}
		return w.superseded
	}
	if d.partial = slices.DeleteFunc(d.partial, ends); replaces(it) {
		d.whole = slices.DeleteFunc(d.whole, ends)
	}
	if len(d.whole)+len(d.partial) == 0 {
		delete(t.documents, d.key)
		return
	}
	d.follow(it)
}

// seeLetter is See for an item with a dead letter, which has superseded nothing and run no script.
// A replay that was interrupted may have stored it all the same.
func (t *Watch) seeLetter(it *pipeline.Item) {
	if d := t.concern(it); d != nil && it.Script == nil {
		d.follow(it)
	}
}

func (d *document) follow(it *pipeline.Item) {
	if latest, now := d.followersIn(kafkaread.IDAt(it.Record.Position)), momentOf(it.Record); latest != nil && now.next >= latest.write.next {
		if latest.write = now; it.Script != nil {
			latest.script = now
		}
	}
}

func replaces(it *pipeline.Item) bool {
	return it.Action == transform.ActionIndex || it.Action == transform.ActionDelete
}

func (w *Write) endedBy(it *pipeline.Item) bool {
	// Under another routing it may be another document.
	if it.Routing != w.routing || !w.precedes(it) {
		return false
	}
	if it.Script != nil {
		return true
	}
	if replaces(it) {
		w.Fields = slices.DeleteFunc(w.Fields, func(field stored.Field) bool { return !slices.ContainsFunc(it.Unchanged, field.Overlaps) })
	}
	if it.Action.Merges() {
		body := gjson.Parse(it.Body)
		w.Fields = slices.DeleteFunc(w.Fields, func(field stored.Field) bool { return field.SetBy(body) })
	}
	return len(w.Fields) == 0
}

// precedes reports whether the item takes effect after the write.
func (w *Write) precedes(it *pipeline.Item) bool {
	record := it.Record
	other := kafkaread.IDAt(record.Position)
	switch {
	case w.version != nil && it.Version != nil && *w.version != *it.Version:
		return *w.version < *it.Version
	case other == w.partition():
		return momentOf(record).after(w)
	case cmp.Or(record.Timestamp.Compare(w.time), other.Compare(w.partition())) > 0:
		return true
	case w.Held == nil:
		return false
	case it.Action == transform.ActionDelete:
		return *w.Held == 0
	case it.Action.Merges():
		return *w.Held != 0
	default:
		return *w.Held == stored.DigestOf(gjson.Parse(it.Body))
	}
}

func (t *Watch) each(visit func(*Write)) {
	for _, d := range t.documents {
		for _, w := range slices.Concat(d.whole, d.partial) {
			visit(w)
		}
	}
}
