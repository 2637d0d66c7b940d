package logical

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/jsonout"
)

// variantReader reads Parquet's Variant encoding: a value like JSON's, whose keys are in a dictionary apart.
// Reading past an end fails the writer, and gives zeros.
type variantReader struct {
	*jsonout.Writer
	dictionary []byte
}

// writeVariant writes nothing for what is not a variant of version 1, whose bytes then stay as they are.
func writeVariant(w *jsonout.Writer, parts gjson.Result) {
	dictionary, _ := base64.StdEncoding.DecodeString(parts.Get("metadata").Str) // What is cut short fails below.
	value, _ := base64.StdEncoding.DecodeString(parts.Get("value").Str)
	if len(dictionary) == 0 || dictionary[0]&0xf != 1 {
		return
	}
	attempt := *w
	if (variantReader{&attempt, dictionary}).value(value); attempt.OK() {
		*w = attempt
	}
}

func (r variantReader) slice(data []byte, start, end int) []byte {
	if start > end || end > len(data) {
		r.Fail(jsonout.ErrTruncated)
		return nil
	}
	return data[start:end]
}

func (r variantReader) number(data []byte, at, size int) int {
	var padded [8]byte
	copy(padded[:], r.slice(data, at, at+size))
	return int(binary.LittleEndian.Uint64(padded[:]))
}

func (r variantReader) value(data []byte) {
	first, data := r.number(data, 0, 1), r.slice(data, 1, len(data))
	switch header := first >> 2; first & 3 {
	case 0:
		r.primitive(header, data)
	case 1:
		r.String(r.slice(data, 0, header))
	case 2:
		r.members(data, "{}", 1+header>>4&1*3, 1+header>>2&3, 1+header&3)
	default:
		r.members(data, "[]", 1+header>>2&1*3, 0, 1+header&3)
	}
}

// members reads a count, an object's key ids, the offsets of the values and of their end, and the values.
func (r variantReader) members(data []byte, brackets string, countSize, idSize, offsetSize int) {
	count := r.number(data, 0, countSize)
	offsets := countSize + count*idSize
	values := r.slice(data, offsets+(count+1)*offsetSize, len(data))
	r.Open(brackets[0])
	for i := 0; i < count && r.OK(); i++ {
		if idSize > 0 {
			r.key(r.number(data, countSize+i*idSize, idSize))
		}
		r.value(r.slice(values, r.number(data, offsets+i*offsetSize, offsetSize), len(values)))
		r.Byte(',')
	}
	r.Close(brackets[1])
}

func (r variantReader) key(id int) {
	size := 1 + int(r.dictionary[0]>>6)
	count := r.number(r.dictionary, 1, size)
	offsets, names := r.slice(r.dictionary, 1+size, 1+size*(count+2)), r.slice(r.dictionary, 1+size*(count+2), len(r.dictionary))
	r.String(r.slice(names, r.number(offsets, id*size, size), r.number(offsets, (id+1)*size, size)))
	r.Byte(':')
}

// variantTimes names the primitives that are times of eight bytes.
var variantTimes = map[int]string{
	12: "timestamp-micros", 13: "local-timestamp-micros", 17: "time-micros", 18: "timestamp-nanos", 19: "local-timestamp-nanos",
}

// primitive takes a type by its number in the specification.
func (r variantReader) primitive(id int, data []byte) {
	signed := func(size int) int64 { return int64(r.number(data, 0, size)) << (64 - 8*size) >> (64 - 8*size) }
	switch id {
	case 0:
		r.Raw("null")
	case 1, 2:
		r.Bool(id == 1)
	case 3, 4, 5, 6:
		r.Int(signed(1 << (id - 3)))
	case 7:
		r.Float(math.Float64frombits(uint64(signed(8))), 64)
	case 14:
		r.Float(float64(math.Float32frombits(uint32(signed(4)))), 32)
	case 8, 9, 10:
		unscaled := slices.Clone(r.slice(data, 1, 1+4<<(id-8)))
		slices.Reverse(unscaled)
		r.Decimal(unscaled, int64(r.number(data, 0, 1)))
	case 11:
		(&Type{meaning: date}).Int(r.Writer, signed(4))
	case 12, 13, 17, 18, 19:
		t := Value.Of(Int, variantTimes[id], nil)
		t.Int(r.Writer, signed(8))
	case 15:
		r.Base64(r.slice(data, 4, 4+r.number(data, 0, 4)))
	case 16:
		r.String(r.slice(data, 4, 4+r.number(data, 0, 4)))
	case 20:
		if uuid := r.slice(data, 0, 16); uuid != nil {
			r.UUID([16]byte(uuid))
		}
	default:
		r.Fail(errors.ErrUnsupported)
	}
}
