package inspect

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// asBody returns a record's value as JSON, or "" for none.
func asBody(value []byte) string {
	if len(value) == 0 {
		return ""
	}
	if object, _, err := jsonscan.Object(string(value)); err == nil {
		return object
	}
	return string(jsonscan.AppendString(nil, string(value)))
}

const summaryBytes = 400

func (m *Message) setBody(body string) {
	if body == "" {
		m.Summary = "(no value is kept)"
		return
	}
	var summary strings.Builder
	summarize(&summary, "", gjson.Parse(body))
	m.Body, m.Summary = json.RawMessage(body), summary.String()
	if len(m.Summary) > summaryBytes {
		m.Summary = strings.ToValidUTF8(m.Summary[:summaryBytes], "") + "…"
	}
}

// summarize writes path=value for each value, until there is enough. The time has a column of its own.
func summarize(summary *strings.Builder, path string, value gjson.Result) {
	const deepest = 3
	if value.IsObject() && strings.Count(path, ".") <= deepest {
		for key, member := range value.ForEach {
			if summary.Len() > summaryBytes {
				return
			}
			if path+key.Str != "@timestamp" {
				summarize(summary, path+key.Str+".", member)
			}
		}
		return
	}
	text := value.Raw
	if value.Type == gjson.String {
		text = value.Str
	}
	text = text[:min(len(text), summaryBytes+1)]
	if path != "" {
		if value.Type == gjson.String && (text == "" || strings.ContainsAny(text, ` ="`)) {
			text = strconv.Quote(text)
		}
		text = path[:len(path)-1] + "=" + text
	}
	if summary.Len() > 0 {
		summary.WriteByte(' ')
	}
	summary.WriteString(text)
}
