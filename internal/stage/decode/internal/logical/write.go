package logical

import (
	"bytes"
	"encoding/base64"
	"errors"
	"math"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/jsonout"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// maxPadded is the longest bit string that gets its leading zeros. A column of any length says 2³¹-1.
const maxPadded = 1024

var errBase64 = errors.New("its bytes are not in base64")

// Int writes a value whose base is Int.
func (t *Type) Int(w *jsonout.Writer, n int64) {
	if t.meaning == plain {
		w.Int(n)
		return
	}
	if infinity := t.infinity(n); infinity != "" {
		w.Raw(infinity)
		return
	}
	perSecond := t.precision.PerSecond()
	seconds, nanos := n/perSecond, n%perSecond*(1e9/perSecond)
	switch t.meaning {
	case date:
		if n < math.MinInt32 || n > math.MaxInt32 {
			w.Fail(jsonout.ErrTime)
		}
		w.Date(time.Unix(n*24*60*60, 0).UTC().Date())
	case timeOfDay:
		w.TimeOfDay(seconds, nanos, t.precision)
	case instant:
		w.Timestamp(time.Unix(seconds, nanos), t.precision, "Z")
	default:
		w.Timestamp(time.Unix(seconds, nanos), t.precision, "")
	}
}

// Bytes writes a value whose base is Bytes.
func (t *Type) Bytes(w *jsonout.Writer, data []byte) {
	switch {
	case t.mayBeUnavailable && string(data) == unavailable:
		w.Raw(unavailableJSON)
	case t.meaning == decimal:
		w.Decimal(data, t.scale)
	case t.meaning == bits:
		t.bits(w, data)
	default:
		w.Base64(data)
	}
}

// Base64 is Bytes for a value that arrives as text.
func (t *Type) Base64(w *jsonout.Writer, text string) {
	var room [32]byte
	data, err := base64.StdEncoding.AppendDecode(room[:0], unsafe.Slice(unsafe.StringData(text), len(text)))
	switch {
	case text == unavailable:
		w.Raw(unavailableJSON)
	case err != nil:
		w.Fail(errBase64)
	default:
		t.Bytes(w, data)
	}
}

// bits writes the highest bit first, as a database does. data begins with the lowest.
func (t *Type) bits(w *jsonout.Writer, data []byte) {
	isSet := func(i int) bool { return i/8 < len(data) && data[i/8]>>(i%8)&1 == 1 }
	length := 8 * len(data)
	for length > 1 && !isSet(length-1) {
		length--
	}
	if t.digits <= maxPadded {
		length = max(length, int(t.digits))
	}
	w.Byte('"')
	for i := max(length, 1) - 1; i >= 0; i-- {
		if isSet(i) {
			w.Byte('1')
		} else {
			w.Byte('0')
		}
	}
	w.Byte('"')
}

// Text writes a value whose base is String.
func (t *Type) Text(w *jsonout.Writer, text []byte) {
	switch t.meaning {
	case isoDate:
		text = bytes.TrimSuffix(text, []byte("Z"))
	case jsonText:
		if value, _, err := jsonscan.Value(view(text)); err == nil {
			if value == unavailableMap {
				value = unavailableJSON
			}
			w.Raw(value)
			return
		}
	default:
	}
	w.String(text)
}

// Finish takes a struct, an array or a map that has been written from start on, and puts what it stands for in its place.
func (t *Type) Finish(w *jsonout.Writer, start int) {
	if t.meaning != plain || t.placeholders != nil {
		t.replace(w, start)
	}
}

func (t *Type) replace(w *jsonout.Writer, start int) {
	written := view(w.Buf[start:])
	end := len(w.Buf)
	switch {
	case !w.OK():
	case slices.Contains(t.placeholders, written):
		w.Raw(unavailableJSON)
	case t.meaning == variableDecimal:
		if scale, value := gjson.Get(written, "scale"), gjson.Get(written, "value"); scale.Type == gjson.Number && value.Type == gjson.String {
			(&Type{meaning: decimal, scale: scale.Int(), mayBeUnavailable: true}).Base64(w, value.Str)
		}
	case t.meaning == inParts:
		joinParts(w, gjson.Parse(written))
	case t.meaning == variant:
		writeVariant(w, gjson.Parse(written))
	}
	if len(w.Buf) > end {
		w.Buf = append(w.Buf[:start], w.Buf[end:]...)
	}
}

// joinParts writes a date, a time or both in ISO 8601. It does not check them, since MySQL's 0000-00-00 is a value too.
func joinParts(w *jsonout.Writer, parts gjson.Result) {
	part := func(name string) int64 { return parts.Get(name).Int() }
	switch parts.Get("specialValue").Str {
	case "POSITIVE_INFINITY":
		w.Raw(positiveInfinity)
		return
	case "NEGATIVE_INFINITY":
		w.Raw(negativeInfinity)
		return
	}
	// Each writer brings its own quotes, which go where two of them meet.
	start := len(w.Buf)
	if parts.Get("year").Exists() {
		w.Date(int(part("year")), time.Month(part("month")), int(part("day")))
	}
	if parts.Get("hour").Exists() {
		w.TimeOfDay(part("hour")*3600+part("minute")*60+part("second"), part("nanos"), max(jsonout.Micros, jsonout.PrecisionOf(part("nanos"))))
	}
	joined := strings.Replace(string(w.Buf[start:]), `""`, "T", 1)
	if offset := parts.Get("offsetSeconds"); offset.Type == gjson.Number && joined != "" {
		joined = joined[:len(joined)-1] + time.Time{}.In(time.FixedZone("", int(offset.Int()))).Format("Z07:00:00")
		joined = strings.TrimSuffix(joined, ":00") + `"`
	}
	w.Buf = append(w.Buf[:start], joined...)
}

func view(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
