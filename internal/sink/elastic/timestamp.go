package elastic

import (
	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
)

const (
	timestampField = timeformat.TimestampField
	timestampPath  = `\` + timestampField
)

// retime rewrites the @timestamp of the items at the positions, where the index would read another
// time than it means. It reports whether there was any.
func (t *target) retime(positions []int) (found bool) {
	for _, i := range positions {
		body := t.items[i].Body
		value := gjson.Get(body, timestampPath)
		if !t.view.misreads(value) || stored.IsPipeline(t.items[i].Pipeline) { // a pipeline may count on the number
			continue
		}
		if value.Type == gjson.Null {
			object := jsonedit.Parse(body)
			object.Remove(jsonedit.NewPath(timestampField))
			body = object.JSON()
		} else if meant := timeformat.MeantTimestamp(value.Raw); meant != value.Raw {
			body = body[:value.Index] + meant + body[value.Index+len(value.Raw):]
		} else {
			continue
		}
		t.rewrite(i, body)
		found = true
	}
	return found
}

// mayRetime reports whether documents with the outline of body must be looked at.
func (v view) mayRetime(body string) bool { return v.misreads(gjson.Get(body, timestampPath)) }

// misreads goes by the value's kind alone, so it holds for all documents of an outline.
func (v view) misreads(value gjson.Result) bool {
	if v.ingests || !value.Exists() || value.Type == gjson.JSON {
		return false
	}
	kind, field := jsonscan.KindOf(value.Raw), v.mapping.Field(timestampField)
	switch {
	case kind == jsonscan.Null:
		return v.dataStream // which then takes the record's time
	case kind&timeformat.DoubtfulTimestamp == 0:
		return false
	case field != nil:
		return field.ReadsMillis()
	}
	return v.own && v.detectsDates && !v.templates.claim(timestampField, "long", "double", "date", "string")
}
