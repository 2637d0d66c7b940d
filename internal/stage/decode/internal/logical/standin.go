package logical

import (
	"math"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/jsonout"
)

// Debezium puts a placeholder where the database's log leaves out a large column that did not change.
// It has a form for each type of column, and all of them are written as this one string.
const (
	unavailable     = "__debezium_unavailable_value"
	unavailableJSON = `"` + unavailable + `"`
	unavailableMap  = "{" + unavailableJSON + ":" + unavailableJSON + "}"
	// unavailableUUID is the version 3 UUID of unavailable, with no namespace.
	unavailableUUID = `"b68a35a7-17ad-35b3-af2a-ae46edb4545a"`
)

// ArrayOf returns the type of an array. A list of numbers spells the placeholder with one for each byte.
func (r Role) ArrayOf(item *Type) Type {
	t := Type{base: Array}
	switch {
	case r == Key:
	case item.base == Int:
		var w jsonout.Writer
		w.Byte('[')
		for _, b := range []byte(unavailable) {
			item.Int(&w, int64(b))
			w.Byte(',')
		}
		w.Close(']')
		t.placeholders = []string{string(w.Buf)}
	default:
		t.placeholders = []string{"[" + unavailableJSON + "]", "[" + unavailableUUID + "]"}
	}
	return t
}

// PostgreSQL's infinite dates and timestamps, as it writes them itself.
const (
	positiveInfinity = `"infinity"`
	negativeInfinity = `"-infinity"`
)

// infinity recognises the numbers that Debezium sends for them, which no column can hold otherwise.
// They began as the milliseconds of PostgreSQL's JDBC driver, and reach each type by its own overflow or division.
func (t *Type) infinity(n int64) string {
	const latest, earliest = 9223372036825200000, -9223372036832400000
	switch {
	case !t.mayBeInfinite, t.meaning == timeOfDay:
	case t.meaning == date:
		return infiniteDates[n]
	case n == latest, n == math.MaxInt64, t.precision == jsonout.Millis && n == latest/1000:
		return positiveInfinity
	case n == earliest, n == math.MinInt64, t.precision == jsonout.Millis && n == earliest/1000:
		return negativeInfinity
	}
	return ""
}

// infiniteDates has the days that a change and a snapshot carry.
var infiniteDates = map[int64]string{
	2146033979: positiveInfinity, -2147472692: positiveInfinity, -2147472691: negativeInfinity,
	-622191234: positiveInfinity, -625821272: negativeInfinity,
}
