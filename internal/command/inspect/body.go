package inspect

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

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

const (
	summaryBytes = 400
	notShown     = "(not shown, since filters hide values)"
)

// Unescaped writes out the characters that valid JSON has as \u escapes.
func Unescaped(json string) string {
	if !strings.Contains(json, `\u`) {
		return json
	}
	var plain []byte
	for json = strings.TrimSpace(json); json != ""; {
		start, end := jsonscan.Token(json, 0)
		if token := json[start:end]; token[0] == '"' {
			plain = jsonscan.AppendString(append(plain, json[:start]...), gjson.Parse(token).Str)
		} else {
			plain = append(plain, json[:end]...)
		}
		json = json[end:]
	}
	return string(plain)
}

// words returns a message's key and text in lower case.
func (m Message) words() string {
	return strings.ToLower(m.Key + "\n" + jsonscan.Words(string(m.Body)))
}

// hasWords reports whether a text holds another, and not just as a part of a longer word or number.
func hasWords(text, wanted string) bool {
	inWord := func(r rune, _ int) bool { return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) }
	for from := 0; wanted != ""; from++ {
		i := strings.Index(text[from:], wanted)
		if from += i; i < 0 {
			break
		}
		if !inWord(utf8.DecodeLastRuneInString(text[:from])) && !inWord(utf8.DecodeRuneInString(text[from+len(wanted):])) {
			return true
		}
	}
	return false
}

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
	text := value.Str
	if value.Type != gjson.String {
		text = Unescaped(value.Raw)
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
