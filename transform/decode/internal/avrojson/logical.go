package avrojson

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/avro"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform/decode/internal/jsonout"
)

// uncheckedDecimal replaces the name "decimal", so that the parser does not check its precision.
const uncheckedDecimal = "unchecked-decimal"

type meaning uint8

const (
	plain meaning = iota
	date
	timeOfDay
	instant
	localTimestamp
	decimal
	bigDecimal
	uuid
	duration
)

// logical is what a number or a run of bytes stands for.
type logical struct {
	meaning   meaning
	precision jsonout.Precision
	scale     int64
}

type annotated struct {
	name string
	kind kind
}

// times lists Avro's logical types for time, and those that Debezium names in connect.name.
var times = map[annotated]logical{
	{"date", kindInt}:                    {meaning: date},
	{"time-millis", kindInt}:             {meaning: timeOfDay, precision: jsonout.Millis},
	{"time-micros", kindLong}:            {meaning: timeOfDay, precision: jsonout.Micros},
	{"timestamp-millis", kindLong}:       {meaning: instant, precision: jsonout.Millis},
	{"timestamp-micros", kindLong}:       {meaning: instant, precision: jsonout.Micros},
	{"timestamp-nanos", kindLong}:        {meaning: instant, precision: jsonout.Nanos},
	{"local-timestamp-millis", kindLong}: {meaning: localTimestamp, precision: jsonout.Millis},
	{"local-timestamp-micros", kindLong}: {meaning: localTimestamp, precision: jsonout.Micros},
	{"local-timestamp-nanos", kindLong}:  {meaning: localTimestamp, precision: jsonout.Nanos},

	{"io.debezium.time.Date", kindInt}:            {meaning: date},
	{"io.debezium.time.Time", kindInt}:            {meaning: timeOfDay, precision: jsonout.Millis},
	{"io.debezium.time.MicroTime", kindLong}:      {meaning: timeOfDay, precision: jsonout.Micros},
	{"io.debezium.time.NanoTime", kindLong}:       {meaning: timeOfDay, precision: jsonout.Nanos},
	{"io.debezium.time.Timestamp", kindLong}:      {meaning: localTimestamp, precision: jsonout.Millis},
	{"io.debezium.time.MicroTimestamp", kindLong}: {meaning: localTimestamp, precision: jsonout.Micros},
	{"io.debezium.time.NanoTimestamp", kindLong}:  {meaning: localTimestamp, precision: jsonout.Nanos},
}

// logicalOf ignores a logical type that is unknown or on the wrong type, as the specification asks.
func logicalOf(node *avro.SchemaNode, k kind) logical {
	switch name := node.LogicalType; {
	case name == uncheckedDecimal && (k == kindBytes || k == kindFixed):
		scale, _ := strconv.ParseInt(fmt.Sprint(node.Props["scale"]), 10, 64) // No scale means 0.
		return logical{meaning: decimal, scale: scale}
	case name == "big-decimal" && k == kindBytes:
		return logical{meaning: bigDecimal}
	case name == "uuid" && k == kindFixed && node.Size == 16:
		return logical{meaning: uuid}
	case name == "duration" && k == kindFixed && node.Size == 12:
		return logical{meaning: duration}
	case name == "":
		name, _ = node.Props["connect.name"].(string)
		return times[annotated{name, k}]
	default:
		return times[annotated{name, k}]
	}
}

func (r *reader) number(l *logical, n int64) {
	switch l.meaning {
	case plain:
		r.Int(n)
	case date:
		r.Date(time.Unix(n*24*60*60, 0).UTC().Date())
	default:
		perSecond := l.precision.PerSecond()
		seconds, nanos := n/perSecond, n%perSecond*(1e9/perSecond)
		switch l.meaning {
		case timeOfDay:
			r.TimeOfDay(seconds, nanos, l.precision)
		case instant:
			r.Timestamp(time.Unix(seconds, nanos), l.precision, "Z")
		default:
			r.Timestamp(time.Unix(seconds, nanos), l.precision, "")
		}
	}
}

func (r *reader) binary(l *logical, data []byte) {
	if !r.OK() {
		return
	}
	switch l.meaning {
	case decimal:
		r.Decimal(data, l.scale)
	case bigDecimal:
		outer := r.data
		r.data = data
		unscaled := r.take(r.long())
		r.Decimal(unscaled, r.long())
		r.data = outer
	case uuid:
		r.Byte('"')
		for _, group := range [][]byte{data[:4], data[4:6], data[6:8], data[8:10]} {
			r.Buf = append(hex.AppendEncode(r.Buf, group), '-')
		}
		r.Buf = append(hex.AppendEncode(r.Buf, data[10:]), '"')
	case duration:
		months, days, millis := binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint32(data[4:]), binary.LittleEndian.Uint32(data[8:])
		r.Buf = fmt.Appendf(r.Buf, `"P%dM%dDT%d.%03dS"`, months, days, millis/1000, millis%1000)
	default:
		r.Base64(data)
	}
}
