package decode_test

import (
	"encoding/hex"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry/registrytest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// The ids that newRegistry gives out.
const (
	saleV1 int32 = iota + 1
	saleV2
	address
	customer
	types
	party
	shop
	legacy
	jsonSchema
)

const (
	topic = "shop"

	saleJSON  = `{"day":"2024-10-04","price":12.34,"note":"gift"}`
	lineJSON  = `{"sku":"tea","count":2}`
	orderJSON = `{"order_id":9007199254740993,"status":"PAID","gift":false,"total":20.0,` +
		`"lines":[{"sku":"tea","count":2},{"sku":"","count":0}],"stock":{"a":0,"b":-1},` +
		`"buyer":{"display_name":"Ada"},"note":"","token":"AP8=","codes":[1,18446744073709551615]}`
)

func testdata(tb testing.TB, name string) string {
	tb.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

// record returns what testdata/generate.py encoded under a name, after the given bytes.
func record(tb testing.TB, name string, before ...byte) []byte {
	tb.Helper()
	data, err := hex.DecodeString(gjson.Get(testdata(tb, "records.json"), name).Str)
	if err != nil || len(data) == 0 {
		tb.Fatalf("no record %q: %v", name, err)
	}
	return append(before, data...)
}

func newRegistry(tb testing.TB) *registrytest.Registry {
	tb.Helper()
	r := registrytest.New()
	r.Add("sales-value", decode.Schema{Text: testdata(tb, "sale-v1.avsc")})
	r.Add("sales-value", decode.Schema{Text: testdata(tb, "sale-v2.avsc")})
	r.Add("address", decode.Schema{Text: testdata(tb, "address.avsc")})
	r.Add("customers-value", decode.Schema{
		Text:       testdata(tb, "customer.avsc"),
		References: []decode.Reference{{Name: "common.Address", Subject: "address", Version: 1}},
	})
	r.Add("types-value", decode.Schema{Type: "AVRO", Text: testdata(tb, "types.avsc")})
	r.Add("common/party.proto", decode.Schema{Type: "PROTOBUF", Text: testdata(tb, "common/party.proto")})
	r.Add("orders-value", decode.Schema{
		Type: "PROTOBUF", Text: testdata(tb, "shop.proto"),
		References: []decode.Reference{{Name: "common/party.proto", Subject: "common/party.proto", Version: 1}},
	})
	r.Add("tickets-value", decode.Schema{Type: "PROTOBUF", Text: testdata(tb, "legacy.proto")})
	r.Add("notes-value", decode.Schema{Type: "JSON", Text: `{"type":"object"}`})
	return r
}

// newDecoder reaches r, unless that is nil, through the real client.
func newDecoder(tb testing.TB, cfg decode.Config, r *registrytest.Registry) *decode.Decoder {
	tb.Helper()
	var schemas decode.Schemas
	if r != nil {
		server := httptest.NewServer(r)
		tb.Cleanup(server.Close)
		client, err := registry.New(registry.Config{URL: []conf.Secret{conf.Secret(server.URL)}})
		if err != nil {
			tb.Fatal(err)
		}
		schemas = client
	}
	d, err := decode.New(cfg, schemas)
	if err != nil {
		tb.Fatal(err)
	}
	return d
}

func framed(id int32, body string) []byte { return registrytest.Frame(id, []byte(body)) }

func guidFramed(id int32, body []byte) []byte {
	guid := registrytest.GUID(id)
	return append(append([]byte{1}, guid[:]...), body...)
}

func valueHeader(value []byte) transform.Header {
	return transform.Header{Key: "__value_schema_id", Value: value}
}

func wantValue(t *testing.T, d *decode.Decoder, value []byte, want string, headers ...transform.Header) {
	t.Helper()
	if got, _, err := d.Value(t.Context(), topic, value, headers); err != nil || got != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}

func wantDeadLetter(t *testing.T, d *decode.Decoder, value []byte, reason string, headers ...transform.Header) {
	t.Helper()
	got, _, err := d.Value(t.Context(), topic, value, headers)
	if err == nil || errors.Is(err, decode.ErrUnavailable) || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %.200s, %v; want a dead letter with %q", got, err, reason)
	}
}
