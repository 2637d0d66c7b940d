package jsonout

import (
	"strconv"
	"time"
)

// Precision is the number of digits after the seconds.
type Precision int

// The precisions of Avro and Protobuf.
const (
	Seconds Precision = 0
	Millis  Precision = 3
	Micros  Precision = 6
	Nanos   Precision = 9
)

// PerSecond returns how many units of this precision make a second.
func (p Precision) PerSecond() int64 {
	return [...]int64{Seconds: 1, Millis: 1e3, Micros: 1e6, Nanos: 1e9}[p]
}

// PrecisionOf returns the least precision that shows a count of nanoseconds exactly.
func PrecisionOf(nanos int64) Precision {
	p := Seconds
	for nanos%(1e9/p.PerSecond()) != 0 {
		p += Millis
	}
	return p
}

// Date writes a day, such as "2024-10-04".
func (w *Writer) Date(year int, month time.Month, day int) {
	w.Byte('"')
	w.date(year, month, day)
	w.Byte('"')
}

// Timestamp writes t in UTC, followed by zone, which is "Z" or empty.
func (w *Writer) Timestamp(t time.Time, p Precision, zone string) {
	t = t.UTC()
	w.Byte('"')
	w.date(t.Date())
	w.Byte('T')
	hour, minute, second := t.Clock()
	w.clock(int64(hour), int64(minute), int64(second))
	w.Fraction(int64(t.Nanosecond()), p)
	w.Raw(zone)
	w.Byte('"')
}

// TimeOfDay writes the time since midnight, such as "13:45:00.250". Databases also put spans that are
// negative or over a day in such fields; neither part is then positive, or the hours pass 23.
func (w *Writer) TimeOfDay(seconds, nanos int64, p Precision) {
	w.Byte('"')
	if seconds < 0 || nanos < 0 {
		w.Byte('-')
		seconds, nanos = -seconds, -nanos
	}
	w.clock(seconds/3600, seconds/60%60, seconds%60)
	w.Fraction(nanos, p)
	w.Byte('"')
}

// Fraction writes the point and the digits that follow a count of seconds, if p has any.
func (w *Writer) Fraction(nanos int64, p Precision) {
	if p != Seconds {
		w.Byte('.')
		w.padded(nanos/(1e9/p.PerSecond()), int(p))
	}
}

// date gives a year beyond four digits a sign, as ISO 8601 asks.
func (w *Writer) date(year int, month time.Month, day int) {
	if year < 0 {
		w.Byte('-')
		year = -year
	} else if year > 9999 {
		w.Byte('+')
	}
	w.padded(int64(year), 4)
	w.Byte('-')
	w.padded(int64(month), 2)
	w.Byte('-')
	w.padded(int64(day), 2)
}

func (w *Writer) clock(hour, minute, second int64) {
	w.padded(hour, 2)
	w.Byte(':')
	w.padded(minute, 2)
	w.Byte(':')
	w.padded(second, 2)
}

func (w *Writer) padded(n int64, width int) {
	for bound := int64(10); width > 1; bound, width = bound*10, width-1 {
		if n < bound {
			w.Byte('0')
		}
	}
	w.Buf = strconv.AppendInt(w.Buf, n, 10)
}
