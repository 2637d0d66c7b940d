package inspect

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Outcome is what became of a message.
type Outcome string

// A document has one of the first three outcomes. The others are those of a record without one.
const (
	Stored       Outcome = "stored"
	Rescued      Outcome = "rescued"
	DeadLettered Outcome = "dead-lettered"

	NotProduced Outcome = "not produced yet"
	NotConsumed Outcome = "not consumed yet"
	Dropped     Outcome = "dropped"
	Skipped     Outcome = "skipped"
	Deleted     Outcome = "applied as a delete"
	Superseded  Outcome = "superseded"
	Missing     Outcome = "missing"
	Unknown     Outcome = "unknown"
)

// Position is where a record was read.
type Position struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
}

func (p Position) String() string { return transform.Position(p).String() }

// Message is a record, as far as a document tells. What the document does not tell is left zero.
type Message struct {
	// Time is the record's or, failing that, the one in the message.
	Time time.Time `json:"time,omitzero"`
	*Position
	Key     string   `json:"key,omitempty"`
	Headers []Header `json:"headers,omitempty"`
	Trace   []string `json:"trace,omitempty"`
	Summary string   `json:"summary"`
	// Body is the message without what the bridge added. Of a rescued one it is the whole. It is a
	// string for a dead letter that is not JSON.
	Body json.RawMessage `json:"message,omitempty"`
}

// Header is a record's header. A value that is not text is in base64.
type Header struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Place is where a message is stored, and how.
type Place struct {
	Index   string  `json:"index"`
	ID      string  `json:"id"`
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason,omitempty"`
	Remedy  string  `json:"remedy,omitempty"`
	// Target is the index that a dead letter was meant for, and Detail the error behind its reason.
	Target string `json:"target,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// Document is one stored copy of a message.
type Document struct {
	Place
	Message
}

// timeFields are where messages usually have their time.
func timeFields() []string { return []string{"@timestamp", "timestamp", "time"} }

func documentOf(hit query.Hit) Document {
	doc := Document{Place: Place{Index: hit.Index, ID: hit.ID, Outcome: Stored}}
	body, added := splitSource(hit.Source)
	id := hit.ID
	if letter := added["deadLetter"].Map(); len(letter) > 0 {
		doc.Outcome, doc.Reason, doc.Remedy = DeadLettered, letter["reason"].Str, letter["remedy"].Str
		doc.Target, doc.Detail = letter["index"].Str, letter["detail"].Str
		value, err := base64.StdEncoding.DecodeString(letter["valueBase64"].Str)
		if err != nil || len(value) == 0 {
			value = []byte(hit.Source.Get("text").Str)
		}
		body, id = asBody(value), ""
	} else if rescue := added["rescued"].Map(); len(rescue) > 0 {
		doc.Outcome, doc.Reason, body = Rescued, rescue["reason"].Str, cmp.Or(rescue["original"].Str, body)
	}
	doc.setBody(body)

	if kafka := added["kafka"].Map(); len(kafka) > 0 {
		doc.Position = &Position{kafka["topic"].Str, int32(kafka["partition"].Int()), kafka["offset"].Int()}
		doc.Key = cmp.Or(kafka["key"].Str, kafka["keyBase64"].Str)
		if millis := kafka["timestamp"]; millis.Exists() {
			doc.Time = time.UnixMilli(millis.Int())
		}
		for _, header := range kafka["headers"].Array() {
			doc.Headers = append(doc.Headers, Header{header.Get("key").Str, cmp.Or(header.Get("value").Str, header.Get("valueBase64").Str)})
		}
	} else if origin, ok := docid.Parse(id); ok {
		doc.Position, doc.Time = new(Position(origin.Position)), origin.Timestamp
	}
	for _, id := range added["trace"].Array() {
		doc.Trace = append(doc.Trace, id.Str)
	}
	for _, field := range timeFields() {
		if doc.Time.IsZero() {
			doc.Time, _ = time.Parse(time.RFC3339, gjson.Get(body, gjson.Escape(field)).Str)
		}
	}
	doc.Time = printable(doc.Time)
	return doc
}

// printable drops a time that JSON cannot hold, as from a producer's clock in the wrong unit.
func printable(t time.Time) time.Time {
	if t = t.UTC(); t.Year() < 0 || t.Year() > 9999 {
		return time.Time{}
	}
	return t
}

func sameJSON(a, b string) bool { return gjson.Get(a, "@ugly").Raw == gjson.Get(b, "@ugly").Raw }

// splitSource parts a document into the message and the members of the bridge's field.
func splitSource(source gjson.Result) (body string, added map[string]gjson.Result) {
	var members []string
	for key, value := range source.ForEach {
		if key.Str == jsonscan.ReservedField {
			added = value.Map()
		} else if key.Type == gjson.String {
			members = append(members, key.Raw+":"+value.Raw)
		}
	}
	return "{" + strings.Join(members, ",") + "}", added
}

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
