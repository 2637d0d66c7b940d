package expression

import (
	"strconv"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/decimal"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

type kind uint8

const (
	absent kind = iota // missing or null
	boolean
	number
	text
	list
	object
)

// value is a JSON value. Text is held decoded, and every other kind as it is written.
type value struct {
	kind kind
	text string
}

func fromJSON(raw string) value {
	if raw == "" {
		return value{}
	}
	switch raw[0] {
	case 'n':
		return value{}
	case 't', 'f':
		return value{boolean, raw}
	case '"':
		return value{text, jsonedit.Text(raw)}
	case '[':
		return value{list, raw}
	case '{':
		return value{object, raw}
	default:
		return value{number, raw}
	}
}

func fromBool(truth bool) value { return value{boolean, strconv.FormatBool(truth)} }

func fromInt(n int64) value { return value{number, strconv.FormatInt(n, 10)} }

func (v value) json() string {
	switch v.kind {
	case absent:
		return "null"
	case text:
		return jsonedit.Quote(v.text)
	default:
		return v.text
	}
}

// isTrue holds for all but false, null and a missing value, so a bare field tests that it is set.
func (v value) isTrue() bool { return v.kind != absent && v != fromBool(false) }

func (v value) elements(yield func(value) bool) {
	if v.kind != list {
		return
	}
	for raw := range jsonedit.Elements(v.text) {
		if !yield(fromJSON(raw)) {
			return
		}
	}
}

func (v value) equals(other value) bool {
	if v.kind == number && v != other {
		order, ordered := v.compare(other)
		return ordered && order == 0
	}
	return v == other
}

// compare orders two numbers or two texts.
func (v value) compare(other value) (order int, ordered bool) {
	switch {
	case v.kind == text && other.kind == text:
		return strings.Compare(v.text, other.text), true
	case v.kind == number && other.kind == number:
		a, okA := decimal.Parse(v.text)
		b, okB := decimal.Parse(other.text)
		return a.Compare(b), okA && okB
	default:
		return 0, false
	}
}

func (v value) isNumber(wanted decimal.Number) bool {
	n, ok := decimal.Parse(v.text)
	return v.kind == number && ok && n == wanted
}

// contains finds an element of a list, a key of an object or a part of a text.
func (v value) contains(part value) bool {
	matches := part.equals
	if part.kind == number { // it may be long, so it is read only once
		wanted, ok := decimal.Parse(part.text)
		matches = func(element value) bool { return element == part || ok && element.isNumber(wanted) }
	}
	for element := range v.elements {
		if matches(element) {
			return true
		}
	}
	if part.kind != text {
		return false
	}
	return v.kind == text && strings.Contains(v.text, part.text) ||
		v.kind == object && jsonedit.Parse(v.text).Member(part.text) != ""
}
