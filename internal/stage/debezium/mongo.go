package debezium

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

const mongoDB = "mongodb"

// PlainKey returns a key of the MongoDB connector, whose id is extended JSON inside a string, with
// a plain id. It returns nil for any other key. It leaves the value aside, so that a tombstone gets
// the same answer as its row's changes.
func (r *Record) PlainKey() []byte {
	if connector := r.connector(); connector != "" && connector != mongoDB {
		return nil
	}
	return plainKey(r.Key)
}

func plainKey(key []byte) []byte {
	if !bytes.Contains(key, []byte(`\"`)) {
		return nil
	}
	text, _, err := jsonscan.Object(string(key))
	if err != nil {
		return nil
	}
	fields := jsonedit.Parse(text)
	id := fields.Member("id")
	inner, _, err := jsonscan.Value(jsonedit.Text(id))
	if fields.Len() != 1 || !jsonedit.IsString(id) || err != nil || !jsonedit.IsString(inner) && plain(inner) == inner {
		return nil
	}
	return []byte(`{"id":` + plain(inner) + "}")
}

// plainID returns the id of a key, whether or not PlainKey has seen it.
func plainID(id string) string {
	if key := plainKey([]byte(`{"id":` + id + "}")); key != nil {
		return gjson.GetBytes(key, "id").Raw
	}
	return id
}

// plain turns MongoDB's extended JSON, in its strict, canonical or relaxed mode, into plain values.
func plain(value string) string {
	if !strings.Contains(value, `"$`) {
		return value
	}
	return jsonedit.MapLeaves(value, func(leaf string) string {
		if !jsonedit.IsObject(leaf) {
			return leaf
		}
		if unwrapped := unwrap(jsonedit.Parse(leaf)); unwrapped != "" {
			return unwrapped
		}
		return plainMembers(leaf)
	})
}

func plainMembers(object string) string {
	fields := jsonedit.Parse(object)
	fields.UpdateMembers(func(_, value string) string { return plain(value) })
	return fields.JSON()
}

// unwrap returns the value that an object stands for, or "" if it is an ordinary one.
func unwrap(object *jsonedit.Object) string {
	if object.Len() > 2 {
		return ""
	}
	for key, value := range object.Members {
		switch {
		case key == "$binary":
			return binary(value, object.Member("$type"))
		case key == "$regex" && object.Member("$options") != "":
			return regex(jsonedit.Text(value), jsonedit.Text(object.Member("$options")))
		case key == "$code":
			return value
		case object.Len() == 1:
			return unwrapOne(key, value)
		}
	}
	return ""
}

func unwrapOne(key, value string) string {
	switch key {
	case "$oid", "$uuid", "$symbol", "$timestamp":
		return value
	case "$numberInt", "$numberLong", "$numberDouble", "$numberDecimal":
		if number := jsonedit.Text(value); gjson.Valid(number) && gjson.Parse(number).Type == gjson.Number {
			return strings.TrimSpace(number)
		}
		return value // NaN or an infinity
	case "$date":
		return date(plain(value))
	case "$regularExpression":
		return regex(gjson.Get(value, "pattern").Str, gjson.Get(value, "options").Str)
	case "$dbPointer":
		return plain(value)
	case "$undefined":
		return "null"
	case "$minKey", "$maxKey":
		return jsonedit.Quote(key[1:])
	default:
		return ""
	}
}

func date(value string) string {
	at, err := time.Parse(time.RFC3339, jsonedit.Text(value))
	if millis, notNumber := strconv.ParseInt(value, 10, 64); notNumber == nil {
		at = time.UnixMilli(millis)
	} else if err != nil {
		return value
	}
	sign := ""
	if at.UTC().Year() > 9999 {
		sign = "+"
	}
	return `"` + sign + at.UTC().Format("2006-01-02T15:04:05.000Z") + `"`
}

func regex(pattern, options string) string { return jsonedit.Quote("/" + pattern + "/" + options) }

// binary returns base64, or the text of a UUID.
func binary(value, subtype string) string {
	if jsonedit.IsObject(value) {
		value, subtype = gjson.Get(value, "base64").Raw, gjson.Get(value, "subType").Raw
	}
	b, err := base64.StdEncoding.DecodeString(jsonedit.Text(value))
	if err != nil || len(b) != 16 || strings.TrimLeft(jsonedit.Text(subtype), "0") != "4" {
		return value
	}
	return fmt.Sprintf(`"%x-%x-%x-%x-%x"`, b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
