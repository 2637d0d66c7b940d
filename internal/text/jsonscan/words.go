package jsonscan

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Words returns the keys and values in a piece of valid JSON as words, with escapes decoded, so that
// a search finds them as it would in a field of their own.
func Words(json string) string {
	var text strings.Builder
	text.Grow(len(json))
	for {
		if json = strings.TrimLeft(json, " \t\r\n{}[],:"); json == "" {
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
		end := strings.IndexAny(json, " \t\r\n}],")
		if end < 0 {
			end = len(json)
		}
		text.WriteString(json[:end])
		json = json[end:]
	}
}

// AppendStrings appends an array of strings.
func AppendStrings(dst []byte, texts []string) []byte {
	dst = append(dst, '[')
	for i, text := range texts {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = AppendString(dst, text)
	}
	return append(dst, ']')
}
