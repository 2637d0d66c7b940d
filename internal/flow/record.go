package flow

import (
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Record is what a Source read. Once it is added, nobody may change its bytes.
type Record struct {
	transform.Position
	Timestamp time.Time
	Key       []byte
	// Value is nil for a tombstone.
	Value   []byte
	Headers []transform.Header
	// Memo and Prepared are the Transformer's own. It keeps there what it has found out before it is done with the record.
	Memo     any
	Prepared bool

	batch *batch
	// firstIDs is set by KeepPositionIDs.
	firstIDs *[]string
	// unfinished counts the record's items in hand, or is -1 before it is transformed.
	unfinished int32
	// letters counts those of its items that became dead letters.
	letters int32
	outcome Outcome
	// null is set by MarkTombstone.
	null bool
	// Decoded is set if Value is the JSON that a dead letter has kept of the message, whatever the topic's format.
	Decoded bool
}

// MarkTombstone is for a Transformer that finds the value to be a null in some wrapping.
func (r *Record) MarkTombstone() { r.null = true }

// IsTombstone reports whether the record has no value, or has been marked.
func (r *Record) IsTombstone() bool { return r.Value == nil || r.null }

// Origin returns what the default id of the record's document with the given ordinal is made from.
func (r *Record) Origin(ordinal int) docid.Origin {
	return docid.Origin{Position: r.Position, Timestamp: r.Timestamp, Ordinal: ordinal}
}

// PositionIDs returns each form of that id. The first is the one for a record with no hidden value.
func (r *Record) PositionIDs(ordinal int) []string {
	if r.firstIDs == nil {
		return r.Origin(ordinal).IDs(r.Key, r.Value)
	}
	ids := make([]string, len(*r.firstIDs))
	for i, first := range *r.firstIDs {
		ids[i] = docid.Sibling(first, ordinal)
	}
	return ids
}

// KeepPositionIDs is for a Transformer that gives the record many items. It spares each a reading of the whole value.
func (r *Record) KeepPositionIDs() { r.firstIDs = new(r.PositionIDs(0)) }

// recordOverhead stands for a record's own structs and its action line.
const recordOverhead = 512

// Cost estimates the memory that the record takes.
func (r *Record) Cost() int {
	cost := recordOverhead + len(r.Key) + len(r.Value)
	for _, header := range r.Headers {
		cost += 48 + len(header.Key) + len(header.Value)
	}
	return cost
}

// Outcome is what became of a document or a record. A record's is the highest of its documents'.
type Outcome uint8

// The outcomes.
const (
	// OutcomeSkipped is a tombstone that gave no document.
	OutcomeSkipped Outcome = iota
	// OutcomeDropped is a message that a filter or the indexer gave no document.
	OutcomeDropped
	OutcomeStored
	OutcomeRescued
	OutcomeDeadLettered
	// outcomeAbandoned leaves a record unsettled, for whoever reads it next.
	outcomeAbandoned
)

func (o Outcome) String() string {
	return [...]string{"skipped", "dropped", "stored", "rescued", "dead-lettered", "abandoned"}[o]
}

// Plain returns the record as its source read it.
func (r *Record) Plain() pipeline.Record {
	return pipeline.Record{Position: r.Position, Timestamp: r.Timestamp, Key: r.Key, Value: r.Value, Headers: r.Headers}
}

// RecordOf is the reverse of Plain.
func RecordOf(r pipeline.Record) Record {
	return Record{Position: r.Position, Timestamp: r.Timestamp, Key: r.Key, Value: r.Value, Headers: r.Headers}
}
