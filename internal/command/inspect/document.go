package inspect

import (
	"cmp"
	"encoding/base64"
	"strings"
	"time"
	"unicode/utf8"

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
		doc.Outcome, doc.Reason, doc.Remedy, doc.Target, doc.Detail = DeadLettered, l.Reason, l.Remedy, l.Index, l.Detail
		if !utf8.Valid(l.Value) {
			l.Value = []byte(hit.Source.Get("text").Str) // which is decoded, if that could be done
		}
		body, id = asBody(l.Value), ""
	} else if rescue := added.Get("rescued").Map(); len(rescue) > 0 {
		doc.Outcome, doc.Reason, body = Rescued, rescue["reason"].Str, cmp.Or(rescue["original"].Str, body)
	}
	doc.setBody(body)

	record, trace, _ := ownfield.Provenance(added)
	if doc.Trace = trace; record.Topic != "" {
		doc.Position, doc.Time, doc.Key = new(Position(record.Position)), record.Timestamp, asText(record.Key)
		for _, header := range record.Headers {
			doc.Headers = append(doc.Headers, Header{header.Key, asText(header.Value)})
		}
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

// asText puts in base64 what is not text.
func asText(value []byte) string {
	if utf8.Valid(value) {
		return string(value)
	}
	return base64.StdEncoding.EncodeToString(value)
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
