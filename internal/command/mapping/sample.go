// Package mapping suggests the mappings of the indices that a sample of messages goes to. It writes nothing.
package mapping

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/preview"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// MaxBytes bounds a Sample. Its documents are kept, to be checked against the result.
const MaxBytes = 32 << 20

// overhead stands for the memory that a document or a finding takes besides its text.
const overhead = 128

// ErrFull ends the reading of a Sample.
var ErrFull = errors.New("the sample is full")

// Sample has the documents of some messages, by index. The zero value is empty.
type Sample struct {
	messages, bytes int
	indices         map[string]*index
	letters         []Finding
}

// index is a name as the config has it, which may be a template. latest is what it last stood for.
type index struct {
	latest    string
	documents []document
	// reshaped is set if an ingest pipeline or a script comes between a document and the mapping.
	reshaped bool
	// declared takes the place of documents.
	declared *fieldtype.Schema
}

type document struct {
	message, body string
	schema        *fieldtype.Schema
}

// Report is the result for a whole sample.
type Report struct {
	Messages int `json:"messages"`
	// Partial is set if the input had more than MaxBytes.
	Partial bool    `json:"partial,omitempty"`
	Indices []Index `json:"indices"`
	// DeadLetters are the messages that reach no index.
	DeadLetters []Finding `json:"deadLetters,omitempty"`
}

// Finding names a message that would not be stored as it is.
type Finding struct {
	Message string `json:"message"`
	Reason  string `json:"reason"`
}

// FromSchema returns a Sample that has, in place of messages, the fields that a schema declares for an index.
func FromSchema(name string, schema *fieldtype.Schema) *Sample {
	return &Sample{indices: map[string]*index{name: {latest: name, declared: schema}}}
}

// Add takes in what became of one message, or returns ErrFull.
func (s *Sample) Add(result preview.Result) error {
	if s.bytes >= MaxBytes {
		return ErrFull
	}
	if s.messages++; s.indices == nil {
		s.indices = make(map[string]*index)
	}
	for _, w := range result.Writes {
		s.bytes += overhead + len(w.Document) + len(w.Error)
		if w.Error != "" {
			s.letters = append(s.letters, Finding{result.Title(), w.Error})
		} else if w.Action != transform.ActionDelete {
			name := cmp.Or(w.Definition, w.Index)
			ix := cmp.Or(s.indices[name], new(index))
			ix.documents = append(ix.documents, document{result.Title(), string(w.Document), w.Schema})
			ix.latest, ix.reshaped, s.indices[name] = max(ix.latest, w.Index), ix.reshaped || w.Scripted || w.Pipeline != "", ix
		}
	}
	return nil
}

// Suggest returns a mapping for each index. It adds to what the master list defines, and changes none of that.
func (s *Sample) Suggest(master []transform.Index, distribution string) (Report, error) {
	report := Report{Messages: s.messages, DeadLetters: s.letters}
	for _, name := range slices.Sorted(maps.Keys(s.indices)) {
		definition := transform.Index{Name: name}
		if i := slices.IndexFunc(master, func(listed transform.Index) bool { return listed.Name == name }); i >= 0 {
			definition = master[i]
		}
		suggested, err := s.indices[name].suggest(definition, distribution)
		if err != nil {
			return Report{}, err
		}
		report.Indices = append(report.Indices, suggested)
	}
	return report, nil
}
