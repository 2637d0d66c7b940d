package decode_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/known/sourcecontextpb"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry/registrytest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

func TestMixedTopic(t *testing.T) {
	frame := registrytest.Frame
	tests := map[string]struct {
		value   []byte
		headers []transform.Header
		want    string
	}{
		"plain JSON":  {value: []byte(`{"n": 1.0}`), want: `{"n": 1.0}`},
		"JSON Schema": {value: framed(jsonSchema, `{"n":1}`), want: `{"n":1}`},
		"Avro":        {value: frame(saleV1, record(t, "sale-v1")), want: saleJSON},
		"evolved":     {value: frame(saleV2, record(t, "sale-v2")), want: `{"shop":"kiosk","day":"2024-10-05","price":0.500}`},
		"Avro references": {
			value: frame(customer, record(t, "customer")),
			want: `{"name":"Bo","home":{"city":"Lyon","country":"FR"},"born_in":"JP",` +
				`"referrer":{"name":"Ada","home":{"city":"Lyon","country":"FR"},"born_in":null,"referrer":null}}`,
		},
		"Avro types": {
			value: frame(types, record(t, "types")),
			want: `{"nothing":null,"flag":true,"small":-2147483648,"big":9007199254740993,"single":0.1,` +
				`"doubles":[3.0,-0.25,1e+21,1e-07,"NaN","-Infinity"],"text":"a \"b\"\n\\ é 😀","blob":"AP/+","hash":"YWJj",` +
				`"counts":{"none":null,"a\"b":9223372036854775807,"hash":"eHl6"},` +
				`"days":["1969-12-31","0001-01-01","+10000-01-01"],"time_ms":"01:02:03.004","time_us":"23:59:59.999999",` +
				`"at_ms":["2024-10-04T12:30:05.123Z","1970-01-01T00:00:00.000Z","1969-12-31T23:59:59.999Z","+292278994-08-17T07:12:55.807Z"],` +
				`"at_us":"2024-10-04T12:30:05.123456Z","at_ns":"2024-10-04T12:30:05.000000007Z","local":"2024-10-04T12:30:05.120",` +
				`"amounts":[0.0000,-0.0005,0.1234,-1.2800,-123456789012345678901234.5678],"rate":-7.50,"any_scale":123400,` +
				`"id":"00010203-0405-0607-0809-0a0b0c0d0e0f","span":"P1M2DT3.004S","changed":"2024-10-04T12:30:05.123456","custom":43}`,
		},
		"Protobuf":           {value: frame(shop, record(t, "order", 0)), want: orderJSON},
		"index written out":  {value: frame(shop, record(t, "order", 2, 0)), want: orderJSON},
		"nested message":     {value: frame(shop, record(t, "line", 4, 0, 0)), want: lineJSON},
		"empty message":      {value: framed(party, "\x00"), want: `{"display_name":""}`},
		"proto2":             {value: frame(legacy, record(t, "ticket", 0)), want: `{"id":-7,"step":[{"name":"open"},{}],"[legacy.queue]":"billing"}`},
		"field from a newer": {value: frame(party, record(t, "line", 0)), want: `{"display_name":"tea"}`},
		"unknown enum value": {
			value: frame(shop, record(t, "new-status", 0)),
			want:  `{"order_id":0,"status":"7","gift":false,"total":0.0,"lines":[],"stock":{},"codes":[]}`,
		},
		"well-known types": {
			value: frame(shop, record(t, "known", 2, 2)),
			want: `{"at":["2024-10-04T12:30:05Z","2024-10-04T12:30:05.120Z","2024-10-04T12:30:05.000000007Z"],"took":"-1.500s",` +
				`"big":-9223372036854775808,"blank":"","extra":{"inner":{},"list":[null,true,"x"],"n":1.5},` +
				`"details":[{"@type":"type.googleapis.com/shop.Order.Line","sku":"tea","count":2},` +
				`{"@type":"type.googleapis.com/google.protobuf.Duration","value":"-1.500s"},{"@type":"example.org/other.Thing","value":"CAE="}],` +
				`"mask":["order_id","buyer.display_name"],"nothing":{},"day":"2024-10-04","opens":"09:05:00",` +
				`"price":{"currency_code":"EUR","units":3,"nanos":0}}`,
		},
		"GUID in the prefix": {value: guidFramed(saleV1, record(t, "sale-v1")), want: saleJSON},
		"the last header wins": {
			value: record(t, "sale-v1"), want: saleJSON,
			headers: []transform.Header{valueHeader(framed(saleV2, "")), valueHeader(framed(saleV1, "")), {Key: "other"}},
		},
		"GUID and indexes in a header": {
			value: record(t, "line"), want: lineJSON, headers: []transform.Header{valueHeader(guidFramed(shop, []byte{4, 0, 0}))},
		},
		"JSON Schema in a header": {value: []byte(`{}`), want: `{}`, headers: []transform.Header{valueHeader(guidFramed(jsonSchema, nil))}},
	}
	for _, format := range []decode.Format{"", decode.JSON, decode.Avro, decode.Protobuf, decode.JSONSchema} {
		d := newDecoder(t, decode.Config{ValueFormat: format}, newRegistry(t))
		for name, test := range tests {
			t.Run(string(format)+"/"+name, func(t *testing.T) { wantValue(t, d, test.value, test.want, test.headers...) })
		}
	}
}

