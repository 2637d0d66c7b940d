package e2e

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry/registrytest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

func TestFormatsMixOnOneBridge(t *testing.T) {
	s := newScene(t, 1)
	fixture := func(name string) string {
		return textOfFile(t, filepath.Join("..", "internal", "stage", "decode", "testdata", name))
	}
	framed := func(id int32, name string, messageIndexes ...byte) *kgo.Record {
		body, err := hex.DecodeString(gjson.Get(fixture("records.json"), name).Str)
		if err != nil || len(body) == 0 {
			t.Fatalf("no record %s: %v", name, err)
		}
		return kgo.SliceRecord(registrytest.Frame(id, append(messageIndexes, body...)))
	}
	registry := registrytest.New()
	sale := registry.Add("sales-value", decode.Schema{Text: fixture("sale-v1.avsc")})
	registry.Add("party", decode.Schema{Type: "PROTOBUF", Text: fixture("common/party.proto")})
	order := registry.Add("orders-value", decode.Schema{
		Type: "PROTOBUF", Text: fixture("shop.proto"), References: []decode.Reference{{Name: "common/party.proto", Subject: "party", Version: 1}},
	})
	server := httptest.NewServer(registry)
	t.Cleanup(server.Close)
	wantReason := func(words string) {
		t.Helper()
		if !strings.Contains(fmt.Sprint(s.letters.Documents()), words) {
			t.Errorf("no dead letter says %q: %v", words, s.letters.Documents())
		}
	}

	s.topic.Produce(framed(sale, "sale-v1"))
	s.drain()
	s.wantCounts(0, 1)
	wantReason("sourceConfig.schemaRegistry")

	orders := stacktest.NewTopic(t, s.topic.Broker, 1)
	s.topic.Produce(framed(sale, "sale-v1"), framed(999, "sale-v1"), kgo.StringRecord(`{"plain":true}`))
	orders.Produce(kgo.StringRecord(`{"plain":false}`), framed(order, "order", 0))
	s.source = fmt.Sprintf(`"schemaRegistry":%q`, server.URL)
	registry.FailWith(http.StatusServiceUnavailable)
	stacktest.Run(t, strings.Replace(s.config(), `"topics": [`, fmt.Sprintf(`"topics": [%q,`, orders.Name), 1))
	stacktest.Eventually(t, func() error {
		if asked := len(registry.Requests()); asked < 5 {
			return fmt.Errorf("%d requests to the registry", asked)
		}
		return nil
	})
	if committed, letters := s.topic.Committed(s.group)[0], s.letters.Count(); committed != 1 || letters != 1 {
		t.Fatalf("in the outage, offset %d was committed, with %d dead letters", committed, letters)
	}
	registry.FailWith(0)
	s.topic.WaitCommitted(s.group)
	orders.WaitCommitted(s.group)

	s.wantCounts(4, 2)
	wantReason("999")
	sources := slices.Collect(maps.Values(s.index.Documents()))
	for _, want := range []string{`{"day":"2024-10-04","price":12.34,"note":"gift"}`, `{"order_id":9007199254740993,"status":"PAID"`, `{"plain":true}`, `{"plain":false}`} {
		if !slices.ContainsFunc(sources, func(source gjson.Result) bool { return strings.HasPrefix(source.Raw, want) }) {
			t.Errorf("no document begins %s: %v", want, sources)
		}
	}
}

func TestARowFromEachConverterThroughARealRegistry(t *testing.T) {
	s := newScene(t, 1)
	registry, err := stack.StartRegistry(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = registry.Close() })
	register := func(subject string, schema decode.Schema) int32 {
		body, _ := json.Marshal(schema)
		return int32(stacktest.Call(t, http.MethodPost, registry.URL+"/subjects/"+subject+"/versions", string(body)).Get("id").Int())
	}
	register("stock", decode.Schema{Text: `{"type":"record","name":"Stock","fields":[{"name":"since","type":{"type":"int","connect.name":"io.debezium.time.Date"}}]}`})
	avro := register("avro", decode.Schema{
		Text: `{"type":"record","name":"Value","connect.name":"db.t.Value","fields":[
			{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":10,"scale":2}},
			{"name":"labels","type":{"type":"map","values":"string"}},{"name":"stock","type":"Stock"}]}`,
		References: []decode.Reference{{Name: "Stock", Subject: "stock", Version: 1}},
	})
	protobuf := register("protobuf", decode.Schema{Type: "PROTOBUF", Text: `syntax = "proto3";
		import "confluent/type/decimal.proto"; import "google/type/date.proto";
		message Shop {
			map<string, string> owners = 1;
			message Row { confluent.type.Decimal price = 1; map<string, string> labels = 2; Stock stock = 3; }
			message Stock { google.type.Date since = 1; }
		}`})
	jsonSchema := register("json", decode.Schema{Type: "JSON", Text: `{"type":"object","properties":{"stock":{"type":"object","connect.index":2,
		"properties":{"since":{"type":"integer","title":"io.debezium.time.Date","connect.type":"int32","connect.index":0}}}}}`})
	key := register(s.topic.Name+"-key", decode.Schema{Text: `{"type":"record","name":"Key","fields":[{"name":"id","type":"int"}]}`})

	const payload = `{"price":19.99,"labels":{"a":"b"},"stock":{"since":19802}}`
	for i, value := range [][]byte{
		registrytest.Frame(avro, []byte("\x04\x07\xcf"+"\x02\x02a\x02b\x00"+"\xb4\xb5\x02")),
		registrytest.Frame(protobuf, []byte("\x04\x00\x00"+"\x0a\x06\x0a\x02\x07\xcf\x18\x02"+"\x12\x06\x0a\x01a\x12\x01b"+"\x1a\x09\x0a\x07\x08\xe8\x0f\x10\x03\x18\x14")),
		registrytest.Frame(jsonSchema, []byte(payload)),
		[]byte(`{"schema":{"type":"struct","fields":[{"field":"stock","type":"struct","fields":[
			{"field":"since","type":"int32","name":"io.debezium.time.Date"}]}]},"payload":` + payload + "}"),
		registrytest.Frame(999, nil),
	} {
		s.topic.Produce(kgo.KeySliceRecord(registrytest.Frame(key, []byte{byte(2 * i)}), value))
	}
	wrappedKey := `{"schema":{"type":"struct","fields":[{"field":"id","type":"int32"}]},"payload":{"id":9}}`
	s.topic.Produce(kgo.KeyStringRecord(wrappedKey, "{}"), kgo.KeyStringRecord(wrappedKey, `{"schema":null,"payload":null}`))
	s.source, s.sink = fmt.Sprintf(`"schemaRegistry":%q`, registry.URL), `"documentId":"{{ $key.id }}","tombstones":"delete"`
	s.drain()

	s.wantCounts(4, 1)
	documents := s.index.Documents()
	for _, id := range []string{"0", "1", "2", "3"} {
		if want := `{"price":19.99,"labels":{"a":"b"},"stock":{"since":"2024-03-20"}`; !strings.HasPrefix(documents[id].Raw, want) {
			t.Errorf("document %s is %s", id, documents[id].Raw)
		}
	}
}
