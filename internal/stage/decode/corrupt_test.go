package decode_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry/registrytest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

func long(n int64) string { return string(binary.AppendVarint(nil, n)) }

// doubling is a small Avro schema whose one value takes no bytes and has 2^levels fields.
func doubling(levels int) string {
	schema := `{"type":"record","name":"L0","fields":[]}`
	for i := range levels {
		schema = fmt.Sprintf(`{"type":"record","name":"L%d","fields":[{"name":"a","type":%s},{"name":"b","type":"L%d"}]}`, i+1, schema, i)
	}
	return schema
}

func nested(levels int) string {
	var message []byte
	for range levels {
		message = protowire.AppendBytes([]byte{0x0a}, message)
	}
	return string(message)
}

func TestCorruptRecords(t *testing.T) {
	const (
		nulls = `{"type":"array","items":"null"}`
		tree  = `syntax = "proto3"; import "google/protobuf/timestamp.proto";
			message T { T t = 1; string s = 2; repeated int32 n = 3; google.protobuf.Timestamp at = 4; }`
	)
	r := registrytest.New()
	d := newDecoder(t, decode.Config{}, r)
	for name, test := range map[string]struct{ schema, body, reason string }{
		"cut short":        {testdata(t, "sale-v1.avsc"), string(record(t, "sale-v1")[:9]), "ends too soon, at the field Sale.note"},
		"left over":        {`"int"`, "\x02\x02", "left over"},
		"huge string":      {`"string"`, long(1 << 60), "ends too soon"},
		"negative length":  {`"string"`, long(-1), "ends too soon"},
		"not UTF-8":        {`"string"`, "\x02\xe9", "UTF-8"},
		"int overflows":    {`"int"`, long(1 << 31), "too large"},
		"endless number":   {`"long"`, strings.Repeat("\xff", 11), "too large"},
		"boolean":          {`"boolean"`, "\x02", "neither"},
		"union branch":     {`["null","int"]`, "\x04", "branch"},
		"enum symbol":      {`{"type":"enum","name":"E","symbols":["A"]}`, "\x01", "symbol"},
		"huge count":       {nulls, long(1<<62) + "\x00", "more items"},
		"least count":      {nulls, long(-1<<63) + "\x00\x00", "more items"},
		"many empty items": {nulls, strings.Repeat(long(1000), 1000) + "\x00", "1 MiB plus"},
		"doubling schema":  {doubling(40), "", "1 MiB plus"},
		"endless record":   {`{"type":"record","name":"R","fields":[{"name":"r","type":["R"]}]}`, strings.Repeat("\x00", 1<<20), "deeper than 100"},
		"huge decimal":     {`{"type":"array","items":{"type":"bytes","logicalType":"decimal","precision":4}}`, "\x02" + long(600) + strings.Repeat("1", 600), "decimal"},
		"huge scale":       {`{"type":"bytes","logicalType":"big-decimal"}`, "\x02\x01" + long(1<<40), "decimal"},
		"broken schema":    {`{"type":"record"}`, "", "cannot be used"},

		"no indexes":      {tree, "", "lacks"},
		"no such message": {tree, "\x02\x02", "lacks"},
		"huge index list": {tree, long(1 << 40), "lacks"},
		"deep message":    {tree, "\x00" + nested(101), "deeper than 100"},
		"deep groups":     {tree, "\x00" + strings.Repeat("\x7b", 1<<20), "wire format"},
		"huge length":     {tree, "\x00\x12\xff\xff\xff\xff\x0f", "ends too soon"},
		"field zero":      {tree, "\x00\x00\x00", "wire format"},
		"bad string":      {tree, "\x00\x12\x01\xe9", "UTF-8, at the field T.s"},
		"cut packed list": {tree, "\x00\x1a\x01\x80", "ends too soon"},
		"another message": {tree, "\x00\x08\x01", "none of its fields"},
		"bad nanoseconds": {tree, "\x00\x22\x06\x10\xff\xff\xff\xff\x07", "out of range"},
		"missing import":  {`syntax = "proto3"; import "gone.proto";`, "\x00", "gone.proto"},
	} {
		t.Run(name, func(t *testing.T) {
			schema := decode.Schema{Text: test.schema}
			if strings.HasPrefix(test.schema, "syntax") {
				schema.Type = "PROTOBUF"
			}
			wantDeadLetter(t, d, framed(r.Add(name, schema), test.body), test.reason)
		})
	}
	wantDeadLetter(t, d, []byte("{}"), "holds no schema id", valueHeader([]byte("7")))
}

func FuzzFraming(f *testing.F) {
	for id, name := range map[int32]string{saleV1: "sale-v1", customer: "customer", types: "types"} {
		f.Add(registrytest.Frame(id, record(f, name)), []byte(nil))
		f.Add(record(f, name), guidFramed(id, nil))
	}
	f.Add(registrytest.Frame(shop, record(f, "order", 0)), []byte(nil))
	f.Add(registrytest.Frame(legacy, record(f, "ticket", 0)), []byte(nil))
	f.Add(record(f, "known"), framed(shop, "\x02\x02"))
	f.Add(framed(jsonSchema, `{}`), []byte(nil))
	d, err := decode.New(decode.Config{}, newMemory(f))
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, data, header []byte) {
		var headers []transform.Header
		if len(header) > 0 {
			headers = []transform.Header{valueHeader(header), {Key: "__key_schema_id", Value: header}}
		}
		text, _, err := d.Value(t.Context(), topic, data, headers)
		if errors.Is(err, decode.ErrUnavailable) {
			t.Fatalf("a record stalls its partition: %v", err)
		}
		if _, _, invalid := jsonscan.Object(text); err == nil && invalid != nil && !strings.HasSuffix(string(data), text) {
			t.Fatalf("wrote %q, which is %v", text, invalid)
		}
		if _, err := d.Key(t.Context(), topic, data, headers); err != nil && headers == nil {
			t.Fatalf("a key is refused under default settings: %v", err)
		}
		d.Hint(data, headers)
	})
}
