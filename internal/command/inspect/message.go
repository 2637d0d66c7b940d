package inspect

import (
	"encoding/json"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Outcome is what became of a message.
type Outcome string

// A document has one of the first three outcomes. The others are those of a record without one.
const (
	Stored       Outcome = "stored"
	Rescued      Outcome = "rescued"
	DeadLettered Outcome = "dead-lettered"

	NotProduced Outcome = "not produced yet"
	NotConsumed Outcome = "not consumed yet"
	Dropped     Outcome = "dropped"
	Skipped     Outcome = "skipped"
	Deleted     Outcome = "applied as a delete"
	Superseded  Outcome = "superseded"
	Duplicated  Outcome = "duplicated"
	Stale       Outcome = "stale"
	Missing     Outcome = "missing"
	Unknown     Outcome = "unknown"
)

// Position is where a record was read.
type Position struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
}

func (p Position) String() string { return transform.Position(p).String() }

// Message is a record, as far as a document tells. What the document does not tell is left zero.
type Message struct {
	// Time is the record's or, failing that, the one in the message.
	Time time.Time `json:"time,omitzero"`
	*Position
	Key     string   `json:"key,omitempty"`
	Headers []Header `json:"headers,omitempty"`
	Trace   []string `json:"trace,omitempty"`
	Summary string   `json:"summary"`
	// Body is the message without what the bridge added. Of a rescued one it is the whole. It is a
	// string for a dead letter that is not JSON.
	Body json.RawMessage `json:"message,omitempty"`
}

// Header is a record's header. A value that is not text is in base64.
type Header struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Place is where a message is stored, and how.
type Place struct {
	Index   string  `json:"index"`
	ID      string  `json:"id"`
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason,omitempty"`
	Remedy  string  `json:"remedy,omitempty"`
	// Target is the index that a dead letter was meant for, and Detail the error behind its reason.
	Target string `json:"target,omitempty"`
	Detail string `json:"detail,omitempty"`
}
