// Package fieldtype carries what a record's schema says of its fields, from the decoder to whoever maps them.
package fieldtype

import "strings"

// Kind is what a schema allows a field to hold, once decoded. The zero Kind is unknown.
type Kind uint8

// The kinds.
const (
	// Whole is an integer that fits 64 bits with a sign.
	Whole Kind = iota + 1
	// Fractional is a number that may have a fraction.
	Fractional
	// Text is a string that is no date.
	Text
)

// Schema describes the values that were written with one schema. They share it, so it never changes.
// A nil Schema knows nothing.
type Schema struct {
	// Kinds is keyed by dotted path, to which an array adds nothing.
	Kinds map[string]Kind
	// Connect is set when Kafka Connect wrote the schema, and Name is then its name there, if it has one.
	Connect bool
	Name    string
	// Defaults has the default of each column that has one, as decoded JSON, or "" where its value is not known.
	// The columns of a change event are those of its row. It is nil if the schema does not tell defaults.
	Defaults map[string]string
}

// Kind returns the kind of a field of the value or, if that is a change event, of its row.
func (s *Schema) Kind(path string) Kind {
	if s == nil {
		return 0
	}
	if kind, found := s.Kinds["after."+path]; found && strings.HasSuffix(s.Name, "Envelope") {
		return kind
	}
	return s.Kinds[path]
}
