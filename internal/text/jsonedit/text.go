package jsonedit

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// IsObject reports whether a JSON value is an object.
func IsObject(value string) bool { return value != "" && value[0] == '{' }

// IsArray reports whether a JSON value is an array.
func IsArray(value string) bool { return value != "" && value[0] == '[' }

// IsString reports whether a JSON value is a string.
func IsString(value string) bool { return len(value) > 1 && value[0] == '"' }

// Text decodes a JSON string. Any other value is returned as it is written.
func Text(value string) string {
	switch {
	case !IsString(value):
		return value
	case strings.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1]
	default:
		return unescape(value)
	}
}

// unescape copies the runs between escapes, which is several times as fast as gjson. It leaves characters beyond ASCII to that.
func unescape(value string) string {
	var text strings.Builder
	text.Grow(len(value))
	for rest := value[1 : len(value)-1]; ; {
		run, escape, _ := strings.Cut(rest, `\`)
		if text.WriteString(run); escape == "" {
			return text.String()
		}
		if i := strings.IndexByte(`"\/nrtbf`, escape[0]); i >= 0 {
			text.WriteByte("\"\\/\n\r\t\b\f"[i])
			rest = escape[1:]
		} else if c, err := strconv.ParseUint(escape[1:min(5, len(escape))], 16, 7); err == nil {
			text.WriteByte(byte(c))
			rest = escape[min(5, len(escape)):]
		} else {
			return gjson.Parse(value).Str
		}
	}
}

// Quote returns text as a JSON string.
func Quote(text string) string {
	buffer := make([]byte, 0, 320) // on the stack
	return string(jsonscan.AppendString(slices.Grow(buffer, len(text)+len(`""`)), text))
}

// QuoteAll returns texts as a JSON array of strings.
func QuoteAll(texts []string) string {
	return string(jsonscan.AppendStrings(make([]byte, 0, 128), texts))
}

// Concat returns one array of both values, or of their elements where they are arrays.
func Concat(first, second string) string {
	array := append(make([]byte, 0, len(first)+len(second)+3), '[')
	for _, value := range [...]string{first, second} {
		if IsArray(value) {
			value = strings.TrimSpace(value[1 : len(value)-1])
		}
		if value != "" {
			array = append(separate(array), value...)
		}
	}
	return string(append(array, ']'))
}

// separate appends the comma that goes before any element of an array but the first.
func separate(array []byte) []byte {
	if len(array) > 0 && array[len(array)-1] != '[' {
		return append(array, ',')
	}
	return array
}

// Elements yields the elements of a JSON array.
func Elements(array string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := skipSeparators(array, 1); i < len(array) && array[i] != ']'; {
			end := ValueEnd(array, i)
			if !yield(array[i:end]) {
				return
			}
			i = skipSeparators(array, end)
		}
	}
}

// MapLeaves passes a value through edit or, if it is an array, each element at any depth that is
// not one. Where edit returns "", the element is removed. It reads nested arrays only once.
func MapLeaves(value string, edit func(leaf string) string) string {
	if !IsArray(value) {
		return edit(value)
	}
	array, changed := make([]byte, 0, len(value)), false
	for i := 0; i < len(value); {
		end := i + 1
		switch value[i] {
		case '[':
			array = append(separate(array), '[')
		case ']':
			array = append(array, ']')
		default:
			end = ValueEnd(value, i)
			edited := edit(value[i:end])
			if changed = changed || edited != value[i:end]; edited != "" {
				array = append(separate(array), edited...)
			}
		}
		i = skipSeparators(value, end)
	}
	if !changed {
		return value
	}
	return string(array)
}
