// Package jsonscan checks JSON text in one pass, without recursion and without decoding it.
// Its errors never quote the text, so they are safe to log.
package jsonscan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// MaxDepth is the deepest nesting of objects and arrays that is accepted.
const MaxDepth = 512

// ReservedField is the top-level field that holds all that the bridge adds to a document.
const ReservedField = "kebridge"

// The ways in which a text is not a JSON object.
var (
	ErrNotUTF8   = errors.New("not valid UTF-8")
	ErrNotJSON   = errors.New("not JSON")
	ErrNotObject = errors.New("JSON, but not an object")
	ErrTooDeep   = fmt.Errorf("nested deeper than %d levels", MaxDepth)
)

// Shape is what a scan learns about a valid text.
type Shape struct {
	// Outline is a hash of the keys, the nesting and the Kinds of the values. Texts that share one fit a mapping alike.
	Outline uint64
	// Reserved is set when a top-level key is ReservedField or a dotted path below it.
	Reserved bool

	multiline bool
}

// Object checks that text is one JSON object. It returns the object on a single line, without a
// byte order mark or surrounding space, and copies it only when it spans lines.
func Object(text string) (string, Shape, error) { return onlyObject(Value(text)) }

func onlyObject(text string, shape Shape, err error) (string, Shape, error) {
	if err == nil && text[0] != '{' {
		return "", Shape{}, ErrNotObject
	}
	return text, shape, err
}

// Value is Object for a JSON value of any type.
func Value(text string) (string, Shape, error) { return (*Scanner)(nil).value(text) }

func (sc *Scanner) value(text string) (string, Shape, error) {
	text = trimSpace(strings.TrimPrefix(text, "\ufeff"))
	shape, err := sc.scan(text, 0)
	if err != nil {
		if !utf8.ValidString(text) {
			err = ErrNotUTF8
		}
		return "", Shape{}, err
	}
	if shape.multiline {
		text = joinLines(text)
	}
	return text, shape, nil
}

// IsReserved reports whether a decoded top-level key would land in ReservedField.
func IsReserved(key string) bool {
	rest, found := strings.CutPrefix(strings.TrimLeft(key, "."), ReservedField)
	return found && (rest == "" || rest[0] == '.')
}

// AppendString appends text as a JSON string. Invalid UTF-8 becomes the replacement character.
// How it spells each character must not change, since the ids of decoded keys are made of this text.
func AppendString(dst []byte, text string) []byte {
	if isPlainASCII(text) || needsNoEscape(text) {
		return append(append(append(dst, '"'), text...), '"')
	}
	escaped, copied := append(slices.Grow(dst, len(text)+len(text)/8+len(`""`)), '"'), 0
	for i := range len(text) {
		if c := text[i]; c >= utf8.RuneSelf {
			return gjson.AppendJSONString(escaped[:len(dst)], text)
		} else if escapes[c] != "" {
			escaped, copied = append(append(escaped, text[copied:i]...), escapes[c]...), i+1
		}
	}
	return append(append(escaped, text[copied:]...), '"')
}

// escapes has what gjson writes for each ASCII character that it escapes. Copying the runs between them is faster than gjson.
var escapes = func() (table [utf8.RuneSelf]string) {
	for c := range table {
		if quoted := gjson.AppendJSONString(nil, string(rune(c))); len(quoted) > len(`"c"`) {
			table[c] = string(quoted[1 : len(quoted)-1])
		}
	}
	return table
}()

// isPlainASCII is the quick test for the names and ids that most strings are.
func isPlainASCII(text string) bool {
	if len(text) < 8 {
		for i := range len(text) {
			if c := text[i]; c-' ' >= utf8.RuneSelf-' ' || c == '"' || c == '\\' {
				return false
			}
		}
		return true
	}
	for i, n := uint(0), uint(len(text)); i < n; i += 8 {
		if stops(word(text, min(i, n-8))) != 0 {
			return false
		}
	}
	return true
}

func needsNoEscape(text string) bool {
	end, _ := textRun(text, 0)
	return end == uint(len(text)) && utf8.ValidString(text)
}

func trimSpace(text string) string {
	for text != "" && isSpace(text[0]) {
		text = text[1:]
	}
	for text != "" && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

// joinLines drops line breaks and the indentation after them. Valid JSON has neither inside a string.
func joinLines(text string) string {
	var joined strings.Builder
	joined.Grow(len(text))
	for line := range strings.Lines(text) {
		joined.WriteString(trimSpace(line))
	}
	return joined.String()
}
