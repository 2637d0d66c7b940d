package protobufjson

import (
	"iter"
	"slices"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/confluent"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/logical"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
)

// unnamed begins the names that Connect's converter makes up.
const unnamed = "ConnectDefault"

// isConnects reports whether a message shows that Kafka Connect wrote its file. The converter leaves
// no mark of its own, so this goes by the names that it and Debezium give.
func isConnects(message protoreflect.MessageDescriptor) bool {
	fields, name := message.Fields(), string(message.Name())
	has := func(name protoreflect.Name) bool { return fields.ByName(name) != nil }
	for i := range fields.Len() {
		if p := parameters(fields.Get(i)); p["connect.type"] != "" || p["connect.name"] != "" {
			return true
		}
	}
	return strings.HasPrefix(string(message.FullName()), "io.debezium.") || strings.HasPrefix(name, unnamed) ||
		name == "Envelope" && has("op") && has("source") && has("after") ||
		name == "Value" && (has("__deleted") || has("__op")) ||
		name == "VariableScaleDecimal" && has("scale") && has("value") && fields.Len() == 2
}

func parameters(d protoreflect.FieldDescriptor) map[string]string {
	meta, _ := proto.GetExtension(d.Options(), confluent.E_FieldMeta).(*confluent.Meta)
	return meta.GetParams()
}

func baseOf(kind protoreflect.Kind) logical.Base {
	switch kind {
	case protoreflect.BoolKind, protoreflect.Uint64Kind, protoreflect.Fixed64Kind, protoreflect.MessageKind, protoreflect.GroupKind:
		return logical.Other
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return logical.Float
	case protoreflect.StringKind, protoreflect.EnumKind:
		return logical.String
	case protoreflect.BytesKind:
		return logical.Bytes
	default:
		return logical.Int
	}
}

// structType finds a message in the table. The converter nests a struct's message in its parent, which drops its namespace.
func (f *File) structType(message protoreflect.MessageDescriptor) logical.Type {
	t := f.role.Of(logical.Struct, string(message.FullName()), nil)
	for _, namespace := range []string{"io.debezium.data.", "io.debezium.time."} {
		if f.connect && t.IsPlain() {
			t = f.role.Of(logical.Struct, namespace+string(message.Name()), nil)
		}
	}
	return t
}

// annotate gives a field its logical types, and the kind of its values.
func (f *File) annotate(compiled *field, d protoreflect.FieldDescriptor) {
	params, value := parameters(d), compiled
	// A wrapper's value takes its meaning from the field that holds the wrapper.
	if m := compiled.message; m != nil && m.form == wrapper && d.Message().Fields().Get(0).Cardinality() != protoreflect.Repeated {
		compiled.message = &Plan{file: f, name: m.name, fields: slices.Clone(m.fields), dense: m.dense, form: wrapper}
		value = &compiled.message.fields[0]
	}
	value.logical = f.role.Of(baseOf(value.kind), params["connect.name"], params)
	compiled.shape = shape{kind: value.logical.Kind()}
	switch m := value.message; {
	// The converter drops most logical names, so such a string may be a timestamp.
	case f.connect && value.kind == protoreflect.StringKind && params["connect.name"] == "":
		compiled.shape.kind = 0
	case m != nil && m.form == decimalNumber && params["scale"] != "":
		decimal := f.role.Of(logical.Bytes, logical.AvroDecimal, params)
		compiled.shape.kind = decimal.Kind()
	case m != nil:
		compiled.shape = m.shape()
	}
	compiled.collection = f.role.ArrayOf(&value.logical)
	if compiled.unmarkedMap = f.isUnmarkedMap(d); compiled.unmarkedMap || compiled.isMap {
		compiled.isMap, compiled.shape, compiled.collection = true, shape{}, f.role.Of(logical.Map, "", nil)
	}
}

// isUnmarkedMap recognises a map that is written as a list of entries, as protoc or Connect names them.
// Connect's maps stay lists unless their keys are strings, as in its other formats.
func (f *File) isUnmarkedMap(d protoreflect.FieldDescriptor) bool {
	entry := d.Message()
	if f.role == logical.Key || !d.IsList() || entry == nil || entry.Parent() != d.Parent() || entry.Fields().Len() != 2 {
		return false
	}
	key, value := entry.Fields().Get(0), entry.Fields().Get(1)
	name, isEntry := strings.CutSuffix(string(entry.Name()), "Entry")
	switch {
	case !isEntry, key.Name() != "key", value.Name() != "value", key.Cardinality() == protoreflect.Repeated, value.Cardinality() == protoreflect.Repeated:
		return false
	case f.connect:
		return key.Kind() == protoreflect.StringKind
	default:
		canBeKey := key.Kind() == protoreflect.StringKind || wireType(key.Kind()) != protowire.BytesType && key.Message() == nil &&
			key.Enum() == nil && baseOf(key.Kind()) != logical.Float
		return canBeKey && strings.EqualFold(name, strings.ReplaceAll(string(d.Name()), "_", ""))
	}
}

// shape is what a field holds: values of a kind, or objects of a message's fields.
type shape struct {
	kind   fieldtype.Kind
	object *Plan
}

func (p *Plan) shape() shape {
	switch {
	case p.form == ordinary && p.logical.IsPlain():
		return shape{object: p}
	case p.form == decimalNumber:
		return shape{kind: fieldtype.Fractional}
	case p.form == duration, p.form == clockTime:
		return shape{kind: fieldtype.Text}
	default:
		return shape{kind: p.logical.Kind()}
	}
}

// Holds implements logical.Shape.
func (s shape) Holds() (fieldtype.Kind, iter.Seq2[string, shape]) {
	if s.object == nil {
		return s.kind, nil
	}
	return 0, func(yield func(string, shape) bool) {
		for i := range s.object.fields {
			if f := &s.object.fields[i]; !yield(f.name, f.shape) {
				return
			}
		}
	}
}

// Types describes the JSON of the plan's messages. Few of a file's messages are ever a whole record, so it waits to be asked.
func (p *Plan) Types() *fieldtype.Schema {
	p.described.Do(func() {
		p.types = &fieldtype.Schema{Kinds: logical.Kinds(p.shape(), p.shape().object != nil), Connect: p.file.connect}
		if p.file.connect {
			p.types.Name = string(p.name)
		}
	})
	return p.types
}
