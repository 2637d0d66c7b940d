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
	Key string `json:"key,omitempty"`
	// KeyIsBase64 is set for a key that is not text.
	KeyIsBase64 bool     `json:"keyIsBase64,omitempty"`
	Headers     []Header `json:"headers,omitempty"`
	// Withheld names the headers that look like credentials. It is known only where the record was read from Kafka.
	Withheld []string `json:"withheldHeaders,omitempty"`
	Trace    []string `json:"trace,omitempty"`
	Summary  string   `json:"summary"`
	// Body is the message without what the bridge added. Of a rescued one it is the whole. It is a
	// string for a dead letter that is not JSON.
	Body json.RawMessage `json:"message,omitempty"`
	// Bytes is the size of the whole message, if it is known. Cut is set if Body is only its beginning, and
	// Redacted if it lacks what filters hide.
	Bytes    int64 `json:"bytes,omitempty"`
	Cut      bool  `json:"cut,omitempty"`
	Redacted bool  `json:"redacted,omitempty"`
	// Mention is set in a trace for a message that has the id in its text, but not as a trace id.
	Mention bool `json:"mention,omitempty"`

	// value is Body as bytes, exactly.
	value []byte
}

// Header is a record's header.
type Header struct {
	Key      string `json:"key"`
	Value    string `json:"value"`
	IsBase64 bool   `json:"isBase64,omitempty"`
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
	// Mapped tells the types of the fields that a rescue has moved.
	Mapped string   `json:"mapped,omitempty"`
	Next   []Advice `json:"next,omitempty"`

	// group wrote the rescue or the letter.
	group string
	moved []string
}
