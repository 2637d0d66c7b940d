package misfit

import (
	"bytes"
	"strings"

	"github.com/tidwall/gjson"
)

// Cut returns a valid object without its misfits, every other byte as it was, and the text of each
// misfit for searching.
func Cut(body string, misfits []Misfit) (kept string, texts []string) {
	rest, from := make([]byte, 0, len(body)), 0
	for _, m := range misfits {
		rest = append(rest, body[from:m.start]...)
		after := strings.TrimLeft(body[m.end:], space)
		if from = len(body) - len(after); after[0] == ',' {
			from++
		} else {
			rest = bytes.TrimSuffix(bytes.TrimRight(rest, space), []byte(","))
		}
		texts = append(texts, Text(body[m.start:m.end]))
	}
	return string(append(rest, body[from:]...)), texts
}

const space = " \t\r\n"

// Text returns the keys and values in a piece of valid JSON as words, with escapes decoded, so that
// a search finds them as it would in a field of their own.
func Text(json string) string {
	var text strings.Builder
	text.Grow(len(json))
	for {
		if json = strings.TrimLeft(json, space+"{}[],:"); json == "" {
			return text.String()
		}
		if text.Len() > 0 {
			text.WriteByte(' ')
		}
		if json[0] == '"' {
			token := gjson.Parse(json)
			text.WriteString(token.Str)
			json = json[len(token.Raw):]
			continue
		}
		end := strings.IndexAny(json, space+"}],")
		if end < 0 {
			end = len(json)
		}
		text.WriteString(json[:end])
		json = json[end:]
	}
}
