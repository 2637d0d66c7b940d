package decode

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/logical"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/protobufjson"
)

// registeredName stands for the path of a registry's schema, which has none.
const registeredName = "(registered).proto"

// maxNesting is deeper than a .proto file can nest its messages.
const maxNesting = 100

var errIndexes = errors.New("its prefix names a message that the Protobuf schema lacks")

type protobufCodec struct {
	file *protobufjson.File
	// configured is the message that the config picks from a local file. It is nil for a registry's schema.
	configured *protobufjson.Plan
	// described is set for a schema that was registered as a descriptor, and not as text.
	described bool
}

// loadProtobuf returns its errors as conf.Problems of the settings that begin with the part's name.
func (p *part) loadProtobuf(path, message string, protoPaths []string) (localCodec, error) {
	var problems conf.Problems
	file, err := compileLocal(p.role, path, protoPaths)
	if err != nil {
		problems.Merge(p.name+"SchemaFile", err)
		return nil, problems
	}
	plan, err := pickMessage(file, message)
	problems.Merge(p.name+"Message", err)
	return protobufCodec{file: file, configured: plan}, problems.Err()
}

func compileLocal(role logical.Role, path string, protoPaths []string) (*protobufjson.File, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := protobufjson.Compile(role, path, protocompile.CompositeResolver{
		sourceResolver([]source{{path, string(text)}}),
		&protocompile.SourceResolver{ImportPaths: append(slices.Clone(protoPaths), filepath.Dir(path))},
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; add the folder where its path begins to protoPaths", err)
	}
	return file, err
}

// pickMessage takes a name with or without its package.
func pickMessage(file *protobufjson.File, name string) (*protobufjson.Plan, error) {
	messages := file.Descriptor.Messages()
	names := make([]string, messages.Len())
	for i := range names {
		names[i] = string(messages.Get(i).Name())
	}
	switch {
	case name != "":
	case len(names) == 0:
		return nil, errors.New("is missing, and the file defines no message; name one that it imports")
	case len(names) > 1:
		return nil, fmt.Errorf("is missing, and the file has several messages; use one of %s", strings.Join(names, ", "))
	default:
		name = names[0]
	}
	for _, fullName := range []string{string(file.Descriptor.Package()) + "." + name, name} {
		if plan := file.Plan(protoreflect.FullName(strings.TrimPrefix(fullName, "."))); plan != nil {
			return plan, nil
		}
	}
	return nil, fmt.Errorf("the file has no message %q; %s", name, conf.Suggest(name, names))
}

func compileProtobuf(role logical.Role, schema string, used []source) (codec, error) {
	file, err := protobufjson.Compile(role, registeredName, sourceResolver(append(used, source{registeredName, schema})))
	if err != nil {
		return nil, err
	}
	return protobufCodec{file: file, described: descriptorOf(schema) != nil}, nil
}

// sourceResolver takes .proto text, or the base64 descriptor that some clients register in its place.
func sourceResolver(sources []source) protocompile.ResolverFunc {
	return func(path string) (protocompile.SearchResult, error) {
		i := slices.IndexFunc(sources, func(s source) bool { return s.name == path })
		if i < 0 {
			return protocompile.SearchResult{}, fmt.Errorf("the import %q: %w", path, fs.ErrNotExist)
		}
		if descriptor := descriptorOf(sources[i].text); descriptor != nil {
			descriptor.Name = &path
			return protocompile.SearchResult{Proto: descriptor}, nil
		}
		return protocompile.SearchResult{Source: strings.NewReader(sources[i].text)}, nil
	}
}

// descriptorOf returns nil for .proto text.
func descriptorOf(schema string) *descriptorpb.FileDescriptorProto {
	var descriptor descriptorpb.FileDescriptorProto
	if raw, err := base64.StdEncoding.DecodeString(schema); err != nil || proto.Unmarshal(raw, &descriptor) != nil {
		return nil
	}
	return &descriptor
}

// bare reads exactly: a local file may be older than the producer's, and its new fields would be lost in silence.
func (c protobufCodec) bare(data []byte) (reading, error) {
	r, err := readProtobuf(c.configured, data, true)
	if _, ok := errors.AsType[*protobufjson.UnknownFieldError](err); ok {
		err = fmt.Errorf(`%w; update the file, or list the number as "reserved" there to leave the field out`, err)
	}
	return r, err
}

func (c protobufCodec) framed(f frame) (reading, error) {
	indexes := &f.body
	if f.inHeader {
		indexes = &f.afterID
	}
	path, rest, err := messageIndexes(*indexes, make([]int64, 0, 8))
	if err != nil {
		return reading{}, err
	}
	*indexes = rest
	// The indexes count in the producer's file, whose order a local one need not share.
	if c.configured != nil {
		return c.bare(f.body)
	}
	// Confluent's Java client counts the messages that the text declares. Clients that work from a descriptor
	// also count the entry that each map adds. Where that makes a difference, a message that fits only one way decides.
	var other *protobufjson.Plan
	likely := c.find(path, c.described)
	if len(path) > 1 {
		other = c.find(path, !c.described)
	}
	if likely != nil && other != nil && likely != other {
		for _, plan := range []*protobufjson.Plan{likely, other} {
			if r, err := readProtobuf(plan, f.body, true); err == nil {
				return r, nil
			}
		}
	}
	plan := cmp.Or(likely, other)
	if plan == nil {
		return reading{}, errIndexes
	}
	return readProtobuf(plan, f.body, f.exact)
}

// find returns the plan of the message at a path of indexes, or nil.
func (c protobufCodec) find(path []int64, countEntries bool) *protobufjson.Plan {
	var message protoreflect.MessageDescriptor
	messages := c.file.Descriptor.Messages()
	// A file that only passes another on stands for it.
	if messages.Len() == 0 {
		if imports := c.file.Descriptor.Imports(); imports.Len() == 1 && imports.Get(0).IsPublic {
			messages = imports.Get(0).Messages()
		}
	}
	for _, index := range path {
		for i := 0; !countEntries && int64(i) <= index && index < int64(messages.Len()); i++ {
			if messages.Get(i).IsMapEntry() {
				index++
			}
		}
		if index < 0 || index >= int64(messages.Len()) {
			return nil
		}
		if message = messages.Get(int(index)); message.IsMapEntry() {
			return nil
		}
		messages = message.Messages()
	}
	return c.file.Plan(message.FullName())
}

// messageIndexes appends the path to a nested message, which follows its length. No path means the first message.
func messageIndexes(data []byte, path []int64) (_ []int64, rest []byte, err error) {
	count, size := binary.Varint(data)
	if size <= 0 || count < 0 || count > maxNesting {
		return nil, nil, errIndexes
	}
	if count == 0 {
		path = append(path, 0)
	}
	for range count {
		data = data[size:]
		var index int64
		if index, size = binary.Varint(data); size <= 0 {
			return nil, nil, errIndexes
		}
		path = append(path, index)
	}
	return path, data[size:], nil
}

func readProtobuf(plan *protobufjson.Plan, data []byte, exact bool) (reading, error) {
	text, err := plan.JSON(data, exact)
	if err != nil {
		return reading{}, fmt.Errorf("not Protobuf of this schema: %w", err)
	}
	return reading{text, rendered, plan.Types()}, nil
}
