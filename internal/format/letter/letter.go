// Package letter writes and reads dead letters, as documents and as records of a topic. Both are stored formats.
package letter

import (
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
)

// Letter is a record that failed, and why. One that was read back has what its form holds.
type Letter struct {
	pipeline.Record
	// Omitted is empty if the value is whole.
	Omitted Omission
	// Brief asks for only the beginning of the value, and neither key nor headers.
	Brief bool
	Group string
	Trace []string
	// Index is where the document was to go, and Ordinal tells it from the record's others for that index.
	// Index is "" for a record that failed before it had documents.
	Index   string
	Ordinal int
	// DocumentID is set if the id is the user's own.
	DocumentID string
	// Once is set if a second write would do harm: the engine would give it another id, or its script would run again.
	Once  bool
	Stage pipeline.Stage
	// Detail is the error behind the reason, and may quote values.
	Reason, Remedy, Detail string
	Written                time.Time
}

// Omission says why a letter lacks its record's value, or has only the beginning.
type Omission string

// The omissions.
const (
	TooLarge Omission = "size"
	Hidden   Omission = "hidden"
)

func beginning[T string | []byte](text T, bytes int) T { return text[:min(len(text), bytes)] }
