// Package misfit finds the parts of a document that an index's mapping will not take, and cuts them
// out. It works from the mapping, because the engine names only the first bad field of each attempt.
package misfit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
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
}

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
		case "format":
			m.format = value.Str
		case "enabled", "subobjects":
			m.opaque = m.opaque || value.String() == "false"
		case "ignore_malformed", "ignore_above":
			m.lenient = m.lenient || value.Bool()
		case "properties":
			for name, property := range value.ForEach {
				m.add(name.Str, ParseMapping(property))
			}
		}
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

// Has reports whether the field at a path of names is mapped.
func (m *Mapping) Has(path ...string) bool {
	for _, name := range path {
		if m = m.children[name]; m == nil {
			return false
		}
	}
	return true
}

// Differences lists what wanted declares that m lacks or has otherwise.
func (m *Mapping) Differences(wanted *Mapping) []string {
	return m.differences("", wanted)
}

func (m *Mapping) differences(path string, wanted *Mapping) (found []string) {
	label := cmp.Or(path, "the root")
	switch {
	case m == nil:
		return []string{label + " is not mapped"}
	case m.kind != wanted.kind:
		return []string{fmt.Sprintf("%s is %s, not %s", label, m.kind, wanted.kind)}
	case wanted.dynamic != "" && wanted.dynamic != cmp.Or(m.dynamic, "true"):
		found = append(found, fmt.Sprintf("%s has dynamic %s, not %s", label, cmp.Or(m.dynamic, "true"), wanted.dynamic))
	case m.format != "" && m.format != wanted.format || m.opaque != wanted.opaque:
		found = append(found, label+" has other options")
	}
	for _, name := range slices.Sorted(maps.Keys(wanted.children)) {
		found = append(found, m.children[name].differences(strings.TrimPrefix(path+"."+name, "."), wanted.children[name])...)
	}
	return found
}

func (m *Mapping) isObject() bool { return m.kind == object || m.kind == "nested" }

// isScalar is false for objects, and for types such as geo_point whose values have a structure.
func (m *Mapping) isScalar() bool {
	switch m.kind {
	case "text", "match_only_text", "keyword", "wildcard", "constant_keyword", "boolean", "date", "date_nanos", "ip":
		return true
	}
	return numericLimit(m.kind) > 0
}
