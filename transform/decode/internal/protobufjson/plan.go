// Package protobufjson writes JSON straight from Protobuf's wire format, by a plan made once per message type.
package protobufjson

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform/decode/internal/jsonout"
)

// denseNumbers is the bound below which a field is found by its number in a slice, and not in a map.
const denseNumbers = 256

// File is a compiled .proto file. It is safe for concurrent use.
type File struct {
	Descriptor protoreflect.FileDescriptor
	// plans holds every message of the file and its imports, since an Any may name any of them.
	plans map[protoreflect.FullName]*Plan
	enums map[protoreflect.FullName]map[int32]string
}

// Plan reads the messages of one type.
type Plan struct {
	file   *File
	fields []field
	dense  []*field
	sparse map[protowire.Number]*field
	form   form
}

type field struct {
	// key is the name in quotes, with its colon.
	key      string
	fullName string
	kind     protoreflect.Kind
	wire     protowire.Type
	// index is the field's place in its Plan. The members of a oneof share a slot, where the last one read wins.
	index, slot int32
	// A field that is optional is left out when absent. Any other shows its zero.
	optional, list, isMap bool
	message               *Plan
	// symbols holds an enum's names, in quotes.
	symbols map[int32]string
}

func newFile(descriptor protoreflect.FileDescriptor) *File {
	f := &File{
		Descriptor: descriptor,
		plans:      make(map[protoreflect.FullName]*Plan),
		enums:      make(map[protoreflect.FullName]map[int32]string),
	}
	f.addFile(descriptor, make(map[string]bool))
	return f
}

// Plan returns the plan of a message of this file or its imports, or nil.
func (f *File) Plan(name protoreflect.FullName) *Plan { return f.plans[name] }

func (f *File) addFile(file protoreflect.FileDescriptor, seen map[string]bool) {
	if seen[file.Path()] {
		return
	}
	seen[file.Path()] = true
	f.addMessages(file.Messages())
	for i := range file.Imports().Len() {
		f.addFile(file.Imports().Get(i), seen)
	}
}

func (f *File) addMessages(messages protoreflect.MessageDescriptors) {
	for i := range messages.Len() {
		f.plan(messages.Get(i))
		f.addMessages(messages.Get(i).Messages())
	}
}

func (f *File) plan(message protoreflect.MessageDescriptor) *Plan {
	if known := f.plans[message.FullName()]; known != nil {
		return known
	}
	fields := message.Fields()
	p := &Plan{file: f, fields: make([]field, fields.Len()), sparse: make(map[protowire.Number]*field), form: formOf(message)}
	f.plans[message.FullName()] = p
	for i := range p.fields {
		p.fields[i] = f.field(fields.Get(i))
		number := fields.Get(i).Number()
		if number >= denseNumbers {
			p.sparse[number] = &p.fields[i]
			continue
		}
		for len(p.dense) <= int(number) {
			p.dense = append(p.dense, nil)
		}
		p.dense[number] = &p.fields[i]
	}
	return p
}

func (f *File) field(d protoreflect.FieldDescriptor) field {
	first := d
	if oneof := d.ContainingOneof(); oneof != nil {
		first = oneof.Fields().Get(0)
	}
	compiled := field{
		key: jsonout.Quote(string(d.Name())) + ":", fullName: string(d.FullName()),
		kind: d.Kind(), wire: wireType(d.Kind()),
		index: int32(d.Index()), slot: int32(first.Index()), //nolint:gosec // Field numbers are smaller still.
		optional: d.HasPresence(), list: d.IsList(), isMap: d.IsMap(),
	}
	if d.Message() != nil {
		compiled.message = f.plan(d.Message())
	}
	if d.Enum() != nil {
		compiled.symbols = f.symbols(d.Enum())
	}
	return compiled
}

func (f *File) symbols(enum protoreflect.EnumDescriptor) map[int32]string {
	if enum.FullName() == "google.protobuf.NullValue" {
		return map[int32]string{0: "null"}
	}
	symbols := f.enums[enum.FullName()]
	if symbols == nil {
		symbols = make(map[int32]string)
		// Backwards, so that the first of two aliases wins.
		for i := enum.Values().Len() - 1; i >= 0; i-- {
			value := enum.Values().Get(i)
			symbols[int32(value.Number())] = jsonout.Quote(string(value.Name()))
		}
		f.enums[enum.FullName()] = symbols
	}
	return symbols
}

func wireType(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return protowire.Fixed32Type
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return protowire.Fixed64Type
	default:
		return protowire.VarintType
	}
}

func (p *Plan) byNumber(number protowire.Number) *field {
	if int(number) < len(p.dense) {
		return p.dense[number]
	}
	return p.sparse[number]
}

// accepts reports whether the field can arrive with a wire type. A list of numbers may be packed or not.
func (f *field) accepts(wire protowire.Type) bool {
	return wire == f.wire || f.list && wire == protowire.BytesType && f.wire != protowire.StartGroupType
}
