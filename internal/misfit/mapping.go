// Package misfit finds the parts of a document that an index's mapping will not take, and cuts them
// out. It works from the mapping, because the engine names only the first bad field of each attempt.
package misfit

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// maxTermBytes is Lucene's limit on one keyword.
const maxTermBytes = 32766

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

// numericLimit returns the magnitude that a numeric type holds, or 0 for another type.
func numericLimit(kind string) float64 {
	switch kind {
	case "byte":
		return 1 << 7
	case "short":
		return 1 << 15
	case "integer":
		return 1 << 31
	case "long":
		return 1 << 63
	case "unsigned_long":
		return 1 << 64
	case "half_float":
		return 65520
	case "float":
		return math.MaxFloat32 * (1 + 1e-7)
	case "double", "scaled_float":
		return math.MaxFloat64
	}
	return 0
}

// defaultDate matches all that the default date format takes, and a little more.
var defaultDate = regexp.MustCompile(`^(?:-?\d+(?:\.\d+)?|[+-]?\d{4,}(?:-\d\d(?:-\d\d)?)?(?:T.*)?)$`)

// refuses reports whether the field is certain to refuse a scalar value. When in doubt it says no:
// the engine then has the last word.
func (m *Mapping) refuses(value gjson.Result) bool {
	text := value.Raw
	if value.Type == gjson.String {
		text = value.Str
	}
	switch {
	case m.lenient:
		return false
	case m.kind == "keyword":
		return len(text) > maxTermBytes
	case m.kind == "boolean":
		return text != "true" && text != "false" && text != ""
	case m.kind == "ip":
		_, err := netip.ParseAddr(text)
		return err != nil
	case m.kind == "date" || m.kind == "date_nanos":
		if m.format == "" && value.Type == gjson.String {
			return !defaultDate.MatchString(text)
		}
		return !strings.ContainsAny(text, "0123456789")
	case numericLimit(m.kind) == 0 || text == "":
		return false
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if m.kind == "long" && math.Abs(number) == 1<<63 { // too near the limit for a float to tell
		_, err = strconv.ParseInt(text, 10, 64)
	}
	return err != nil || !(math.Abs(number) <= numericLimit(m.kind))
}

var detectedDate = regexp.MustCompile(`^\d{4}-\d\d-\d\d(?:T\d.*)?$`)

// dynamicKind returns the type that dynamic mapping gives a scalar value.
func dynamicKind(value gjson.Result) string {
	switch {
	case value.IsBool():
		return "boolean"
	case value.Type == gjson.Number && strings.ContainsAny(value.Raw, ".eE"):
		return "float"
	case value.Type == gjson.Number:
		return "long"
	case detectedDate.MatchString(value.Str):
		return "date"
	default:
		return "text"
	}
}
