// Package protobufjson writes JSON straight from Protobuf's wire format, by a plan made once per message type.
package protobufjson

import (
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/logical"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

// denseNumbers is the bound below which a field is found by its number in a slice, and not in a map.
const denseNumbers = 256

// File is a compiled .proto file. It is safe for concurrent use.
type File struct {
	Descriptor protoreflect.FileDescriptor
	role       logical.Role
	// connect is set when the file reads values that Kafka Connect wrote.
	connect bool
	// plans holds every message of the file and its imports, since an Any may name any of them.
	plans map[protoreflect.FullName]*Plan
	enums map[protoreflect.FullName]map[int32]string
	// extensions holds the fields that are declared outside their message, by its name.
	extensions map[protoreflect.FullName][]protoreflect.FieldDescriptor
}

// Plan reads the messages of one type.
type Plan struct {
	file    *File
	fields  []field
	dense   []*field
	sparse  map[protowire.Number]*field
	form    form
	name    protoreflect.FullName
	logical logical.Type
	// reserved holds the numbers that the file leaves out on purpose. It may be nil.
	reserved protoreflect.FieldRanges

	described sync.Once
	types     *fieldtype.Schema
}

type field struct {
	// key is the name in quotes, with its colon.
	key            string
	name, fullName string
	kind           protoreflect.Kind
	wire           protowire.Type
	// index is the field's place in its Plan. The members of a oneof share a slot, where the last one read wins.
	index, slot int32
	// A field that is optional is left out when absent. Any other shows its zero.
	optional, list, isMap bool
	message               *Plan
	// symbols holds an enum's names, in quotes.
	symbols map[int32]string
	// unmarkedMap is set beside isMap when the schema has only a list of entries.
	unmarkedMap bool
	// logical is the type of one value, and collection that of a whole list or map.
	logical, collection logical.Type
	shape               shape
}

func newFile(role logical.Role, descriptor protoreflect.FileDescriptor) *File {
	f := &File{
		Descriptor: descriptor,
		role:       role,
		plans:      make(map[protoreflect.FullName]*Plan),
		enums:      make(map[protoreflect.FullName]map[int32]string),
		extensions: make(map[protoreflect.FullName][]protoreflect.FieldDescriptor),
	}
	messages := f.collectFile(descriptor, nil, make(map[string]bool))
	f.connect = role == logical.Value && slices.ContainsFunc(messages, isConnects)
	for _, message := range messages {
		f.plan(message)
	}
	return f
}

// Plan returns the plan of a message of this file or its imports, or nil.
func (f *File) Plan(name protoreflect.FullName) *Plan { return f.plans[name] }

type messageList = []protoreflect.MessageDescriptor

// collectFile appends the messages of a file and of its imports, and notes their extensions.
func (f *File) collectFile(file protoreflect.FileDescriptor, all messageList, seen map[string]bool) messageList {
	if seen[file.Path()] {
		return all
	}
	seen[file.Path()] = true
	for i := range file.Imports().Len() {
		all = f.collectFile(file.Imports().Get(i), all, seen)
	}
	return f.collect(file.Messages(), file.Extensions(), all)
}

func (f *File) collect(messages protoreflect.MessageDescriptors, extensions protoreflect.ExtensionDescriptors, all messageList) messageList {
	for i := range extensions.Len() {
		extended := extensions.Get(i).ContainingMessage().FullName()
		f.extensions[extended] = append(f.extensions[extended], extensions.Get(i))
	}
	for i := range messages.Len() {
		message := messages.Get(i)
		all = f.collect(message.Messages(), message.Extensions(), append(all, message))
	}
	return all
}

func (f *File) plan(message protoreflect.MessageDescriptor) *Plan {
	if known := f.plans[message.FullName()]; known != nil {
		return known
	}
	var fields []protoreflect.FieldDescriptor
	for i := range message.Fields().Len() {
		fields = append(fields, message.Fields().Get(i))
	}
	fields = append(fields, f.extensions[message.FullName()]...)
	p := &Plan{
		file: f, fields: make([]field, len(fields)), sparse: make(map[protowire.Number]*field),
		form: formOf(message), name: message.FullName(), logical: f.structType(message), reserved: message.ReservedRanges(),
	}
	f.plans[message.FullName()] = p
	for i := range p.fields {
		p.fields[i] = f.field(fields[i], int32(i))
		number := fields[i].Number()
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

func (f *File) field(d protoreflect.FieldDescriptor, index int32) field {
	name, slot := string(d.Name()), index
	if oneof := d.ContainingOneof(); oneof != nil {
		slot = int32(oneof.Fields().Get(0).Index())
	}
	if d.IsExtension() {
		name = "[" + string(d.FullName()) + "]"
	}
	compiled := field{
		key: jsonedit.Quote(name) + ":", name: name, fullName: string(d.FullName()),
		kind: d.Kind(), wire: wireType(d.Kind()),
		index: index, slot: slot,
		optional: d.HasPresence() || d.IsExtension(), list: d.IsList(), isMap: d.IsMap(),
	}
	if d.Message() != nil {
		compiled.message = f.plan(d.Message())
	}
	if d.Enum() != nil {
		compiled.symbols = f.symbols(d.Enum())
	}
	f.annotate(&compiled, d)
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
			symbols[int32(value.Number())] = jsonedit.Quote(string(value.Name()))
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