func TestSchemasAsRegistriesHoldThem(t *testing.T) {
	descriptor, err := proto.Marshal(protodesc.ToFileDescriptorProto(sourcecontextpb.File_google_protobuf_source_context_proto))
	if err != nil {
		t.Fatal(err)
	}
	const wrapsAddress = `{"type":"record","name":"W","fields":[{"name":"a","type":"common.Address"}]}`
	addressRef := decode.Reference{Name: "common.Address", Subject: "address", Version: 1}
	r := newRegistry(t)
	r.Add("wrapper", decode.Schema{Text: wrapsAddress, References: []decode.Reference{addressRef}})
	d := newDecoder(t, decode.Config{}, r)
	for name, test := range map[string]struct {
		schema     decode.Schema
		body, want string
	}{
		"a string":                 {decode.Schema{Text: `"string"`}, "\x04hi", `{"value":"hi"}`},
		"bytes have no length":     {decode.Schema{Text: `"bytes"`}, "hi", `{"value":"aGk="}`},
		"a time on the wrong type": {decode.Schema{Text: `{"type":"int","logicalType":"timestamp-millis"}`}, "\x02", `{"value":1}`},
		"blocks with sizes":        {decode.Schema{Text: `{"type":"array","items":"int"}`}, "\x03\x04\x02\x04\x02\x06\x00", `{"value":[1,2,3]}`},
		"a wrong default and a hyphen": {
			decode.Schema{Text: `{"type":"record","name":"R","namespace":"my-db","fields":[{"name":"a-b","type":"string","default":null}]}`},
			"\x02x", `{"a-b":"x"}`,
		},
		"a decimal with no precision": {
			decode.Schema{Text: `{"type":"array","items":{"type":"bytes","logicalType":"decimal","scale":2}}`}, "\x02\x02a\x00", `{"value":[0.97]}`,
		},
		"a union of references, in a diamond": {
			decode.Schema{Text: `["common.Address","W"]`, References: []decode.Reference{{Name: "W", Subject: "wrapper", Version: 1}, addressRef}},
			"\x02\x02x\x00", `{"a":{"city":"x","country":"DE"}}`,
		},
		"Confluent's imports": {
			decode.Schema{Type: "PROTOBUF", Text: `syntax = "proto3"; import "confluent/meta.proto"; import "confluent/type/decimal.proto";
				message M { confluent.type.Decimal price = 1 [(confluent.field_meta) = {params: [{key: "scale", value: "2"}]}]; }`},
			"\x00\x0a\x06\x0a\x02\x04\xd2\x18\x02", `{"price":12.34}`,
		},
		"an edition": {
			decode.Schema{Type: "PROTOBUF", Text: `edition = "2023"; message M { int32 a = 1; int32 b = 2; }`}, "\x00\x08\x00", `{"a":0}`,
		},
		"a descriptor in base64": {
			decode.Schema{Type: "PROTOBUF", Text: base64.StdEncoding.EncodeToString(descriptor)}, "\x00\x0a\x01x", `{"file_name":"x"}`,
		},
	} {
		t.Run(name, func(t *testing.T) { wantValue(t, d, framed(r.Add(name, test.schema), test.body), test.want) })
	}
}

func TestPlainJSONIsNotCopied(t *testing.T) {
	value := []byte(`{"n":1}`)
	for _, r := range []*registrytest.Registry{nil, newRegistry(t)} {
		d, ctx := newDecoder(t, decode.Config{}, r), t.Context()
		if allocations := testing.AllocsPerRun(10, func() { _, _, _ = d.Value(ctx, topic, value, nil) }); allocations != 0 {
			t.Errorf("%v allocations", allocations)
		}
	}
}

func TestJSONSchemaNeedsNoRegistry(t *testing.T) {
	wantValue(t, newDecoder(t, decode.Config{ValueFormat: decode.JSONSchema}, nil), framed(77, `{"n":1}`), `{"n":1}`)
}

func TestText(t *testing.T) {
	d := newDecoder(t, decode.Config{ValueFormat: decode.Text}, nil)
	for line, want := range map[string]string{
		"plain words":     `{"message":"plain words"}`,
		"\ufeffcafé\r\n":  `{"message":"café"}`,
		" two\nlines\n\n": `{"message":" two\nlines\n"}`,
		`{"a":"\"}`:       `{"message":"{\"a\":\"\\\"}"}`,
		"":                `{"message":""}`,
	} {
		wantValue(t, d, []byte(line), want)
	}
	wantDeadLetter(t, d, []byte("caf\xe9"), "not valid UTF-8")
}

func TestHint(t *testing.T) {
	d := newDecoder(t, decode.Config{}, nil)
	for value, want := range map[string]string{
		string(registrytest.Frame(7, record(t, "sale-v1"))): "(schema 7): set sourceConfig.schemaRegistry",
		string(record(t, "order")):                          "valueSchemaFile",
		"plain words\n":                                     `sourceConfig.valueFormat to "text"`,
		"[INFO] \x1b[32mstarted":                            `"text"`,
		"{\"n\":\"caf\xe9\"}":                               "sourceConfig.charset",
		"\x1f\x8b\x08\x00":                                  "sourceConfig.valueCompression",
		"Obj\x01\x04":                                       "Avro file",
		"\ufeff {\"cut\":":                                  "",
		`[{"cut":`:                                          "",
		"":                                                  "",
	} {
		if got := d.Hint([]byte(value), nil); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("Hint(%q) = %q, want %q", value, got, want)
		}
	}
	if got := d.Hint(record(t, "sale-v1"), []transform.Header{valueHeader(guidFramed(1, nil))}); !strings.Contains(got, "schemaRegistry") {
		t.Errorf("with the id in a header: %q", got)
	}
}
