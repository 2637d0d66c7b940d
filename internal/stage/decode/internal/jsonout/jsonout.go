// Package jsonout writes the JSON text of decoded values, the same way for every format, and holds
// the limits that stop a corrupt record.
package jsonout

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"unicode/utf8"
	"unsafe"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

const (
	// maxDepth is the deepest nesting of objects and arrays.
	maxDepth = 100
	// The text may be baseLimit bytes, and maxGrowth more for each byte of the record.
	baseLimit = 1 << 20
	maxGrowth = 64
	// A decimal's cost grows faster than its size, so both its size and its scale are bounded.
	maxDecimalBytes = 512
	maxScale        = 1000
	// maxKept is the largest buffer that outlives its record.
	maxKept = 1 << 20
)

// The ways in which a record is refused, whatever its format.
var (
	errTooDeep   = fmt.Errorf("it is nested deeper than %d levels", maxDepth)
	errTooLarge  = fmt.Errorf("its JSON would be over 1 MiB plus %d times its size", maxGrowth)
	ErrTruncated = errors.New("it ends too soon")
	ErrTime      = errors.New("a date, a time or a duration is out of range")
	errNotUTF8   = errors.New("a string is not valid UTF-8")
	errDecimal   = fmt.Errorf("a decimal is over %d bytes long or has a scale beyond %d", maxDecimalBytes, maxScale)
)

// Writer builds one text. It keeps the first failure, so that callers need check only in their loops.
type Writer struct {
	Buf []byte

	limit, depth int
	err          error
	blamed       bool
}

// Reset prepares for a record of the given size.
func (w *Writer) Reset(size int) {
	*w = Writer{Buf: w.Buf[:0], limit: baseLimit + maxGrowth*size}
}

// Finish returns a copy of the text, or the first failure.
func (w *Writer) Finish() (text string, err error) {
	if w.OK() {
		text = string(w.Buf)
	}
	if cap(w.Buf) > maxKept {
		w.Buf = nil
	}
	return text, w.err
}

// OK reports whether to go on.
func (w *Writer) OK() bool {
	if len(w.Buf) > w.limit {
		w.Fail(errTooLarge)
	}
	return w.err == nil
}

// Room returns how many more bytes the text may take.
func (w *Writer) Room() int { return w.limit - len(w.Buf) }

// Fail records why the record is refused, unless that is already known.
func (w *Writer) Fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// Blame names the field in which the failure happened. The first call, from the innermost, counts.
func (w *Writer) Blame(field string) {
	if !w.blamed {
		w.err, w.blamed = fmt.Errorf("%w, at the field %s", w.err, field), true
	}
}

// Open begins an object or an array, and reports whether to go on.
func (w *Writer) Open(bracket byte) bool {
	if w.depth++; w.depth > maxDepth {
		w.Fail(errTooDeep)
	}
	w.Byte(bracket)
	return w.OK()
}

// Close ends an object or an array, each of whose members was followed by a comma.
func (w *Writer) Close(bracket byte) {
	w.depth--
	if last := len(w.Buf) - 1; w.Buf[last] == ',' {
		w.Buf = w.Buf[:last]
	}
	w.Byte(bracket)
}

// Byte writes punctuation.
func (w *Writer) Byte(b byte) { w.Buf = append(w.Buf, b) }

// Raw writes what is JSON already.
func (w *Writer) Raw(text string) { w.Buf = append(w.Buf, text...) }

// Bool writes true or false.
func (w *Writer) Bool(b bool) { w.Buf = strconv.AppendBool(w.Buf, b) }

// Int writes every digit of n.
func (w *Writer) Int(n int64) { w.Buf = strconv.AppendInt(w.Buf, n, 10) }

// Uint writes every digit of n.
func (w *Writer) Uint(n uint64) { w.Buf = strconv.AppendUint(w.Buf, n, 10) }

// String writes text, which must be UTF-8.
func (w *Writer) String(text []byte) {
	verbatim := len(w.Buf) + len(text) + len(`""`)
	w.Buf = jsonscan.AppendString(w.Buf, unsafe.String(unsafe.SliceData(text), len(text)))
	// Replacing a bad byte makes the text longer, so most strings need no second look.
	if len(w.Buf) != verbatim && !utf8.Valid(text) {
		w.Fail(errNotUTF8)
	}
}

// Base64 writes bytes as a string.
func (w *Writer) Base64(data []byte) {
	w.Buf = append(base64.StdEncoding.AppendEncode(append(w.Buf, '"'), data), '"')
}

// UUID writes sixteen bytes in hexadecimal groups.
func (w *Writer) UUID(id [16]byte) {
	w.Byte('"')
	for _, group := range [][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
		w.Buf = append(hex.AppendEncode(w.Buf, group), '-')
	}
	w.Buf = append(hex.AppendEncode(w.Buf, id[10:]), '"')
}

// Float writes the shortest digits that read back to f at the given size in bits. A whole number
// gets ".0": the engine would otherwise map its field as an integer, and cut off later fractions.
func (w *Writer) Float(f float64, bits int) {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		w.Raw(`"NaN"`)
	case math.IsInf(f, 1):
		w.Raw(`"Infinity"`)
	case math.IsInf(f, -1):
		w.Raw(`"-Infinity"`)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		w.Buf = strconv.AppendFloat(w.Buf, f, 'e', -1, bits)
	default:
		start := len(w.Buf)
		if w.Buf = strconv.AppendFloat(w.Buf, f, 'f', -1, bits); bytes.IndexByte(w.Buf[start:], '.') < 0 {
			w.Raw(".0")
		}
	}
}

// Decimal writes unscaled, a big-endian two's complement integer, divided by ten to the scale.
func (w *Writer) Decimal(unscaled []byte, scale int64) {
	if len(unscaled) > maxDecimalBytes || scale > maxScale || scale < -maxScale {
		w.Fail(errDecimal)
		return
	}
	var room [20]byte
	digits, negative := bytes.CutPrefix(appendInteger(room[:0], unscaled), []byte("-"))
	if negative {
		w.Byte('-')
	}
	switch whole := len(digits) - int(scale); {
	case scale <= 0:
		if w.Buf = append(w.Buf, digits...); digits[0] != '0' {
			w.zeros(int(-scale))
		}
	case whole <= 0:
		w.Raw("0.")
		w.zeros(-whole)
		w.Buf = append(w.Buf, digits...)
	default:
		w.Buf = append(append(append(w.Buf, digits[:whole]...), '.'), digits[whole:]...)
	}
}

func (w *Writer) zeros(count int) {
	for range count {
		w.Byte('0')
	}
}

func appendInteger(dst, twosComplement []byte) []byte {
	negative := len(twosComplement) > 0 && twosComplement[0] >= 0x80
	if len(twosComplement) <= 8 {
		var n int64
		if negative {
			n = -1
		}
		for _, b := range twosComplement {
			n = n<<8 | int64(b)
		}
		return strconv.AppendInt(dst, n, 10)
	}
	n := new(big.Int).SetBytes(twosComplement)
	if negative {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(len(twosComplement))*8))
	}
	return append(dst, n.String()...)
}
