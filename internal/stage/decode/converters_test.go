package decode_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry/registrytest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// sized is Avro's string or bytes.
func sized(text string) string { return long(int64(len(text))) + text }

// part and varint are Protobuf's fields.
func part(number protowire.Number, content ...string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), strings.Join(content, "")))
}

func varint(number protowire.Number, n uint64) string {
	return string(protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), n))
}

func proto3(text string) decode.Schema {
	return decode.Schema{Type: "PROTOBUF", Text: `syntax = "proto3"; ` + text}
}

const avroRow = `{"type":"record","name":"Value","namespace":"db.t","connect.name":"db.t.Value","fields":[
	{"name":"id","type":{"type":"int","connect.type":"int16"}},
	{"name":"price","type":{"type":"bytes","scale":2,"precision":10,"logicalType":"decimal",
		"connect.name":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"2"}}},
	{"name":"weight","type":{"type":"record","name":"VariableScaleDecimal","connect.name":"io.debezium.data.VariableScaleDecimal",
		"fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]}},
	{"name":"day","type":["null",{"type":"int","connect.name":"io.debezium.time.Date"}]},
	{"name":"at","type":{"type":"long","logicalType":"timestamp-millis","connect.name":"org.apache.kafka.connect.data.Timestamp"}},
	{"name":"attrs","type":{"type":"string","connect.name":"io.debezium.data.Json"}},
	{"name":"labels","type":{"type":"array","items":{"type":"record","name":"MapEntry","namespace":"io.confluent.connect.avro",
		"fields":[{"name":"key","type":["null","string"]},{"name":"value","type":["null","string"]}]}}},
	{"name":"tags","type":{"type":"array","items":["null","string"]}}]}`

func avroRowBytes() string {
	return long(7) + sized("\x07\xcf") + long(1) + sized("\x19") + long(1) + long(19802) + long(1728045005000) + sized(`{"a":1}`) +
		long(1) + long(1) + sized("k") + long(0) + long(0) + long(1) + long(1) + sized(strings.Trim(placeholder, `"`)) + long(0)
}

func TestARowLooksTheSameFromEachConverter(t *testing.T) {
	const want = `{"id":7,"price":19.99,"weight":2.5,"day":"2024-03-20","at":"2024-10-04T12:30:05.000Z",` +
		`"attrs":{"a":1},"labels":{"k":null},"tags":` + placeholder + "}"
	const payload = `{"id":7,"price":"B88=","weight":{"scale":1,"value":"GQ=="},"day":19802,"at":1728045005000,` +
		`"attrs":"{\"a\":1}","labels":{"k":null},"tags":[` + placeholder + "]}"
	r := registrytest.New()
	d := newDecoder(t, decode.Config{}, r)
	for converter, value := range map[string][]byte{
		"JSON": []byte(wrap(fmt.Sprintf(`{"type":"struct","name":"db.t.Value","fields":[{"field":"id","type":"int16"},{"field":"price",%s},
			{"field":"weight",%s},{"field":"day",%s},{"field":"at",%s},{"field":"attrs",%s},{"field":"labels",%s},{"field":"tags",%s}]}`,
			decimalOf(10, 2), structOf("io.debezium.data.VariableScaleDecimal", "scale int32", "value bytes"),
			named("int32", "io.debezium.time.Date"), named("int64", "org.apache.kafka.connect.data.Timestamp"),
			named("string", "io.debezium.data.Json"), mapOf(`"type":"string"`, `"type":"string"`), arrayOf(`"type":"string"`)), payload)),
		"Avro": framed(r.Add("a", decode.Schema{Text: avroRow}), avroRowBytes()),
		"JSON Schema": framed(r.Add("j", decode.Schema{Type: "JSON", Text: `{"type":"object","title":"db.t.Value","properties":{
			"id":{"type":"integer","connect.index":0,"connect.type":"int16"},
			"price":{"type":"number","title":"org.apache.kafka.connect.data.Decimal","connect.type":"bytes","connect.parameters":{"scale":"2"}},
			"weight":{"type":"object","title":"io.debezium.data.VariableScaleDecimal","properties":{"value":{"type":"string","connect.type":"bytes"}}},
			"day":{"oneOf":[{"type":"null"},{"type":"integer","title":"io.debezium.time.Date"}]},
			"at":{"type":"integer","title":"org.apache.kafka.connect.data.Timestamp"},
			"attrs":{"type":"string","title":"io.debezium.data.Json"},
			"labels":{"type":"object","connect.type":"map","additionalProperties":{"type":"string"}},
			"tags":{"type":"array","items":{"type":"string"}}}}`}), payload),
		"Protobuf": framed(r.Add("p", proto3(`package db.t;
			import "confluent/type/decimal.proto"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
			message Value {
				int32 id = 1 [(confluent.field_meta) = { params: [ { key: "connect.type", value: "int16" } ] }];
				.confluent.type.Decimal price = 2 [(confluent.field_meta) = { params: [ { value: "10", key: "precision" }, { value: "2", key: "scale" } ] }];
				VariableScaleDecimal weight = 3;
				google.protobuf.Int32Value day = 4 [(confluent.field_meta) = { params: [ { key: "connect.name", value: "io.debezium.time.Date" } ] }];
				google.protobuf.Timestamp at = 5;
				string attrs = 6 [(confluent.field_meta) = { params: [ { key: "connect.name", value: "io.debezium.data.Json" } ] }];
				repeated ConnectDefault1Entry labels = 7;
				repeated string tags = 8;
				message VariableScaleDecimal { int32 scale = 1; bytes value = 2; }
				message ConnectDefault1Entry { string key = 1; optional string value = 2; }
			}`)), "\x00"+varint(1, 7)+part(2, part(1, "\x07\xcf"), varint(3, 2))+part(3, varint(1, 1), part(2, "\x19"))+
			part(4, varint(1, 19802))+part(5, varint(1, 1728045005))+part(6, `{"a":1}`)+part(7, part(1, "k"))+part(8, strings.Trim(placeholder, `"`))),
	} {
		wantKinds := map[string]fieldtype.Kind{"id": fieldtype.Whole, "price": fieldtype.Fractional, "weight": fieldtype.Fractional, "tags": fieldtype.Text}
		if converter == "Protobuf" {
			delete(wantKinds, "tags")
		}
		got, types, err := d.Value(t.Context(), topic, value, nil)
		if err != nil || got != want || !types.Connect || types.Name != "db.t.Value" || !maps.Equal(types.Kinds, wantKinds) {
			t.Errorf("%s: got %s, %+v, %v", converter, got, types, err)
		}
	}
}

