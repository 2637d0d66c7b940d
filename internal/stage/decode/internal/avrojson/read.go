package avrojson

import (
	"encoding/binary"
	"errors"
	"math"
	"sync"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/jsonout"
)

var (
	errLeftOver = errors.New("bytes are left over after the last field")
	errNumber   = errors.New("a number is too large for its type")
	errBoolean  = errors.New("a boolean is neither 0 nor 1")
	errIndex    = errors.New("it picks a symbol or a union branch that the schema lacks")
	errCount    = errors.New("it counts more items than it can hold")
)

var readers = sync.Pool{New: func() any { return new(reader) }}

// reader consumes data as it writes. After a failure it returns zeros.
type reader struct {
	jsonout.Writer
	data []byte
}

// JSON returns the text of the one value that data holds.
func (p *Plan) JSON(data []byte) (string, error) {
	r := readers.Get().(*reader)
	defer readers.Put(r)
	r.Reset(len(data))
	r.data = data
	if r.value(p); len(r.data) > 0 {
		r.Fail(errLeftOver)
	}
	r.data = nil
	return r.Finish()
}

// IsBytes reports whether the whole schema is the type bytes.
func (p *Plan) IsBytes() bool { return p.kind == kindBytes }

func (r *reader) value(p *Plan) {
	switch p.kind {
	case kindNull:
		r.Raw("null")
	case kindBoolean:
		b := r.littleEndian(1)
		if b > 1 {
			r.Fail(errBoolean)
		}
		r.Bool(b == 1)
	case kindInt:
		n := r.long()
		if n < math.MinInt32 || n > math.MaxInt32 {
			r.Fail(errNumber)
			return
		}
		p.logical.Int(&r.Writer, n)
	case kindLong:
		p.logical.Int(&r.Writer, r.long())
	case kindFloat:
		r.Float(float64(math.Float32frombits(uint32(r.littleEndian(4)))), 32)
	case kindDouble:
		r.Float(math.Float64frombits(r.littleEndian(8)), 64)
	case kindString:
		// Most values are plain strings, and this spares them a call.
		if text := r.take(r.long()); p.logical.IsPlain() {
			r.String(text)
		} else {
			p.logical.Text(&r.Writer, text)
		}
	case kindBytes:
		r.binary(p, r.take(r.long()))
	case kindFixed:
		r.binary(p, r.take(int64(p.size)))
	case kindEnum:
		if i, ok := r.index(len(p.symbols)); ok {
			r.Raw(p.symbols[i])
		}
	case kindUnion:
		if i, ok := r.index(len(p.branches)); ok {
			r.value(p.branches[i])
		}
	case kindRecord:
		r.record(p)
	case kindArray:
		r.blocks(p, '[', ']')
	case kindMap:
		r.blocks(p, '{', '}')
	}
}

func (r *reader) record(p *Plan) {
	start := len(r.Buf)
	if !r.Open('{') {
		return
	}
	for i := range p.fields {
		f := &p.fields[i]
		r.Raw(f.key)
		if r.value(f.plan); !r.OK() {
			r.Blame(f.fullName)
			return
		}
		r.Byte(',')
	}
	r.Close('}')
	p.logical.Finish(&r.Writer, start)
}

func (r *reader) blocks(p *Plan, opening, closing byte) {
	start := len(r.Buf)
	if !r.Open(opening) {
		return
	}
	for count := r.blockCount(); count > 0; count = r.blockCount() {
		for range count {
			if p.kind == kindMap {
				r.mapKey(p.key)
			}
			if r.value(p.element); !r.OK() {
				return
			}
			r.Byte(',')
		}
	}
	r.Close(closing)
	p.logical.Finish(&r.Writer, start)
}

// mapKey reads a string, which a plan may make optional.
func (r *reader) mapKey(p *Plan) {
	if p != nil && p.kind == kindUnion {
		if i, ok := r.index(len(p.branches)); ok && p.branches[i].kind == kindNull {
			r.Raw(`"null":`)
			return
		}
	}
	r.String(r.take(r.long()))
	r.Byte(':')
}

func (r *reader) blockCount() int64 {
	count := r.long()
	if count < 0 {
		count = -count
		r.long() // The block's size in bytes, which helps only those who skip it.
	}
	// An item may take no bytes of the record, but it takes some of the text.
	if count < 0 || count > int64(r.Room()) {
		r.Fail(errCount)
		return 0
	}
	return count
}

func (r *reader) index(choices int) (int64, bool) {
	i := r.long()
	if i < 0 || i >= int64(choices) {
		r.Fail(errIndex)
		return 0, false
	}
	return i, true
}

func (r *reader) long() int64 {
	n, size := binary.Varint(r.data)
	switch {
	case size == 0:
		r.Fail(jsonout.ErrTruncated)
	case size < 0:
		r.Fail(errNumber)
	default:
		r.data = r.data[size:]
	}
	return n
}

func (r *reader) take(size int64) (taken []byte) {
	if size < 0 || size > int64(len(r.data)) {
		r.Fail(jsonout.ErrTruncated)
		return nil
	}
	taken, r.data = r.data[:size], r.data[size:]
	return taken
}

func (r *reader) littleEndian(size int64) uint64 {
	var padded [8]byte
	copy(padded[:], r.take(size))
	return binary.LittleEndian.Uint64(padded[:])
}
