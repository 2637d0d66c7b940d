package otlpjson

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/jsonout"
)

// This file reads the fields of OTLP's messages, which look the same from Protobuf and from JSON.

type kind uint8

const (
	kindMessage kind = iota
	kindText
	kindBytes
	// kindID is bytes that JSON writes in hexadecimal.
	kindID
	kindBool
	kindInt
	kindSeverity
	kindFixed32
	kindFixed64
	kindDouble
)

func (k kind) wireType() protowire.Type {
	switch k {
	case kindBool, kindInt, kindSeverity:
		return protowire.VarintType
	case kindFixed32:
		return protowire.Fixed32Type
	case kindFixed64, kindDouble:
		return protowire.Fixed64Type
	default:
		return protowire.BytesType
	}
}

// layout has a message's fields by their numbers. A number without a name is unknown.
type layout []struct {
	name string
	kind kind
}

var (
	logsData     = layout{1: {"resourceLogs", kindMessage}}
	resourceLogs = layout{1: {"resource", kindMessage}, 2: {"scopeLogs", kindMessage}, 3: {"schemaUrl", kindText}}
	resource     = layout{1: {"attributes", kindMessage}}
	scopeLogs    = layout{1: {"scope", kindMessage}, 2: {"logRecords", kindMessage}, 3: {"schemaUrl", kindText}}
	scope        = layout{1: {"name", kindText}, 2: {"version", kindText}, 3: {"attributes", kindMessage}}
	logRecord    = layout{
		1: {"timeUnixNano", kindFixed64}, 2: {"severityNumber", kindSeverity}, 3: {"severityText", kindText}, 5: {"body", kindMessage},
		6: {"attributes", kindMessage}, 7: {"droppedAttributesCount", kindInt}, 8: {"flags", kindFixed32}, 9: {"traceId", kindID},
		10: {"spanId", kindID}, 11: {"observedTimeUnixNano", kindFixed64}, 12: {"eventName", kindText},
	}
	keyValue = layout{1: {"key", kindText}, 2: {"value", kindMessage}}
	anyValue = layout{
		1: {"stringValue", kindText}, 2: {"boolValue", kindBool}, 3: {"intValue", kindInt}, 4: {"doubleValue", kindDouble},
		5: {"arrayValue", kindMessage}, 6: {"kvlistValue", kindMessage}, 7: {"bytesValue", kindBytes},
	}
	valueList = layout{1: {"values", kindMessage}}
)

// field is one value of a field. A number is in bits, and all else in data.
type field struct {
	// name is that of the layout, or empty for a field that is absent.
	name string
	bits uint64
	data string
}

// each visits the known fields of a message, and a list's once for each element. An empty message has none.
func (f *flattener) each(message string, l layout, visit func(field)) {
	if f.fromJSON {
		f.eachInJSON(message, l, visit)
	} else {
		f.eachInProtobuf(unsafe.Slice(unsafe.StringData(message), len(message)), l, visit)
	}
}

func (f *flattener) misfit(name string) {
	f.Fail(fmt.Errorf("the field %s has a value of another type", name))
}

func (f *flattener) eachInProtobuf(message []byte, l layout, visit func(field)) {
	for len(message) > 0 && f.OK() {
		number, wireType, length := protowire.ConsumeField(message)
		if length < 0 {
			f.Fail(jsonout.ErrTruncated)
			return
		}
		_, _, start := protowire.ConsumeTag(message)
		value := message[start:length]
		if message = message[length:]; int(number) >= len(l) || l[number].name == "" {
			f.skipped = true
			continue
		}
		found := field{name: l[number].name}
		switch {
		case wireType != l[number].kind.wireType():
			f.misfit(found.name)
			return
		case wireType == protowire.BytesType:
			value, _ = protowire.ConsumeBytes(value)
			found.data = unsafe.String(unsafe.SliceData(value), len(value))
		case wireType == protowire.VarintType:
			found.bits, _ = protowire.ConsumeVarint(value)
		case wireType == protowire.Fixed64Type:
			found.bits, _ = protowire.ConsumeFixed64(value)
		default:
			bits, _ := protowire.ConsumeFixed32(value)
			found.bits = uint64(bits)
		}
		visit(found)
	}
}

func (f *flattener) eachInJSON(message string, l layout, visit func(field)) {
	gjson.Result{Type: gjson.JSON, Raw: message}.ForEach(func(key, member gjson.Result) bool {
		number := l.numberOf(key.Str)
		take := func(_, value gjson.Result) bool {
			if found, ok := readJSON(value, l[number].kind); ok {
				found.name = l[number].name
				visit(found)
			} else {
				f.misfit(l[number].name)
			}
			return f.OK()
		}
		switch {
		case number == 0:
			f.skipped = true
		case member.IsArray() && l[number].kind == kindMessage:
			member.ForEach(take)
		case member.Type != gjson.Null:
			take(key, member)
		}
		return f.OK()
	})
}

// numberOf takes time_unix_nano too, as Protobuf's JSON does. It returns 0 for an unknown name.
func (l layout) numberOf(name string) int {
	name = strings.ReplaceAll(name, "_", "")
	for number, known := range l {
		if len(known.name) == len(name) && strings.EqualFold(known.name, name) {
			return number
		}
	}
	return 0
}

func readJSON(value gjson.Result, k kind) (found field, ok bool) {
	number := value.Raw
	if value.Type == gjson.String {
		number = value.Str
	}
	var err error
	switch k {
	case kindMessage:
		return field{data: value.Raw}, value.IsObject()
	case kindText:
		return field{data: value.Str}, value.Type == gjson.String
	case kindBool:
		return field{bits: value.Uint()}, value.IsBool()
	case kindBytes, kindID:
		read := base64.StdEncoding.DecodeString // as plain Protobuf libraries write ids too
		if length := len(value.Str); k == kindID && (length == 16 || length == 32) {
			read = hex.DecodeString
		}
		data, err := read(value.Str)
		return field{data: string(data)}, err == nil && value.Type == gjson.String
	case kindDouble:
		float, err := strconv.ParseFloat(number, 64)
		return field{bits: math.Float64bits(float)}, err == nil
	case kindInt:
		whole, err := strconv.ParseInt(number, 10, 64)
		return field{bits: uint64(whole)}, err == nil
	case kindSeverity:
		if name, named := strings.CutPrefix(number, "SEVERITY_NUMBER_"); named {
			i := slices.Index(severities, name)
			return field{bits: uint64(i)}, i >= 0
		}
		fallthrough
	default:
		found.bits, err = strconv.ParseUint(number, 10, 64)
		return found, err == nil
	}
}

// severities has the name of each severity number.
var severities = strings.Fields(`UNSPECIFIED TRACE TRACE2 TRACE3 TRACE4 DEBUG DEBUG2 DEBUG3 DEBUG4 INFO INFO2 INFO3 INFO4
	WARN WARN2 WARN3 WARN4 ERROR ERROR2 ERROR3 ERROR4 FATAL FATAL2 FATAL3 FATAL4`)