func TestASchemaTellsTheDefaultsOfItsRow(t *testing.T) {
	r := registrytest.New()
	d := newDecoder(t, decode.Config{}, r)
	for converter, test := range map[string]struct {
		value []byte
		price string
	}{
		"JSON": {[]byte(wrap(`{"type":"struct","fields":[{"field":"before","type":"struct","fields":[{"field":"id","type":"int32"},
			{"field":"shop","type":"string","default":"main"},{"field":"day","type":"int32","name":"io.debezium.time.Date","default":19802},
			{"field":"price","default":"B88=",`+decimalOf(10, 2)+`}]}]}`, `{"before":null}`)), "19.99"},
		"JSON Schema": {framed(r.Add("j", decode.Schema{Type: "JSON", Text: `{"type":"object","properties":{"before":{"connect.index":0,
			"oneOf":[{"type":"null"},{"type":"object","properties":{"id":{"type":"integer"},"shop":{"type":"string","default":"main"},
			"day":{"oneOf":[{"type":"null"},{"type":"integer","title":"io.debezium.time.Date","default":19802}]},
			"price":{"type":"number","default":19.99}}}]}}}`}), `{"before":null}`), "19.99"},
		"Avro": {framed(r.Add("a", decode.Schema{Text: `{"type":"record","name":"Envelope","connect.name":"t.Envelope","fields":[
			{"name":"before","type":["null",{"type":"record","name":"Value","fields":[{"name":"id","type":"int"},
			{"name":"shop","type":{"type":"string","connect.default":"main"},"default":"main"},
			{"name":"day","type":[{"type":"int","connect.name":"io.debezium.time.Date","connect.default":19802},"null"]},
			{"name":"price","type":{"type":"bytes","logicalType":"decimal","scale":2,"connect.default":"B88="}}]}]}]}`}), long(0)), ""},
	} {
		want := map[string]string{"shop": `"main"`, "day": `"2024-03-20"`, "price": test.price}
		if _, types, err := d.Value(t.Context(), topic, test.value, nil); err != nil || !maps.Equal(types.Defaults, want) {
			t.Errorf("%s: got %+v, %v", converter, types, err)
		}
	}
}

func TestAvroKeysKeepTheFormThatTheirIDsWereMadeFrom(t *testing.T) {
	r := registrytest.New()
	wantKey(t, newDecoder(t, decode.Config{}, r), framed(r.Add("a", decode.Schema{Text: avroRow}), avroRowBytes()),
		`{"id":7,"price":19.99,"weight":{"scale":1,"value":"GQ=="},"day":"2024-03-20","at":"2024-10-04T12:30:05.000Z",`+
			`"attrs":"{\"a\":1}","labels":[{"key":"k","value":null}],"tags":[`+placeholder+"]}")
}

