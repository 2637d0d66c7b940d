package inspect

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/letter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
	"github.com/tidwall/gjson"
)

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
	if added.Get("deadLetter").Exists() {
		l, _ := letter.ParseDocument(hit.Source) // what is left of a damaged one is shown
		doc.Outcome, doc.Reason, doc.Remedy, doc.Target, doc.Detail, doc.group = DeadLettered, l.Reason, l.Remedy, l.Index, l.Detail, l.Group
		if doc.setLetter(l, added.Get("deadLetter.valueBytes").Int()); !utf8.Valid(l.Value) {
			doc.setBody(asBody([]byte(hit.Source.Get("text").Str))) // which is decoded, if that could be done
		}
		body, id = string(doc.Body), ""
	} else {
		if rescue := added.Get("rescued").Map(); len(rescue) > 0 {
			doc.Outcome, doc.Reason, doc.group, body = Rescued, rescue["reason"].Str, rescue["group"].Str, cmp.Or(rescue["original"].Str, body)
			for _, field := range rescue["fields"].Array() {
				doc.moved = append(doc.moved, field.Str)
			}
		}
		doc.setBody(body)
		doc.value, doc.Bytes = doc.Body, int64(len(body))
	}

	record, trace, _ := ownfield.Provenance(added)
	if doc.Trace = trace; record.Topic != "" {
		doc.Position, doc.Time = new(Position(record.Position)), record.Timestamp
		doc.setRecord(record)
	} else if origin, ok := docid.Parse(id); ok {
		doc.Position, doc.Time = new(Position(origin.Position)), origin.Timestamp
	}
	for _, field := range timeFields() {
		if !doc.Time.IsZero() {
			break
		}
		value := gjson.Get(body, gjson.Escape(field))
		if field == timeformat.TimestampField {
			if value = gjson.Parse(timeformat.MeantTimestamp(value.Raw)); value.Type == gjson.Number {
				doc.Time = time.UnixMilli(value.Int())
				break
			}
		}
		doc.Time, _ = time.Parse(time.RFC3339, value.Str)
	}
	doc.Time = printable(doc.Time)
	return doc
}

// setRecord takes a record's key and headers.
func (m *Message) setRecord(record pipeline.Record) {
	m.Key, m.KeyIsBase64 = asText(record.Key)
	m.Headers = nil
	for _, header := range record.Headers {
		if value, encoded := asText(header.Value); header.CarriesCredentials() {
			m.Withheld = append(m.Withheld, header.Key)
		} else {
			m.Headers = append(m.Headers, Header{header.Key, value, encoded})
		}
	}
}

// setLetter takes what a letter has of a value of the given size, which is 0 if the letter does not tell.
func (m *Message) setLetter(l letter.Letter, size int64) {
	if l.Message != "" {
		l.Value = []byte(l.Message)
	}
	m.setBody(asBody(l.Value))
	if m.value, m.Bytes, m.Cut, m.Redacted = l.Value, size, l.Omitted == letter.TooLarge, l.Omitted == letter.Hidden; l.Omitted == "" {
		m.Bytes = int64(len(l.Value))
	}
}

// asText puts in base64 what is not text. A small number's bytes are valid UTF-8, and yet no text.
func asText(value []byte) (_ string, encoded bool) {
	if utf8.Valid(value) && !slices.Contains(value, 0) {
		return string(value), false
	}
	return base64.StdEncoding.EncodeToString(value), true
}

// printable drops a time that JSON cannot hold, as from a producer's clock in the wrong unit.
func printable(t time.Time) time.Time {
	if t = t.UTC(); t.Year() < 0 || t.Year() > 9999 {
		return time.Time{}
	}
	return t
}

// splitSource parts a document into the message and the bridge's field.
func splitSource(source gjson.Result) (body string, added gjson.Result) {
	var members []string
	for key, value := range source.ForEach {
		if key.Str == jsonscan.ReservedField {
			added = value
		} else if key.Type == gjson.String {
			members = append(members, key.Raw+":"+value.Raw)
		}
	}
	return "{" + strings.Join(members, ",") + "}", added
}
