package inspect

import (
	"cmp"
	"encoding/base64"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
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

	kafka := added["kafka"]
	if position, at, ok := ownfield.Origin(kafka); ok {
		doc.Position, doc.Time, doc.Key = new(Position(position)), at, ownfield.Text(kafka, "key")
		for _, header := range kafka.Get("headers").Array() {
			doc.Headers = append(doc.Headers, Header{header.Get("key").Str, ownfield.Text(header, "value")})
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