func TestKinds(t *testing.T) {
	const text, whole, fractional = fieldtype.Text, fieldtype.Whole, fieldtype.Fractional
	type kinds = map[string]fieldtype.Kind
	r := registrytest.New()
	d := newDecoder(t, decode.Config{}, r)
	for name, test := range map[string]struct {
		schema decode.Schema
		body   string
		want   kinds
	}{
		"no record": {decode.Schema{Text: `"long"`}, "\x00", kinds{"value": whole}},
		"Avro": {
			decode.Schema{Text: `{"type":"record","name":"R","fields":[{"name":"n","type":["int","long","null"]},{"name":"mixed","type":["long","double"]},
				{"name":"next","type":["null","R"]},{"name":"map","type":{"type":"map","values":"long"}},
				{"name":"list","type":{"type":"array","items":{"type":"record","name":"I","fields":[{"name":"f","type":"float"},{"name":"s","type":"string"}]}}}]}`},
			strings.Repeat("\x00", 7), kinds{"n": whole, "list.f": fractional, "list.s": text},
		},
		"Protobuf": {
			proto3(`import "google/protobuf/wrappers.proto"; import "google/protobuf/timestamp.proto";
				message M { uint32 a = 1; uint64 b = 2; repeated I c = 3; M d = 4; map<string, int32> e = 5; google.protobuf.Timestamp f = 6; }
				message I { google.protobuf.DoubleValue x = 1; string y = 2; }`),
			"\x00", kinds{"a": whole, "c.x": fractional, "c.y": text},
		},
		"JSON Schema": {
			decode.Schema{Type: "JSON", Text: `{"type":"object","properties":{"a":{"type":["integer","null"],"title":"date"},"b":{"$ref":"#/$defs/b"},
				"c":{"type":"string","format":"date"},"d":{"type":["integer","string"]},"e":{"type":"string"},"f":{"$ref":"other.json"}},
				"$defs":{"b":{"type":"object","properties":{"x":{"type":"array","items":{"type":"number"}},"again":{"$ref":"#/$defs/b"}}}}}`},
			"{}", kinds{"a": whole, "b.x": fractional, "e": text},
		},
	} {
		_, types, err := d.Value(t.Context(), topic, framed(r.Add(name, test.schema), test.body), nil)
		if err != nil || types.Connect || !maps.Equal(types.Kinds, test.want) {
			t.Errorf("%s: got %+v, %v", name, types, err)
		}
	}

	// Forty messages that each hold the next twice have 2⁴⁰ paths.
	var doubling strings.Builder
	for i := range 40 {
		fmt.Fprintf(&doubling, "message M%d { int32 n = 1; M%d a = 2; M%[2]d b = 3; }", i, i+1)
	}
	_, types, err := d.Value(t.Context(), topic, framed(r.Add("doubling", proto3(doubling.String()+"message M40 {}")), "\x00"), nil)
	if err != nil || types.Kind("a.n") != whole || len(types.Kinds) > 10_000 {
		t.Errorf("got %v, %v", types.Kind("a.n"), err)
	}
}

