package elastic

import (
	"encoding/base64"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// This file defines the kebridge field, which is a stored format.

const (
	storedOnly = `{"type":"object","enabled":false}`
	shortWord  = `{"type":"keyword","ignore_above":1024}`

	kafkaMapping = `"kafka":{"dynamic":false,"properties":{"topic":` + shortWord + `,"partition":{"type":"integer"},` +
		`"offset":{"type":"long"},"timestamp":{"type":"date"},"key":` + shortWord + `}}`
	traceMapping   = `"trace":` + shortWord
	rescuedMapping = `"rescued":{"properties":{"group":` + shortWord + `,"reason":` + shortWord + `,"fields":` + shortWord + `,"text":{"type":"text"},"original":` + storedOnly + `}}`
)

// missingFieldMapping returns the mapping of what an index lacks of the kebridge field, or "".
func missingFieldMapping(has *misfit.Mapping) string {
	var parts []string
	for _, part := range []string{kafkaMapping, traceMapping, rescuedMapping} {
		if has.Field(jsonscan.ReservedField+"."+gjson.Parse(part).Str) == nil {
			parts = append(parts, part)
		}
	}
	if parts == nil {
		return ""
	}
	return `{"properties":{` + strings.Join(parts, ",") + `}}`
}

// withField adds the kebridge field to the mappings at a path in a JSON object, unless it is there.
func withField(body, path string) string {
	path += ".properties." + jsonscan.ReservedField
	if gjson.Get(body, path).Exists() {
		return body
	}
	return setRaw(body, path, missingFieldMapping(new(misfit.Mapping)))
}

// appendOrigin appends the members kafka and trace of the kebridge field.
func appendOrigin(dst []byte, it *flow.Item, key []byte, withKeyAndHeaders bool) []byte {
	record := it.Record
	dst = jsonscan.AppendString(append(dst, `"kafka":{"topic":`...), record.Topic)
	dst = strconv.AppendInt(append(dst, `,"partition":`...), int64(record.Partition), 10)
	dst = strconv.AppendInt(append(dst, `,"offset":`...), record.Offset, 10)
	if !record.Timestamp.IsZero() {
		dst = strconv.AppendInt(append(dst, `,"timestamp":`...), record.Timestamp.UnixMilli(), 10)
	}
	if withKeyAndHeaders {
		dst = appendBytes(dst, "key", key)
		separator := `,"headers":[`
		for _, header := range record.Headers {
			if !header.CarriesCredentials() {
				dst = jsonscan.AppendString(append(append(dst, separator...), `{"key":`...), header.Key)
				dst, separator = append(appendBytes(dst, "value", header.Value), '}'), ","
			}
		}
		if separator == "," {
			dst = append(dst, ']')
		}
	}
	dst = append(dst, '}')
	if len(it.Trace) > 0 {
		dst = appendStrings(append(dst, `,"trace":`...), it.Trace)
	}
	return dst
}

// appendBytes appends a further member that holds the bytes exactly: as text under name if they are
// UTF-8, and otherwise under name+"Base64". It appends nothing for nil.
func appendBytes(dst []byte, name string, value []byte) []byte {
	if value == nil {
		return dst
	}
	dst = append(append(dst, `,"`...), name...)
	if utf8.Valid(value) {
		return jsonscan.AppendString(append(dst, `":`...), unsafe.String(unsafe.SliceData(value), len(value))) // read only, and not kept
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, `Base64":"`...), value), '"')
}

func appendStrings(dst []byte, texts []string) []byte {
	dst = append(dst, '[')
	for i, text := range texts {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = jsonscan.AppendString(dst, text)
	}
	return append(dst, ']')
}
