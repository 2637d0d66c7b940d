// Package otlpjson turns OpenTelemetry's logs, as Protobuf or as JSON, into a line of flat JSON for each log record.
package otlpjson

import (
	"encoding/hex"
	"errors"
	"math"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/jsonout"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// TraceField holds the id of a log record's trace.
const TraceField = "trace_id"

var errNoLogs = errors.New("it has no log records, and fields that logs do not have")

// flattener is the work on one batch of logs.
type flattener struct {
	jsonout.Writer
	fromJSON bool
	// skipped is set once a field was unknown.
	skipped bool
	// records counts the log records, and taken has the last one in which each attribute's name was used.
	records int
	taken   map[string]int
}

// attribute is one that a resource or a scope gives to all of its log records.
type attribute struct {
	// owner goes before a name that is not free.
	owner, name string
	// value is JSON.
	value string
}

var flatteners = sync.Pool{New: func() any { return new(flattener) }}

// Lines returns the log records as JSON Lines, or an empty array if there are none. A line is
// valid unless its log record has a string that is not UTF-8, so that the others are unharmed.
func Lines(batch string) (string, error) {
	f := flatteners.Get().(*flattener)
	defer flatteners.Put(f)
	*f = flattener{Writer: f.Writer, taken: make(map[string]int)}
	defer func() { f.taken = nil }() // its keys are parts of the batch
	f.Reset(len(batch))
	// Protobuf begins with a line feed, so only the whole tells that from space before JSON.
	if text, _, err := jsonscan.Object(batch); err == nil {
		batch, f.fromJSON = text, true
	} else if strings.HasPrefix(batch, "{") {
		return "", err
	}
	f.each(batch, logsData, func(logs field) { f.resourceLogs(logs.data) })
	if f.records == 0 {
		if f.Raw("[]"); f.skipped {
			f.Fail(errNoLogs)
		}
	}
	return f.Finish()
}

// group returns the description of a resource or a scope, and its members, which may come first.
func (f *flattener) group(message string, l layout) (description string, members []string) {
	f.each(message, l, func(found field) {
		switch found.name {
		case l[1].name:
			description = found.data
		case l[2].name:
			members = append(members, found.data)
		}
	})
	return description, members
}

func (f *flattener) resourceLogs(message string) {
	description, scopes := f.group(message, resourceLogs)
	var ofResource []attribute
	f.each(description, resource, func(found field) { ofResource = append(ofResource, f.attribute("resource.", found.data)) })
	for _, message := range scopes {
		description, records := f.group(message, scopeLogs)
		var (
			name, version string
			ofScope       []attribute
		)
		f.each(description, scope, func(found field) {
			switch found.name {
			case "name":
				name = found.data
			case "version":
				version = found.data
			default:
				ofScope = append(ofScope, f.attribute("scope.attributes.", found.data))
			}
		})
		for _, record := range records {
			if !f.Open('{') {
				return
			}
			f.records++
			f.logRecord(record)
			f.textMember("scope.name", name)
			f.textMember("scope.version", version)
			f.shared(ofScope)
			f.shared(ofResource)
			f.Close('}')
			f.Byte('\n')
		}
	}
}

func (f *flattener) attribute(owner, message string) attribute {
	name, value := f.keyValue(message)
	return attribute{owner, name, f.aside(value)}
}

// aside returns a value as JSON, and leaves it out of the text.
func (f *flattener) aside(value field) string {
	start := len(f.Buf)
	f.value(value)
	if !f.OK() {
		return ""
	}
	text := string(f.Buf[start:])
	f.Buf = f.Buf[:start]
	return text
}

func (f *flattener) shared(attributes []attribute) {
	for _, a := range attributes {
		f.attributeKey(a.owner, a.name)
		f.Raw(a.value)
		f.Byte(',')
	}
}

func (f *flattener) logRecord(message string) {
	var (
		at, observed, severity, flags, dropped uint64
		level, body, trace, span, event        string
		attributes                             = make([]string, 0, 32)
	)
	f.each(message, logRecord, func(found field) {
		switch found.name {
		case "timeUnixNano":
			at = found.bits
		case "observedTimeUnixNano":
			observed = found.bits
		case "severityNumber":
			severity = found.bits
		case "severityText":
			level = found.data
		case "body":
			body = found.data
		case "attributes":
			attributes = append(attributes, found.data)
		case "droppedAttributesCount":
			dropped = found.bits
		case "flags":
			flags = found.bits
		case "traceId":
			trace = found.data
		case "spanId":
			span = found.data
		case "eventName":
			event = found.data
		}
	})
	if at == 0 {
		at = observed
	}
	f.timeMember("@timestamp", at)
	f.textMember("severity_text", level)
	f.body(f.oneOf(body))
	f.textMember("event_name", event)
	f.idMember(TraceField, trace)
	f.idMember("span_id", span)
	for _, message := range attributes {
		name, value := f.keyValue(message)
		f.attributeKey("attributes.", name)
		f.value(value)
		f.Byte(',')
	}
	f.countMember("severity_number", severity)
	f.countMember("trace_flags", flags)
	f.countMember("dropped_attributes_count", dropped)
	f.timeMember("observed_timestamp", observed)
}

// isReserved reports whether an attribute would be one of a log record's own fields, or inside one.
func isReserved(name string) bool {
	switch first, _, _ := strings.Cut(name, "."); first {
	case "@timestamp", "observed_timestamp", "severity_text", "severity_number", "message", "body", "event_name",
		TraceField, "span_id", "trace_flags", "dropped_attributes_count", "scope":
		return true
	default:
		return false
	}
}

func (f *flattener) attributeKey(owner, name string) {
	if isReserved(name) || f.taken[name] == f.records {
		name = owner + name
	}
	f.taken[name] = f.records
	f.key(name)
}

// body keeps message a field of text, whatever the first log record has.
func (f *flattener) body(value field) {
	switch value.name {
	case "":
		return
	case "kvlistValue":
		f.key("body")
	case "stringValue", "bytesValue":
		f.key("message")
	default:
		f.textMember("message", strings.Trim(f.aside(value), `"`))
		return
	}
	f.value(value)
	f.Byte(',')
}

func (f *flattener) keyValue(message string) (key string, value field) {
	f.each(message, keyValue, func(found field) {
		if found.name == "key" {
			key = found.data
		} else {
			value = f.oneOf(found.data)
		}
	})
	return key, value
}

// oneOf returns the field that an AnyValue has set.
func (f *flattener) oneOf(message string) (value field) {
	f.each(message, anyValue, func(found field) { value = found })
	return value
}

func (f *flattener) value(value field) {
	switch value.name {
	case "stringValue":
		f.text(value.data)
	case "boolValue":
		f.Bool(value.bits != 0)
	case "intValue":
		f.Int(int64(value.bits))
	case "doubleValue":
		f.Float(math.Float64frombits(value.bits), 64)
	case "bytesValue":
		f.Base64([]byte(value.data))
	case "arrayValue":
		f.Open('[')
		f.each(value.data, valueList, func(element field) {
			f.value(f.oneOf(element.data))
			f.Byte(',')
		})
		f.Close(']')
	case "kvlistValue":
		f.Open('{')
		f.each(value.data, valueList, func(member field) {
			key, value := f.keyValue(member.data)
			f.key(key)
			f.value(value)
			f.Byte(',')
		})
		f.Close('}')
	default:
		f.Raw("null")
	}
}

func (f *flattener) text(text string) {
	start := len(f.Buf)
	// Replacing a bad byte makes the text longer, so most strings need no second look.
	if f.Buf = jsonscan.AppendString(f.Buf, text); len(f.Buf) != start+len(text)+len(`""`) && !utf8.ValidString(text) {
		f.Buf = append(f.Buf[:start], "\"\xff\""...)
	}
}

func (f *flattener) key(name string) {
	f.text(name)
	f.Byte(':')
}

// The members below are left out if they are not set.

func (f *flattener) textMember(name, text string) {
	if text != "" {
		f.key(name)
		f.text(text)
		f.Byte(',')
	}
}

func (f *flattener) countMember(name string, count uint64) {
	if count != 0 {
		f.key(name)
		f.Uint(count)
		f.Byte(',')
	}
}

func (f *flattener) timeMember(name string, nanos uint64) {
	if nanos != 0 {
		f.key(name)
		f.Timestamp(time.Unix(int64(nanos/1e9), int64(nanos%1e9)), jsonout.Nanos, "Z")
		f.Byte(',')
	}
}

// idMember takes all zeros for no id.
func (f *flattener) idMember(name, id string) {
	if strings.Trim(id, "\x00") != "" {
		f.key(name)
		f.Buf = append(hex.AppendEncode(append(f.Buf, '"'), []byte(id)), `",`...)
	}
}