func TestProtobufAsRegistriesPrintIt(t *testing.T) {
	const withMap = `message Order { map<string, string> labels = 1; message Line { string sku = 1; int32 count = 2; } message Note { int32 stars = 1; } }`
	entry, line := part(1, part(1, "a"), part(2, "b")), part(1, "tea")+varint(2, 2)
	r := registrytest.New()
	r.Add("party", proto3("message Party { string name = 1; }"))
	d := newDecoder(t, decode.Config{}, r)
	for name, test := range map[string]struct{ text, body, want string }{
		"a marked entry": {
			`message M { repeated MyLabelsEntry my_labels = 1; message MyLabelsEntry { option map_entry = true; string key = 1; string value = 2; } }`,
			"\x00" + entry, `{"my_labels":{"a":"b"}}`,
		},
		"an unmarked entry": {
			`message M { repeated .M.StockEntry stock = 1; message StockEntry { int32 key = 1; int32 value = 2; } }`,
			"\x00" + part(1, varint(1, 5)), `{"stock":{"5":0}}`,
		},
		"a list of the user's own": {
			`message M { repeated LogEntry lines = 1; message LogEntry { string key = 1; string value = 2; } }`,
			"\x00" + entry, `{"lines":[{"key":"a","value":"b"}]}`,
		},
		"options that nothing defines": {
			`option (confluent.file_meta) = { doc: "d" }; message M { option (acme.table).name = "m";
				repeated int32 n = 1 [packed = true, (confluent.field_meta).tags = "PII", (buf.validate.field).int32.gt = 0]; }`,
			"\x00" + part(1, "\x01"), `{"n":[1]}`,
		},
		"rules": {
			`import "confluent/meta.proto"; message M { int32 day = 1 [(confluent.field_meta) = {
				rules: [{ name: "r", expr: "this > 0" }], params: [{ key: "connect.name", value: "io.debezium.time.Date" }] }]; }`,
			"\x00", `{"day":"1970-01-01"}`,
		},
		"a key that repeats in what may be no map": {
			`message M { repeated TagsEntry tags = 1; message TagsEntry { string key = 1; string value = 2; } }`,
			"\x00" + entry + entry, `{"tags":{"a":"b","a":"b"}}`,
		},
		"only declared messages count":    {withMap, "\x04\x00\x00" + line, lineJSON},
		"the second of them":              {withMap, "\x04\x00\x02" + varint(1, 5), `{"stars":5}`},
		"a client that counts entries":    {withMap, "\x04\x00\x02" + line, lineJSON},
		"and one past the declared ones":  {withMap, "\x04\x00\x04" + varint(1, 5), `{"stars":5}`},
		"a declared entry counts":         {`message M { message AEntry { option map_entry = true; } message N { int32 n = 1; } }`, "\x04\x00\x02", `{"n":0}`},
		"a file that passes another's on": {`import public "party.proto";`, "\x00" + part(1, "Ada"), `{"name":"Ada"}`},
	} {
		schema := proto3(test.text)
		schema.References = []decode.Reference{{Name: "party.proto", Subject: "party", Version: 1}}
		t.Run(name, func(t *testing.T) { wantValue(t, d, framed(r.Add(name, schema), test.body), test.want) })
	}
	wantDeadLetter(t, d, framed(r.Add("m", proto3(withMap)), "\x04\x00\x06"), "names a message")
}

// variantKeys is a dictionary of the keys a and bc.
const variantKeys = "\x01\x02\x00\x01\x03abc"

var variants = map[string]string{
	"\x00": "null", "\x04": "true", "\x0c\xfe": "-2", "\x14\x00\x01\x00\x00": "256", "\x09hi": `"hi"`, "\x40\x01\x00\x00\x00x": `"x"`,
	"\x1c\x00\x00\x00\x00\x00\x00\xf8\x3f": "1.5", "\x20\x02\xcf\x07\x00\x00": "19.99", "\x2c\x5a\x4d\x00\x00": `"2024-03-20"`,
	"\x30\x01\x00\x00\x00\x00\x00\x00\x00": `"1970-01-01T00:00:00.000001Z"`,
	// The values of an object may come in another order than its keys.
	"\x02\x02\x00\x01\x01\x00\x07" + "\x08" + "\x03\x01\x00\x02\x0c\x07": `{"a":[7],"bc":false}`,
	"\x02\x01\x05\x00\x01\x00": `{"metadata":"AQIAAQNhYmM=","value":"AgEFAAEA"}`,
}

func TestVariants(t *testing.T) {
	r := registrytest.New()
	d := newDecoder(t, decode.Config{}, r)
	protobuf := r.Add("p", proto3(`import "confluent/type/variant.proto"; message M { confluent.type.Variant v = 1; }`))
	avro := r.Add("a", decode.Schema{Text: `{"type":"record","name":"M","fields":[{"name":"v","type":{"type":"record","name":"Variant",
		"logicalType":"variant","fields":[{"name":"metadata","type":"bytes"},{"name":"value","type":"bytes"}]}}]}`})
	for value, want := range variants {
		wantValue(t, d, framed(protobuf, "\x00"+part(1, part(1, variantKeys), part(2, value))), `{"v":`+want+"}")
		wantValue(t, d, framed(avro, sized(variantKeys)+sized(value)), `{"v":`+want+"}")
	}
}

func FuzzVariant(f *testing.F) {
	for value := range variants {
		f.Add([]byte(variantKeys), []byte(value))
	}
	d := newDecoder(f, decode.Config{}, nil)
	f.Fuzz(func(t *testing.T, keys, value []byte) {
		parts := fmt.Sprintf(`{"metadata":%q,"value":%q}`, base64.StdEncoding.EncodeToString(keys), base64.StdEncoding.EncodeToString(value))
		got, _, err := d.Value(t.Context(), topic, row(structOf("org.apache.kafka.connect.data.Variant"), parts), nil)
		if _, _, invalid := jsonscan.Object(got); err != nil || invalid != nil {
			t.Errorf("got %s, %v", got, err)
		}
	})
}
