package decode_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry/registrytest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func savedOnWindows(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

func TestLocalAvro(t *testing.T) {
	cfg := decode.Config{
		ValueSchemaFile: writeFile(t, "Sale.AVSC", savedOnWindows(testdata(t, "sale-v1.avsc"))),
		KeyFormat:       decode.Avro, KeySchemaFile: writeFile(t, "key.json", `"string"`),
	}
	d := newDecoder(t, cfg, nil)
	wantValue(t, d, record(t, "sale-v1"), saleJSON)
	wantValue(t, d, registrytest.Frame(99, record(t, "sale-v1")), saleJSON)
	wantValue(t, d, record(t, "sale-v1"), saleJSON, valueHeader(guidFramed(99, nil)))
	wantDeadLetter(t, d, record(t, "sale-v2"), "sourceConfig.valueSchemaFile: not Avro of this schema")
	wantKey(t, d, []byte("\x02k"), "k")

	both := newDecoder(t, cfg, newRegistry(t))
	wantValue(t, both, record(t, "sale-v1"), saleJSON)
	wantValue(t, both, registrytest.Frame(shop, record(t, "order", 0)), orderJSON)
}

func TestBareAvroThatBeginsLikeAPrefix(t *testing.T) {
	schema := `{"type":"record","name":"R","fields":[{"name":"f","type":{"type":"fixed","name":"F","size":6}}]}`
	d := newDecoder(t, decode.Config{ValueSchemaFile: writeFile(t, "r.avsc", schema)}, newRegistry(t))
	wantValue(t, d, framed(saleV1, "\x00"), `{"f":"AAAAAAEA"}`)
}

func TestLocalProtobuf(t *testing.T) {
	d := newDecoder(t, decode.Config{
		ValueSchemaFile: writeFile(t, "shop.proto", savedOnWindows(testdata(t, "shop.proto"))), ValueMessage: "Order",
		KeySchemaFile: "testdata/shop.proto", KeyMessage: "shop.Order.Line",
		ProtoPaths: []string{"testdata"},
	}, nil)
	wantValue(t, d, record(t, "order"), orderJSON)
	wantValue(t, d, registrytest.Frame(99, record(t, "order", 2, 6)), orderJSON)
	wantKey(t, d, record(t, "line"), lineJSON)

	single := newDecoder(t, decode.Config{ValueSchemaFile: "testdata/common/party.proto"}, nil)
	wantValue(t, single, []byte{}, `{"display_name":""}`)
	wantDeadLetter(t, single, []byte(`{"n":1}`), "valueSchemaFile")
}

func TestLocalProtobufLosesNoFieldInSilence(t *testing.T) {
	older := func(rest string) *decode.Decoder {
		return newDecoder(t, decode.Config{ValueSchemaFile: writeFile(t, "line.proto", `syntax = "proto3"; message Line { string sku = 1; `+rest+"}")}, nil)
	}
	wantDeadLetter(t, older(""), record(t, "line"), "Line lacks the field number 2, or gives it another type; update the file")
	wantDeadLetter(t, older("string count = 2;"), record(t, "line"), "number 2")
	wantValue(t, older("reserved 2 to max;"), record(t, "line"), `{"sku":"tea"}`)
}

func TestConfigMistakes(t *testing.T) {
	for _, test := range []struct {
		cfg           decode.Config
		path, message string
	}{
		{decode.Config{ValueFormat: decode.Avro}, "valueFormat", "set schemaRegistry, or valueSchemaFile"},
		{decode.Config{KeyFormat: decode.Protobuf}, "keyFormat", "keySchemaFile"},
		{decode.Config{ValueFormat: decode.Text, ValueSchemaFile: "a.avsc"}, "valueSchemaFile", "only when"},
		{decode.Config{ValueSchemaFile: "testdata/sale-v1.avsc", ProtoPaths: []string{"testdata"}}, "protoPaths", "local .proto file"},
		{decode.Config{ValueMessage: "Order"}, "valueMessage", "valueSchemaFile"},
		{decode.Config{ValueSchemaFile: "testdata/gone.avsc"}, "valueSchemaFile", "no such file"},
		{decode.Config{ValueSchemaFile: "testdata/customer.avsc"}, "valueSchemaFile", `unknown type "common.`},
		{decode.Config{ValueFormat: decode.Avro, ValueSchemaFile: "testdata/shop.proto"}, "valueSchemaFile", "is JSON"},
		{decode.Config{ValueSchemaFile: writeFile(t, "bad.proto", "message {")}, "valueSchemaFile", "bad.proto:1:9"},
		{decode.Config{ValueSchemaFile: writeFile(t, "moved.proto", testdata(t, "shop.proto"))}, "valueSchemaFile", "protoPaths"},
		{decode.Config{ValueSchemaFile: "testdata/shop.proto"}, "valueMessage", "Order, Known"},
		{decode.Config{KeySchemaFile: "testdata/shop.proto", KeyMessage: "order"}, "keyMessage", `did you mean "Order"?`},
	} {
		err := test.cfg.Validate(false)
		problems, _ := errors.AsType[conf.Problems](err)
		if len(problems) != 1 || problems[0].Path != test.path || !strings.Contains(problems[0].Message, test.message) {
			t.Errorf("%+v: got %v, want %s: %s", test.cfg, err, test.path, test.message)
		}
	}
}
