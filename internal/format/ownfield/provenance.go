package ownfield

import (
	"cmp"
	"encoding/base64"
	"strconv"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
	"github.com/tidwall/gjson"
)

// AppendProvenance appends the members kafka and trace: all of the record but its value and its credentials.
func AppendProvenance(dst []byte, record pipeline.Record, trace []string) []byte {
	dst = jsonscan.AppendString(append(dst, `"kafka":{"topic":`...), record.Topic)
	dst = strconv.AppendInt(append(dst, `,"partition":`...), int64(record.Partition), 10)
	dst = strconv.AppendInt(append(dst, `,"offset":`...), record.Offset, 10)
	if !record.Timestamp.IsZero() {
		dst = strconv.AppendInt(append(dst, `,"timestamp":`...), record.Timestamp.UnixMilli(), 10)
	}
	dst = appendBytes(dst, "key", record.Key)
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
	if dst = append(dst, '}'); len(trace) > 0 {
		dst = jsonscan.AppendStrings(append(dst, `,"trace":`...), trace)
	}
	return dst
}

// Provenance reads that back from a document's own field. The topic is "" if there is none. With an error, some bytes are damaged.
func Provenance(field gjson.Result) (record pipeline.Record, trace []string, err error) {
	kafka := field.Get("kafka").Map()
	record.Position = transform.Position{Topic: kafka["topic"].Str, Partition: int32(kafka["partition"].Int()), Offset: kafka["offset"].Int()}
	// An index that makes up its documents' source, as in logsdb mode, gives a date as text.
	if stamp := kafka["timestamp"]; !stamp.Time().IsZero() {
		record.Timestamp = time.UnixMilli(stamp.Time().UnixMilli())
	} else if millis, err := strconv.ParseInt(stamp.String(), 10, 64); err == nil {
		record.Timestamp = time.UnixMilli(millis)
	}
	record.Key, err = Bytes(kafka, "key")
	for _, header := range kafka["headers"].Array() {
		value, damage := Bytes(header.Map(), "value")
		record.Headers, err = append(record.Headers, transform.Header{Key: header.Get("key").Str, Value: value}), cmp.Or(err, damage)
	}
	for _, id := range field.Get("trace").Array() {
		trace = append(trace, id.Str)
	}
	return record, trace, err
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

// Bytes reads such a member. It is nil if neither name is there.
func Bytes(members map[string]gjson.Result, name string) ([]byte, error) {
	if text, found := members[name]; found {
		return []byte(text.Str), nil
	}
	if encoded, found := members[name+"Base64"]; found {
		return base64.StdEncoding.DecodeString(encoded.Str)
	}
	return nil, nil
}
