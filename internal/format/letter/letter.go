// Package letter writes and reads dead letters, as documents and as records of a topic. Both are stored formats.
package letter

import (
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
)

// Letter is a record that failed, and why. One that was read back has what its form holds.
type Letter struct {
	pipeline.Record
	// Omitted is empty if the value is whole.
	Omitted Omission
	// Message takes the value's place if Omitted is Hidden. It is the decoded message without the hidden values, or "".
	Message string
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

	// positionID is set if a checksum of the whole record would give a hidden value away.
	positionID string
	// text, if set, is searched in the place of the value.
	text string
}

// FoundBy returns the letter with the text in which a search is to find it, for a value that is not text itself.
func (l Letter) FoundBy(text string) Letter {
	l.text = text
	return l
}

// Redaction is what may be shown of a record when filters hide values. The zero value shows nothing.
type Redaction struct {
	// Message is as in a Letter. With Whole, nothing was left out of it, and the record's own bytes may be shown.
	Message string
	Whole   bool
	// KeyShown is set if Message has the key in it. KeyHarmless is set if the key repeats no hidden value.
	KeyShown, KeyHarmless bool
}

// Redacted returns the letter as an index may hold it. Key and headers often repeat a field, and no filter sees to them.
func (l Letter) Redacted(r Redaction) Letter {
	var checked []byte
	if r.KeyHarmless {
		checked = l.Key
	}
	// The form is that of the record's documents, even where the letter is whole.
	l.positionID = l.origin().ID(checked, nil)
	if r.Whole && (len(l.Key) == 0 || r.KeyShown) && len(l.Headers) == 0 {
		return l
	}
	if !r.KeyShown {
		l.Key = nil
	}
	if r.Message != "{}" {
		l.Message = r.Message
	}
	l.Omitted, l.Headers, l.DocumentID, l.Detail = Hidden, nil, "", ""
	return l
}

func (l Letter) origin() docid.Origin {
	return docid.Origin{Position: l.Position, Timestamp: l.Timestamp, Ordinal: l.Ordinal}
}

// Omission says why a letter lacks its record's value, or has only the beginning.
type Omission string

// The omissions.
const (
	TooLarge Omission = "size"
	Hidden   Omission = "hidden"
)

func beginning[T string | []byte](text T, bytes int) T { return text[:min(len(text), bytes)] }
