package protobufjson

import (
	"io"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/confluent"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// parse reads a .proto file as leniently as registries do. They print a map as its entry's message, with
// an option that protoc refuses, and they never look up a custom option, so its import may be missing.
func parse(path string, source io.Reader) (parser.Result, error) {
	failures := reporter.NewHandler(nil)
	file, err := parser.Parse(path, source, failures)
	if err != nil {
		return nil, err
	}
	// Without its option, an entry is still known by its name and fields.
	err = ast.Walk(file, &ast.SimpleVisitor{DoVisitMessageNode: func(message *ast.MessageNode) error {
		message.Decls = slices.DeleteFunc(message.Decls, func(element ast.MessageElement) bool {
			option, ok := element.(*ast.OptionNode)
			return ok && option.Name.Parts[0].Value() == "map_entry"
		})
		return nil
	}})
	if err != nil {
		return nil, err
	}
	result, err := parser.ResultFromAST(file, true, failures)
	if err != nil {
		return nil, err
	}
	return result, protorange.Range(result.FileDescriptorProto().ProtoReflect(), func(visited protopath.Values) error {
		if message, ok := visited.Index(-1).Value.Interface().(protoreflect.Message); ok {
			dropCustomOptions(message)
		}
		return nil
	})
}

// dropCustomOptions changes only messages that hold options. It keeps what it can read of a field's confluent.field_meta.
func dropCustomOptions(options protoreflect.Message) {
	field := options.Descriptor().Fields().ByName("uninterpreted_option")
	if field == nil {
		return
	}
	list, kept := options.Mutable(field).List(), 0
	for i := range list.Len() {
		option, _ := list.Get(i).Message().Interface().(*descriptorpb.UninterpretedOption)
		fieldOptions, onField := options.Interface().(*descriptorpb.FieldOptions)
		var meta confluent.Meta
		switch name := option.GetName()[0]; {
		case !name.GetIsExtension():
			list.Set(kept, list.Get(i))
			kept++
		case onField && strings.HasSuffix(name.GetNamePart(), "confluent.field_meta") &&
			prototext.UnmarshalOptions{DiscardUnknown: true}.Unmarshal([]byte(option.GetAggregateValue()), &meta) == nil:
			proto.SetExtension(fieldOptions, confluent.E_FieldMeta, &meta)
		}
	}
	list.Truncate(kept)
}
