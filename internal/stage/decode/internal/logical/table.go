// Package logical is the one table of what the values of Avro, Kafka Connect and Debezium stand for,
// so that a row looks the same whichever converter wrote it.
package logical

import (
	"strconv"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/jsonout"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
)

// Base is how a value is written, whatever it stands for.
type Base uint8

// The bases. Other is a boolean, a null, or a whole number that may not fit 64 bits with a sign.
const (
	Other Base = iota
	Int
	Float
	String
	Bytes
	Struct
	Array
	Map
)

// Role says which half of a record is read.
type Role uint8

const (
	// Value gets the whole table.
	Value Role = iota
	// Key gets only the types marked inKeys. Document ids are made from keys and are stored, so what
	// a key looks like must never change.
	Key
)

type meaning uint8

const (
	plain meaning = iota
	date
	timeOfDay
	instant
	localTimestamp
	// isoText is a time that is text already, and isoDate a date that ends in a zone.
	isoText
	isoDate
	decimal
	variableDecimal
	bits
	jsonText
	// inParts is a time with a field for each of its parts.
	inParts
	variant
)

// Type is what the values of one field stand for. The zero Type changes nothing.
type Type struct {
	base      Base
	meaning   meaning
	precision jsonout.Precision
	// scale and digits are a decimal's. digits is also the length of a bit string, and 0 if unknown.
	scale, digits int64
	// These are set where Debezium's stand-ins for infinity, and for an unchanged column of bytes, are recognised.
	mayBeInfinite, mayBeUnavailable bool
	// placeholders is the JSON that an array or a map may have when it stands for an unchanged column.
	placeholders []string
}

type entry struct {
	base      Base
	meaning   meaning
	precision jsonout.Precision
	inKeys    bool
}

// AvroDecimal is Avro's own name for a decimal. Its names have no dot, and Connect's all do.
const AvroDecimal = "decimal"

// table lacks the names whose values need no change: years, durations, intervals, UUIDs, enums and
// their sets, XML, vectors and geometries.
var table = map[string]entry{
	"date":                   {Int, date, 0, true},
	"time-millis":            {Int, timeOfDay, jsonout.Millis, true},
	"time-micros":            {Int, timeOfDay, jsonout.Micros, true},
	"timestamp-millis":       {Int, instant, jsonout.Millis, true},
	"timestamp-micros":       {Int, instant, jsonout.Micros, true},
	"timestamp-nanos":        {Int, instant, jsonout.Nanos, true},
	"local-timestamp-millis": {Int, localTimestamp, jsonout.Millis, true},
	"local-timestamp-micros": {Int, localTimestamp, jsonout.Micros, true},
	"local-timestamp-nanos":  {Int, localTimestamp, jsonout.Nanos, true},
	AvroDecimal:              {Bytes, decimal, 0, true},

	"org.apache.kafka.connect.data.Date":      {Int, date, 0, false},
	"org.apache.kafka.connect.data.Time":      {Int, timeOfDay, jsonout.Millis, false},
	"org.apache.kafka.connect.data.Timestamp": {Int, instant, jsonout.Millis, false},
	"org.apache.kafka.connect.data.Decimal":   {Bytes, decimal, 0, false},

	"io.debezium.time.Date":           {Int, date, 0, true},
	"io.debezium.time.Time":           {Int, timeOfDay, jsonout.Millis, true},
	"io.debezium.time.MicroTime":      {Int, timeOfDay, jsonout.Micros, true},
	"io.debezium.time.NanoTime":       {Int, timeOfDay, jsonout.Nanos, true},
	"io.debezium.time.Timestamp":      {Int, localTimestamp, jsonout.Millis, true},
	"io.debezium.time.MicroTimestamp": {Int, localTimestamp, jsonout.Micros, true},
	"io.debezium.time.NanoTimestamp":  {Int, localTimestamp, jsonout.Nanos, true},

	"io.debezium.time.ZonedTimestamp": {String, isoText, 0, false},
	"io.debezium.time.IsoTimestamp":   {String, isoText, 0, false},
	"io.debezium.time.IsoDate":        {String, isoDate, 0, false},

	"io.debezium.time.StructuredDate":           {Struct, inParts, 0, false},
	"io.debezium.time.StructuredTime":           {Struct, inParts, 0, false},
	"io.debezium.time.StructuredZonedTime":      {Struct, inParts, 0, false},
	"io.debezium.time.StructuredTimestamp":      {Struct, inParts, 0, false},
	"io.debezium.time.StructuredZonedTimestamp": {Struct, inParts, 0, false},

	"io.debezium.data.VariableScaleDecimal": {Struct, variableDecimal, 0, false},
	"io.debezium.data.Bits":                 {Bytes, bits, 0, false},
	"io.debezium.data.Json":                 {String, jsonText, 0, false},

	"variant":                               {Struct, variant, 0, false},
	"org.apache.kafka.connect.data.Variant": {Struct, variant, 0, false},
	"confluent.type.Variant":                {Struct, variant, 0, false},
}

// Of returns the type of a name, given with the parameters that Connect's schemas have. It ignores a
// name that is unknown or on the wrong base, as Avro's specification asks.
func (r Role) Of(base Base, name string, parameters map[string]string) Type {
	t := Type{base: base, mayBeUnavailable: r == Value, mayBeInfinite: r == Value && strings.Contains(name, ".")}
	if base == Map && r == Value {
		t.placeholders = []string{unavailableMap}
	}
	e, found := table[name]
	if !found || e.base != base || r == Key && !e.inKeys {
		return t
	}
	number := func(parameter string) int64 {
		n, _ := strconv.ParseInt(parameters[parameter], 10, 64) // What is absent is 0.
		return n
	}
	t.meaning, t.precision = e.meaning, e.precision
	t.scale, t.digits = number("scale"), max(number("connect.decimal.precision"), number("precision"), number("length"))
	return t
}

// IsPlain reports whether the type has no meaning beyond its base.
func (t *Type) IsPlain() bool { return t.meaning == plain }

// IsShort reports whether the type is one of the times that take 32 bits. The others take 64.
func (t *Type) IsShort() bool {
	return t.meaning == date || t.meaning == timeOfDay && t.precision == jsonout.Millis
}

// longDigits is the number of digits that always fit 64 bits with a sign.
const longDigits = 18

// Kind returns what the JSON of the type's values holds.
func (t *Type) Kind() fieldtype.Kind {
	switch {
	case t.meaning == plain && t.base == Int, t.meaning == decimal && t.scale <= 0 && t.digits > 0 && t.digits <= longDigits+t.scale:
		return fieldtype.Whole
	case t.base == Float, t.meaning == variableDecimal, t.meaning == decimal && t.scale > 0:
		return fieldtype.Fractional
	case t.meaning == plain && (t.base == String || t.base == Bytes), t.meaning == bits, t.meaning == timeOfDay:
		return fieldtype.Text
	default:
		return 0
	}
}
