package flow

import (
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/letter"
)

// Plain returns the record as its source read it.
func (r *Record) Plain() pipeline.Record {
	return pipeline.Record{Position: r.Position, Timestamp: r.Timestamp, Key: r.Key, Value: r.Value, Headers: r.Headers}
}

// RecordOf is the reverse of Plain.
func RecordOf(r pipeline.Record) Record {
	return Record{Position: r.Position, Timestamp: r.Timestamp, Key: r.Key, Value: r.Value, Headers: r.Headers}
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
