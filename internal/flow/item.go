package flow

import (
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/letter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Item is one write on its way to a Sink.
type Item struct {
	// Document has its index, id and action filled in.
	transform.Document
	Record *Record
	// Shape is what a scan of Body found, and Schema what the record's schema says of its fields.
	Shape  jsonscan.Shape
	Schema *fieldtype.Schema
	// Unchanged has the dotted paths of the fields that Body lacks because a database change left them
	// as they were. They keep the values that the stored document has.
	Unchanged []string
	// Unknown has the paths of the fields that Body lacks and that no stored document has, as after a change of key.
	Unknown []string
	// Ordinal tells apart the documents that one record sends to one index, from 0.
	Ordinal int32
	// Part is the place of the item's message in its record, from 0.
	Part int32
	// Ordered is set when other records may write to the same id. Such writes take effect in order.
	Ordered bool
	// Fenced is set on an ordered write whose version is the Sink's to choose.
	Fenced bool
	// KeepsVersion is set on a fenced delete among writes that may bring their own versions. It must
	// not raise its document's version, or a later write with the right one would be ignored.
	KeepsVersion bool
	// Routed is set when a rule gives the routing, so that an empty one is the message's doing.
	Routed bool
	// Brief is set on a dead letter that is to hold only the beginning of its record, because
	// the record's earlier letters have many copies of it already.
	Brief bool
	// MayDelete is set if Script may leave no document.
	MayDelete bool
	// Script, if not nil, is run by an update in place of a merge.
	Script *pipeline.Script
	// Copy is set on a write that moves a stored document, or its absence, to another index.
	Copy *Copy
	// Key is the record's key, decoded if it has a schema.
	Key []byte
	// Definition is the name in the master list that Index was made from, or empty if there is none.
	Definition string
	// Trace holds the ids by which the message can be traced.
	Trace []string
	// Failure says why the item is a dead letter. It is nil for any other item.
	Failure *pipeline.Cause
	// Result is set by whoever last handled the item.
	Result Result
	// Memo is the Sink's own, and is kept between its attempts. Memo and Result are all that a Sink may change.
	Memo any

	chain *chain
	wait  *wait
	// bytes is its size in a request.
	bytes int
}

// Copy is what a stored document has besides its body. Its write takes effect whatever version the
// index has for the id, and keeps the higher of the two.
type Copy struct {
	// Own is the document's kebridge field, or empty.
	Own string
}

// Result is a verdict and, unless the item was stored, its cause.
type Result struct {
	Verdict pipeline.Verdict
	Cause   *pipeline.Cause
	// Inexact, which is optional, has the fields of a stored item that have a flaw.
	Inexact []Inexact
	// Discarded is set on a dead letter that counts as stored, although its Sink had no use for it.
	Discarded bool
}

// actionLineBytes stands for an action line, apart from its index and id.
const actionLineBytes = 32

// Size estimates the bytes that the item takes in a request.
func (it *Item) Size() int {
	if it.Brief {
		return recordOverhead
	}
	if it.Failure != nil {
		return recordOverhead + len(it.Record.Value)
	}
	size := actionLineBytes + len(it.Index) + len(it.ID) + len(it.Body)
	if len(it.Trace) > 0 { // stored with the record's position, key and headers
		size += it.Record.Cost() - len(it.Record.Value) - recordOverhead/2
	}
	return size
}

// derivedBytes is the memory that the item holds beyond its record's. A body as long as the value
// is taken to be the value itself.
func (it *Item) derivedBytes() int {
	if len(it.Body) == len(it.Record.Value) && it.Ordinal == 0 {
		return 0
	}
	return recordOverhead/2 + len(it.Body)
}

// repeatable reports whether the item may be applied too early and then again in its turn.
func (it *Item) repeatable() bool {
	return it.Script == nil && it.Action != transform.ActionCreate
}

// Lease returns that of the item's stream, or nil.
func (it *Item) Lease() Lease {
	if it.Record.batch == nil {
		return nil
	}
	return it.stream().Lease
}

// MayRepeat reports whether the item may have been sent before: by an earlier owner of its stream,
// or in an attempt that failed. It is false unless the source says what was sent.
func (it *Item) MayRepeat() bool {
	return it.Record.batch != nil && it.Record.Offset < it.stream().SentBelow || it.MayLandLate()
}

// Resumed reports whether another instance may have had the item's stream.
func (it *Item) Resumed() bool { return it.Record.batch != nil && it.stream().Resumed }

// OtherPositionIDs returns the forms of the item's position id apart from one.
func (it *Item) OtherPositionIDs(own string) []string {
	forms := (*Record).PositionIDs
	if it.Record.batch != nil && it.stream().PositionIDs != nil {
		forms = it.stream().PositionIDs
	}
	return slices.DeleteFunc(forms(it.Record, int(it.Ordinal)), func(id string) bool { return id == own })
}

// MayLandLate reports whether an earlier request with the item, sent under a lease, may still reach the engine.
func (it *Item) MayLandLate() bool {
	return it.Lease() != nil && (it.wait != nil || it.Record.Offset < it.stream().LateBelow)
}

func (it *Item) stream() *Stream { return it.Record.batch.stream }

// Merges reports whether an action changes only part of a document.
func Merges(action transform.Action) bool {
	return action == transform.ActionUpdate || action == transform.ActionUpsert
}

// Once reports whether a second write of the item would do harm. It is false for a record that failed before it had documents.
func (it *Item) Once() bool { return it.Index != "" && (it.ID == "" || it.Script != nil) }

// Letter returns the dead letter of an item that has a Failure.
func (it *Item) Letter(group string) letter.Letter {
	l := letter.Letter{
		Record: it.Record.Plain(), Brief: it.Brief, Group: group, Trace: it.Trace, Index: it.Index, Ordinal: int(it.Ordinal), Once: it.Once(),
		Stage: it.Failure.Stage, Reason: it.Failure.Reason, Remedy: it.Failure.Remedy, Written: time.Now(),
	}
	if it.Ordered {
		l.DocumentID = it.ID
	}
	if it.Failure.Err != nil {
		l.Detail = it.Failure.Err.Error()
	}
	return l
}
