package protobufjson

import (
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/jsonout"
)

var (
	errWire         = errors.New("it is not in Protobuf's wire format")
	errNoKnownField = errors.New("none of its fields is in the schema")
)

// UnknownFieldError is a field that an exact reading found, and that the schema lacks or gives another type.
type UnknownFieldError struct {
	Message protoreflect.FullName
	Number  protowire.Number
}

func (e *UnknownFieldError) Error() string {
	return fmt.Sprintf("%s lacks the field number %d, or gives it another type", e.Message, e.Number)
}

// On the wire a field may come in any order and any number of times, so a message is scanned into
// occurrences first, and written afterwards.

// occurrence is one appearance of a field. It holds no pointer, which keeps a stack of them cheap.
type occurrence struct {
	// bits is the value of a number. The value of anything else is data[start:end]; a record is under 2 GiB.
	bits       uint64
	start, end int32
	field      int32
	// next is the field's following occurrence. The occurrence at 0 is all zeros, and stands for none.
	next   int32
	packed bool
}

// chain is the occurrences of one field.
type chain struct{ first, last int32 }

// scanned is a message whose chains are at reader.chains[base:].
type scanned struct {
	plan *Plan
	base int
	// mark is where its occurrences begin.
	mark int
	// skipped is set if it has fields that the plan lacks.
	skipped bool
}

// scan reads the occurrences of a message-typed field, from first to last, as the one message that they merge into.
func (r *reader) scan(p *Plan, parts chain) scanned {
	m := scanned{plan: p, base: len(r.chains), mark: len(r.found)}
	r.chains = append(r.chains, make([]chain, len(p.fields))...)
	for i := parts.first; i != 0; i = r.found[i].next {
		r.scanPart(&m, int(r.found[i].start), int(r.found[i].end))
		if i == parts.last {
			break
		}
	}
	return m
}

// release frees the message scanned last.
func (r *reader) release(m scanned) {
	r.chains, r.found = r.chains[:m.base], r.found[:m.mark]
}

func (r *reader) scanPart(m *scanned, at, end int) {
	for at < end {
		tag, size := protowire.ConsumeVarint(r.data[at:end])
		if size < 0 || tag>>3 < uint64(protowire.MinValidNumber) || tag>>3 > uint64(protowire.MaxValidNumber) {
			r.Fail(errWire)
			return
		}
		at += size
		number, wire := protowire.DecodeTag(tag)
		var o occurrence
		switch wire {
		case protowire.BytesType:
			var value []byte
			value, size = protowire.ConsumeBytes(r.data[at:end])
			o.start, o.end = int32(at+size-len(value)), int32(at+size)
		case protowire.StartGroupType:
			var value []byte
			value, size = protowire.ConsumeGroup(number, r.data[at:end])
			o.start, o.end = int32(at), int32(at+len(value))
		default:
			o.bits, size = consumeNumber(wire, r.data[at:end])
		}
		if size < 0 {
			r.failParse(size)
			return
		}
		at += size
		f := m.plan.byNumber(number)
		if f == nil || !f.accepts(wire) {
			if m.skipped = true; r.exact && r.OK() && (m.plan.reserved == nil || !m.plan.reserved.Has(number)) {
				r.Fail(&UnknownFieldError{m.plan.name, number})
			}
			continue
		}
		o.field, o.packed = f.index, wire != f.wire
		c, i := &r.chains[m.base+int(f.slot)], int32(len(r.found))
		if c.first == 0 || r.found[c.first].field != f.index {
			c.first = i
		} else {
			r.found[c.last].next = i
		}
		c.last, r.found = i, append(r.found, o)
	}
}

func consumeNumber(wire protowire.Type, data []byte) (bits uint64, size int) {
	switch wire {
	case protowire.VarintType:
		return protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		return protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		bits, size := protowire.ConsumeFixed32(data)
		return uint64(bits), size
	default:
		return 0, protowire.ConsumeFieldValue(0, wire, data)
	}
}

func (r *reader) failParse(code int) {
	if errors.Is(protowire.ParseError(code), io.ErrUnexpectedEOF) {
		r.Fail(jsonout.ErrTruncated)
	}
	r.Fail(errWire)
}

// chainOf returns a field's occurrences, which are none if it is absent or another of its oneof came later.
func (r *reader) chainOf(m scanned, f *field) chain {
	if c := r.chains[m.base+int(f.slot)]; r.found[c.first].field == f.index {
		return c
	}
	return chain{}
}

// last returns the winning occurrence of the field at an index, or zeros.
func (r *reader) last(m scanned, index int) occurrence {
	return r.found[r.chainOf(m, &m.plan.fields[index]).last]
}

func (r *reader) bytes(o occurrence) []byte { return r.data[o.start:o.end] }
