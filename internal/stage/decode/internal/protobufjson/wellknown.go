package protobufjson

import (
	"bytes"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/jsonout"
)

// maxSeconds keeps a timestamp within what the time package can turn into a date.
const maxSeconds = 1 << 55

// form is how a message is written, when not as an object of its fields.
type form uint8

const (
	ordinary form = iota
	// wrapper is written as its only field, and choice as the one that is set.
	wrapper
	choice
	timestamp
	duration
	anyMessage
	decimalNumber
	calendarDate
	clockTime
)

// forms lists the well-known types, each with the types of its fields. A schema may bring its own
// file of the same name, and what differs from this is an ordinary message.
var forms = map[string]form{
	"google.protobuf.DoubleValue(double)":  wrapper,
	"google.protobuf.FloatValue(float)":    wrapper,
	"google.protobuf.Int64Value(int64)":    wrapper,
	"google.protobuf.UInt64Value(uint64)":  wrapper,
	"google.protobuf.Int32Value(int32)":    wrapper,
	"google.protobuf.UInt32Value(uint32)":  wrapper,
	"google.protobuf.BoolValue(bool)":      wrapper,
	"google.protobuf.StringValue(string)":  wrapper,
	"google.protobuf.BytesValue(bytes)":    wrapper,
	"google.protobuf.Struct([]message)":    wrapper,
	"google.protobuf.ListValue([]message)": wrapper,
	"google.protobuf.FieldMask([]string)":  wrapper,

	"google.protobuf.Value(enum,double,string,bool,message,message)": choice,

	"google.protobuf.Timestamp(int64,int32)":         timestamp,
	"google.protobuf.Duration(int64,int32)":          duration,
	"google.protobuf.Any(string,bytes)":              anyMessage,
	"confluent.type.Decimal(bytes,uint32,int32)":     decimalNumber,
	"google.type.Date(int32,int32,int32)":            calendarDate,
	"google.type.TimeOfDay(int32,int32,int32,int32)": clockTime,
}

func formOf(message protoreflect.MessageDescriptor) form {
	types := make([]string, message.Fields().Len())
	for i := range types {
		f := message.Fields().Get(i)
		if types[i] = f.Kind().String(); f.Cardinality() == protoreflect.Repeated {
			types[i] = "[]" + types[i]
		}
	}
	return forms[string(message.FullName())+"("+strings.Join(types, ",")+")"]
}

func (r *reader) inForm(m scanned) {
	switch m.plan.form {
	case ordinary:
		if start := len(r.Buf); r.Open('{') {
			r.fields(m)
			r.Close('}')
			m.plan.logical.Finish(&r.Writer, start)
		}
	case wrapper:
		f := &m.plan.fields[0]
		r.field(f, r.chainOf(m, f))
	case choice:
		r.choice(m)
	case timestamp, duration:
		r.seconds(m)
	case anyMessage:
		r.any(m)
	case decimalNumber:
		r.Decimal(r.bytes(r.last(m, 0)), r.int32(m, 2))
	case calendarDate:
		r.date(m)
	case clockTime:
		r.clock(m)
	}
}

func (r *reader) int32(m scanned, index int) int64 {
	return int64(int32(r.last(m, index).bits))
}

func (r *reader) choice(m scanned) {
	for i := range m.plan.fields {
		f := &m.plan.fields[i]
		if c := r.chainOf(m, f); c.first != 0 {
			// A file that brings its own Value could nest it with no bracket to count.
			if f.message != nil && f.message.form == choice {
				break
			}
			r.single(f, c)
			return
		}
	}
	r.Raw("null")
}

func (r *reader) seconds(m scanned) {
	seconds, nanos := int64(r.last(m, 0).bits), r.int32(m, 1)
	if seconds < -maxSeconds || seconds > maxSeconds || nanos <= -1e9 || nanos >= 1e9 {
		r.Fail(jsonout.ErrTime)
		return
	}
	if m.plan.form == timestamp {
		r.Timestamp(time.Unix(seconds, nanos), m.plan.file.precisionOf(nanos), "Z")
		return
	}
	if seconds < 0 && nanos > 0 || seconds > 0 && nanos < 0 {
		r.Fail(jsonout.ErrTime)
		return
	}
	r.Byte('"')
	if seconds < 0 || nanos < 0 {
		r.Byte('-')
		seconds, nanos = -seconds, -nanos
	}
	r.Int(seconds)
	r.Fraction(nanos, jsonout.PrecisionOf(nanos))
	r.Raw(`s"`)
}

// date writes zeros as they are, since they mean that a part is not known.
func (r *reader) date(m scanned) {
	year, month, day := r.int32(m, 0), r.int32(m, 1), r.int32(m, 2)
	if month < 0 || day < 0 {
		r.Fail(jsonout.ErrTime)
		return
	}
	r.Date(int(year), time.Month(month), int(day))
}

func (r *reader) clock(m scanned) {
	hours, minutes, seconds, nanos := r.int32(m, 0), r.int32(m, 1), r.int32(m, 2), r.int32(m, 3)
	if min(hours, minutes, seconds, nanos) < 0 || nanos >= 1e9 {
		r.Fail(jsonout.ErrTime)
		return
	}
	r.TimeOfDay(hours*3600+minutes*60+seconds, nanos, m.plan.file.precisionOf(nanos))
}

// precisionOf always shows the milliseconds of Connect's times, as its other formats do.
func (f *File) precisionOf(nanos int64) jsonout.Precision {
	if f.connect {
		return max(jsonout.Millis, jsonout.PrecisionOf(nanos))
	}
	return jsonout.PrecisionOf(nanos)
}

// any writes the message inside beside its "@type", or as base64 if the schema does not know the type.
func (r *reader) any(m scanned) {
	url, value := r.bytes(r.last(m, 0)), only(r.chainOf(m, &m.plan.fields[1]).last)
	if r.Open('{') && (len(url) > 0 || len(r.bytes(r.found[value.last])) > 0) {
		r.Raw(`"@type":`)
		r.String(url)
		r.Byte(',')
		switch inner := m.plan.file.plans[protoreflect.FullName(url[bytes.LastIndexByte(url, '/')+1:])]; {
		case inner == nil:
			r.Raw(`"value":`)
			r.single(&m.plan.fields[1], value)
		case inner.form != ordinary:
			r.Raw(`"value":`)
			r.write(r.scan(inner, value))
		default:
			packed := r.scan(inner, value)
			r.fields(packed)
			r.release(packed)
		}
	}
	r.Close('}')
}
