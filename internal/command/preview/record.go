package preview

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filerecords"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// readRecord reads a whole record over the defaults in in. It also takes the names that kcat -J writes.
func readRecord(entry filerecords.Record, in *Input) error {
	if entry.Err != nil {
		return entry.Err
	}
	text, _, err := jsonscan.Object(string(entry.Value))
	if err != nil {
		return fmt.Errorf(`the record is %w; write it as in {"key":"a","value":{"n":1}}`, err)
	}
	record, hasValue := &in.Record, false
	for name, value := range gjson.Parse(text).ForEach {
		var partition int64
		switch strings.ToLower(name.Str) {
		case "value", "payload":
			record.Value, hasValue = bytesOf(value), true
		case "valuebase64":
			record.Value, err = base64.StdEncoding.DecodeString(value.String())
			in.Decoded, hasValue = false, true
		case "key":
			record.Key = bytesOf(value)
		case "keybase64":
			record.Key, err = base64.StdEncoding.DecodeString(value.String())
			in.Decoded = false
		case "headers":
			record.Headers, err = headersOf(value)
		case "topic":
			record.Topic = value.String()
		case "partition":
			partition, err = countOf(value, 31)
			record.Partition = int32(partition)
		case "offset":
			record.Offset, err = countOf(value, 63)
		case "timestamp", "ts":
			record.Timestamp, err = ParseTime(value.String())
		case "tstype", "broker":
		default:
			known := []string{"value", "key", "headers", "topic", "partition", "offset", "timestamp", "valueBase64", "keyBase64"}
			return fmt.Errorf("a record has no %q (leave out --records for plain messages); %s", name.Str, conf.Suggest(name.Str, known))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name.Str, err)
		}
	}
	if !hasValue {
		return errors.New(`the record has no value; write "value":null for a tombstone`)
	}
	return nil
}

// bytesOf returns nil for null, the text of a string, and the compact JSON of anything else.
func bytesOf(value gjson.Result) []byte {
	switch value.Type {
	case gjson.Null:
		return nil
	case gjson.String:
		return append([]byte{}, value.Str...)
	default:
		return pretty.Ugly([]byte(value.Raw))
	}
}

// headersOf reads an object, or kcat's array of names and values in turn.
func headersOf(value gjson.Result) (headers []transform.Header, err error) {
	if value.IsObject() {
		for name, content := range value.ForEach {
			headers = append(headers, transform.Header{Key: name.Str, Value: bytesOf(content)})
		}
		return headers, nil
	}
	for list := value.Array(); len(list) > 0; list = list[2:] {
		if len(list) == 1 || list[0].Type != gjson.String {
			return nil, errors.New(`must be an object such as {"x-request-id":"r1"}`)
		}
		headers = append(headers, transform.Header{Key: list[0].Str, Value: bytesOf(list[1])})
	}
	return headers, nil
}

func countOf(value gjson.Result, bits int) (int64, error) {
	count, err := strconv.ParseUint(value.String(), 10, bits)
	if err != nil {
		return 0, errors.New("must be a whole number from 0")
	}
	return int64(count), nil
}

// ParseTime reads a record's timestamp: milliseconds since 1970, or ISO 8601, in UTC unless it has an offset.
func ParseTime(text string) (time.Time, error) {
	if millis, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.UnixMilli(millis), nil
	}
	if at, err := (timeformat.Format{}).Parse(text, time.UTC, time.Time{}); err == nil {
		return at, nil
	}
	return time.Time{}, errors.New("must be milliseconds since 1970, or a time such as 2024-10-04T12:00:00Z")
}
