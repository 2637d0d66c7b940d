package protobufjson

import (
	"bytes"
	"math"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/jsonout"
)

// maxKept is the most occurrences for which room outlives a record.
const maxKept = 1 << 15

var readers = sync.Pool{New: func() any { return new(reader) }}

// reader writes one record. Its slices are stacks, which grow with each nested message and shrink after it.
type reader struct {
	jsonout.Writer
	data   []byte
	exact  bool
	found  []occurrence
	chains []chain
	// members and keys hold the maps that are being written.
	members []member
	keys    []byte
}

// member is an entry of a map, with the place of its key's text in reader.keys.
type member struct {
	entry      int32
	start, end int
}

// JSON returns the text of the message that data holds. It skips the fields that the schema lacks, or with
// exact only those that it reserves. If there are no others it fails: such a message must be of another type.
func (p *Plan) JSON(data []byte, exact bool) (string, error) {
	r := readers.Get().(*reader)
	r.Reset(len(data))
	r.data, r.exact = data, exact
	r.found = append(r.found[:0], occurrence{}, occurrence{end: int32(len(data))})
	m := r.scan(p, only(1))
	if m.skipped && len(r.found) == m.mark {
		r.Fail(errNoKnownField)
	}
	r.write(m)
	text, err := r.Finish()
	if r.data = nil; cap(r.found) <= maxKept {
		readers.Put(r)
	}
	return text, err
}

func only(i int32) chain { return chain{i, i} }

// write writes a message and releases it.
func (r *reader) write(m scanned) {
	if r.OK() {
		r.inForm(m)
	}
	r.release(m)
}

func (r *reader) fields(m scanned) {
	for i := range m.plan.fields {
		f := &m.plan.fields[i]
		c := r.chainOf(m, f)
		if c.first == 0 && f.optional {
			continue
		}
		r.Raw(f.key)
		if r.field(f, c); !r.OK() {
			r.Blame(f.fullName)
			return
		}
		r.Byte(',')
	}
}

func (r *reader) field(f *field, c chain) {
	start := len(r.Buf)
	switch {
	case f.isMap:
		r.entries(f, c)
	case f.list:
		r.list(f, c)
	default:
		r.single(f, c)
		return
	}
	f.collection.Finish(&r.Writer, start)
}

func (r *reader) single(f *field, c chain) {
	switch o := r.found[c.last]; f.kind {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		r.write(r.scan(f.message, c))
	case protoreflect.StringKind:
		// Most values are plain strings, and this spares them a call.
		if f.logical.IsPlain() {
			r.String(r.bytes(o))
		} else {
			f.logical.Text(&r.Writer, r.bytes(o))
		}
	case protoreflect.BytesKind:
		f.logical.Bytes(&r.Writer, r.bytes(o))
	default:
		r.number(f, o.bits)
	}
}

func (r *reader) number(f *field, bits uint64) {
	switch f.kind {
	case protoreflect.BoolKind:
		r.Bool(bits != 0)
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		f.logical.Int(&r.Writer, int64(int32(bits)))
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		f.logical.Int(&r.Writer, int64(bits))
	case protoreflect.Sint32Kind:
		f.logical.Int(&r.Writer, protowire.DecodeZigZag(bits&math.MaxUint32))
	case protoreflect.Sint64Kind:
		f.logical.Int(&r.Writer, protowire.DecodeZigZag(bits))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		r.Uint(bits & math.MaxUint32)
	case protoreflect.FloatKind:
		r.Float(float64(math.Float32frombits(uint32(bits))), 32)
	case protoreflect.DoubleKind:
		r.Float(math.Float64frombits(bits), 64)
	case protoreflect.EnumKind:
		if symbol, known := f.symbols[int32(bits)]; known {
			r.Raw(symbol)
			return
		}
		// In quotes, so that the field keeps one type in the engine.
		r.Byte('"')
		r.Int(int64(int32(bits)))
		r.Byte('"')
	default:
		r.Uint(bits)
	}
}

func (r *reader) list(f *field, c chain) {
	r.Open('[')
	for i := c.first; i != 0 && r.OK(); i = r.found[i].next {
		if !r.found[i].packed {
			r.single(f, only(i))
			r.Byte(',')
			continue
		}
		for packed := r.bytes(r.found[i]); len(packed) > 0 && r.OK(); {
			bits, size := consumeNumber(f.wire, packed)
			if size < 0 {
				r.failParse(size)
				break
			}
			r.number(f, bits)
			r.Byte(',')
			packed = packed[size:]
		}
	}
	r.Close(']')
}

// entries writes a map in the order of its keys. Of two entries with one key, the last wins, but both
// stay in what only looks like a map.
func (r *reader) entries(f *field, c chain) {
	entry := f.message
	r.Open('{')
	base, keysBase := len(r.members), len(r.keys)
	for i := c.first; i != 0 && r.OK(); i = r.found[i].next {
		r.pushMember(entry, i)
	}
	end := len(r.members)
	slices.SortStableFunc(r.members[base:], func(a, b member) int { return bytes.Compare(r.key(a), r.key(b)) })
	for i := base; i < end && r.OK(); i++ {
		if !f.unmarkedMap && i+1 < end && bytes.Equal(r.key(r.members[i]), r.key(r.members[i+1])) {
			continue
		}
		r.String(r.key(r.members[i]))
		r.Byte(':')
		m, value := r.scan(entry, only(r.members[i].entry)), &entry.fields[1]
		if c := r.chainOf(m, value); c.first == 0 && value.optional && f.unmarkedMap {
			r.Raw("null")
		} else {
			r.single(value, c)
		}
		r.release(m)
		r.Byte(',')
	}
	r.members, r.keys = r.members[:base], r.keys[:keysBase]
	r.Close('}')
}

func (r *reader) pushMember(entry *Plan, i int32) {
	m, start := r.scan(entry, only(i)), len(r.keys)
	if key := &entry.fields[0]; key.kind == protoreflect.StringKind {
		r.keys = append(r.keys, r.bytes(r.last(m, 0))...)
	} else {
		written := len(r.Buf)
		r.number(key, r.last(m, 0).bits)
		r.keys, r.Buf = append(r.keys, r.Buf[written:]...), r.Buf[:written]
	}
	r.members = append(r.members, member{i, start, len(r.keys)})
	r.release(m)
}

func (r *reader) key(m member) []byte { return r.keys[m.start:m.end] }
