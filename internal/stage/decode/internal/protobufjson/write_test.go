package protobufjson_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/logical"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/protobufjson"
)

const schema = `syntax = "proto3";
import "google/protobuf/duration.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
enum E { A = 0; B = 1; }
message M {
	bool a = 1; int32 b = 2; int64 c = 3; uint32 d = 4; uint64 e = 5; sint32 f = 6; sint64 g = 7;
	fixed32 h = 8; fixed64 i = 9; sfixed32 j = 10; sfixed64 k = 11; float l = 12; double m = 13;
	string n = 14; bytes o = 15; E p = 16; M q = 17; optional int32 r = 18;
	repeated sint64 s = 19; repeated float t = 20; repeated E u = 21; repeated string v = 22; repeated M w = 300;
	map<string, M> x = 23; map<sint32, string> y = 24; map<bool, E> z = 25;
	oneof choice { int32 first = 26; M second = 27; string third = 28; }
	google.protobuf.Timestamp at = 29; google.protobuf.Duration took = 30;
	google.protobuf.UInt64Value wrapped = 31; google.protobuf.Struct extra = 32;
}`

// wire makes a message as any writer may: fields in any order, repeated, packed or not, and unknown.
func wire(random *rand.Rand, message protoreflect.MessageDescriptor, depth int) []byte {
	var data []byte
	fields := message.Fields()
	for range random.IntN(2*fields.Len() + 1) {
		f := fields.Get(random.IntN(fields.Len()))
		var value []byte
		kind := protowire.BytesType
		switch {
		case f.Message() != nil && depth == 0:
			continue
		case f.Message() != nil:
			value = wire(random, f.Message(), depth-1)
		case f.Kind() == protoreflect.StringKind || f.Kind() == protoreflect.BytesKind:
			value = []byte([]string{"", "a", "b", "\"é\n"}[random.IntN(4)])
		case f.IsList() && random.IntN(2) == 0:
			for range random.IntN(3) {
				value, _ = appendNumber(value, random, f)
			}
		default:
			value, kind = appendNumber(nil, random, f)
		}
		if data = protowire.AppendTag(data, f.Number(), kind); kind == protowire.BytesType {
			data = protowire.AppendVarint(data, uint64(len(value)))
		}
		if data = append(data, value...); random.IntN(20) == 0 {
			data = protowire.AppendString(protowire.AppendTag(data, 99, protowire.BytesType), "unknown")
		}
	}
	return data
}

func appendNumber(data []byte, random *rand.Rand, f protoreflect.FieldDescriptor) ([]byte, protowire.Type) {
	bits := uint64(int64(random.Uint64()) >> random.IntN(64))
	switch kind := f.Kind(); {
	case kind == protoreflect.FloatKind, kind == protoreflect.Fixed32Kind, kind == protoreflect.Sfixed32Kind:
		return protowire.AppendFixed32(data, uint32(bits)), protowire.Fixed32Type
	case f.Name() == "number_value":
		return protowire.AppendFixed64(data, math.Float64bits(random.NormFloat64())), protowire.Fixed64Type
	case kind == protoreflect.DoubleKind, kind == protoreflect.Fixed64Kind, kind == protoreflect.Sfixed64Kind:
		return protowire.AppendFixed64(data, bits), protowire.Fixed64Type
	case f.Name() == "null_value":
		bits = 0
	case f.Name() == "seconds", f.Name() == "nanos":
		bits = random.Uint64N(1000) * []uint64{1, 1e3, 1e6}[random.IntN(3)]
	}
	return protowire.AppendVarint(data, bits), protowire.VarintType
}

// equal allows what differs on purpose: numbers in or out of quotes, and ".0".
func equal(got, want gjson.Result) bool {
	switch {
	case got.IsArray() && want.IsArray():
		return slices.EqualFunc(got.Array(), want.Array(), equal)
	case got.IsObject() && want.IsObject():
		return len(got.Get("@keys").Array()) == len(want.Map()) && maps.EqualFunc(got.Map(), want.Map(), equal)
	case got.Type == gjson.Number && want.Type == gjson.Number:
		return got.Num == want.Num
	case got.Type == gjson.String && want.Type == gjson.String:
		return got.Str == want.Str
	default:
		return strings.Trim(got.Raw, `"`) == strings.Trim(want.Raw, `"`)
	}
}

func TestAgreesWithTheLibrary(t *testing.T) {
	file, err := protobufjson.Compile(logical.Value, "m.proto", &protocompile.SourceResolver{
		Accessor: protocompile.SourceAccessorFromMap(map[string]string{"m.proto": schema}),
	})
	if err != nil {
		t.Fatal(err)
	}
	descriptor, compared := file.Descriptor.Messages().ByName("M"), 0
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 0))
		data, message := wire(random, descriptor, random.IntN(4)), dynamicpb.NewMessage(descriptor)
		if err := proto.Unmarshal(data, message); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		got, err := file.Plan("M").JSON(data, false)
		if err != nil || !gjson.Valid(got) {
			t.Fatalf("seed %d: %s, %v", seed, got, err)
		}
		want, err := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}.Marshal(message)
		if err != nil {
			continue // The library has no JSON for a Value with nothing set.
		}
		if compared++; !equal(gjson.Parse(got), gjson.ParseBytes(want)) {
			t.Fatalf("seed %d:\ngot  %s\nwant %s", seed, got, want)
		}
	}
	if compared < 500 {
		t.Errorf("only %d messages were compared", compared)
	}
}
