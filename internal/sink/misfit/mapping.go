// Package misfit finds the parts of a document that an index's mapping will not take, and cuts them
// out. It works from the mapping, because the engine names only the first bad field of each attempt.
package misfit

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// Mapping is an index's mapping, or that of one field in it.
type Mapping struct {
	// kind is the engine's name for the type.
	kind     string
	children map[string]*Mapping
	// dynamic is the setting as written here. Empty means inherited.
	dynamic string
	// opaque is set where the engine does not map what is inside.
	opaque bool
	// lenient is set where the engine ignores a value that it cannot index.
	lenient bool
	format  string
	// detected is set on a date with DetectedMark, and doubtful has the kinds of value that the type may change.
	detected bool
	doubtful jsonscan.Kind
	// options has all but the type, the properties and dynamic. multi has the fields that index the same value.
	options map[string]gjson.Result
	multi   map[string]*Mapping
}

// DetectedMark is an option for the dates that date detection maps, which tells them from those that someone chose.
const DetectedMark = `"meta":{"kebridge":"detected"}`

const object = "object"

// ParseMapping reads the mappings object of an index. An empty one is an index with no fields yet.
func ParseMapping(mappings gjson.Result) *Mapping {
	m := &Mapping{kind: object}
	for key, value := range mappings.ForEach {
		switch key.Str {
		case "type":
			m.kind = value.Str
		case "dynamic":
			m.dynamic = value.String()
		case "properties":
			for name, property := range value.ForEach {
				m.add(name.Str, ParseMapping(property))
			}
		case "fields":
			m.multi = make(map[string]*Mapping)
			for name, field := range value.ForEach {
				m.multi[name.Str] = ParseMapping(field)
			}
		default:
			if m.options == nil {
				m.options = make(map[string]gjson.Result)
			}
			m.options[key.Str] = value
		}
	}
	m.format, m.detected = m.options["format"].Str, m.options["meta"].Get("kebridge").Str == "detected"
	m.opaque = m.options["enabled"].String() == "false" || m.options["subobjects"].String() == "false"
	m.lenient = m.options["ignore_malformed"].Bool() || m.options["ignore_above"].Bool()
	if m.format == "" || m.detected {
		m.doubtful = Doubtful(m.kind)
	}
	return m
}

func (m *Mapping) add(path string, field *Mapping) {
	if m.children == nil {
		m.children = make(map[string]*Mapping)
	}
	name, rest, dotted := strings.Cut(path, ".")
	if !dotted {
		m.children[name] = field
		return
	}
	if m.children[name] == nil {
		m.children[name] = &Mapping{kind: object}
	}
	m.children[name].add(rest, field)
}

// Field returns the mapping of the field at a dotted path, or nil.
func (m *Mapping) Field(path string) *Mapping {
	for name := range strings.SplitSeq(path, ".") {
		if m = m.children[name]; m == nil {
			return nil
		}
	}
	return m
}

// Type is the engine's name for the field's type.
func (m *Mapping) Type() string { return m.kind }

// IsPlain reports whether the field has a type and no other option.
func (m *Mapping) IsPlain() bool { return len(m.options) == 0 && len(m.multi) == 0 }

// HasSubField reports whether the value is also indexed under the given name.
func (m *Mapping) HasSubField(name string) bool { return m.multi[name] != nil }

// IsDetected reports whether the field is a date because its first value looked like one.
func (m *Mapping) IsDetected() bool { return m.detected }

// ReadsMillis reports whether the field is a date that takes any number for milliseconds.
func (m *Mapping) ReadsMillis() bool {
	return m.format == "" && (m.kind == "date" || m.kind == "date_nanos")
}

// Size counts the fields below m, as the index's limit does.
func (m *Mapping) Size() int {
	size := len(m.multi)
	for _, child := range m.children {
		size += 1 + child.Size()
	}
	return size
}

// LeavesTypesOpen reports whether the engine adds ordinary fields to the mapping, and no other kind.
func (m *Mapping) LeavesTypesOpen() bool {
	other := func(m *Mapping) bool { return m.dynamic == "runtime" || strings.HasSuffix(m.dynamic, "_templates") }
	return !m.has(other) && (m.dynamic == "" || m.has(func(m *Mapping) bool { return m.dynamic == "true" }))
}

func (m *Mapping) has(test func(*Mapping) bool) bool {
	for _, child := range m.children {
		if child.has(test) {
			return true
		}
	}
	return test(m)
}

// isChecked is false where the engine takes any value, or none that can be foreseen.
func (m *Mapping) isChecked() bool { return !m.opaque && (m.isObject() || m.isScalar()) }

func (m *Mapping) isObject() bool { return m.kind == object || m.kind == "nested" }

// isScalar is false for objects, and for types such as geo_point whose values have a structure.
func (m *Mapping) isScalar() bool {
	switch m.kind {
	case "text", "match_only_text", "keyword", "wildcard", "constant_keyword", "boolean", "date", "date_nanos", "ip":
		return true
	}
	return numericLimit(m.kind) > 0
}
