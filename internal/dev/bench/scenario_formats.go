package bench

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bufbuild/protocompile"
	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry/registrytest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/sample"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

// Audit events of these sizes in JSON take about 1,000 bytes in each format.
const (
	avroEventSize     = 1950
	protobufEventSize = 1720
)

const avroEventSchema = `{"type": "record", "name": "Event", "fields": [
	{"name": "seq", "type": "long"},
	{"name": "timestamp", "type": {"type": "long", "logicalType": "timestamp-millis"}},
	{"name": "action", "type": "string"},
	{"name": "outcome", "type": {"type": "enum", "name": "Outcome", "symbols": ["success", "denied"]}},
	{"name": "user", "type": {"type": "record", "name": "User", "fields": [
		{"name": "id", "type": "long"}, {"name": "role", "type": "string"}]}},
	{"name": "ip", "type": ["null", "string"]},
	{"name": "traceId", "type": ["null", "string"]},
	{"name": "http", "type": {"type": "record", "name": "Request", "fields": [
		{"name": "method", "type": "string"}, {"name": "path", "type": "string"},
		{"name": "durationMs", "type": "double"}, {"name": "cached", "type": "boolean"}]}},
	{"name": "office", "type": "string"},
	{"name": "tags", "type": {"type": "array", "items": "string"}},
	{"name": "changes", "type": {"type": "array", "items": {"type": "record", "name": "Change", "fields": [
		{"name": "field", "type": "string"}, {"name": "from", "type": "string"},
		{"name": "to", "type": "string"}, {"name": "revision", "type": "int"}]}}},
	{"name": "message", "type": "string"}]}`

const protobufEventSchema = `syntax = "proto3";
import "google/protobuf/timestamp.proto";
message Event {
	enum Outcome { success = 0; denied = 1; }
	message User { int64 id = 1; string role = 2; }
	message Request { string method = 1; string path = 2; double durationMs = 3; bool cached = 4; }
	message Change { string field = 1; string from = 2; string to = 3; int32 revision = 4; }
	int64 seq = 1; google.protobuf.Timestamp timestamp = 2; string action = 3; Outcome outcome = 4;
	User user = 5; string ip = 6; string traceId = 7; Request http = 8; string office = 9;
	repeated string tags = 10; repeated Change changes = 11; string message = 12;
}`

// formatScenarios read audit events that name their schema in a registry.
func formatScenarios() []Scenario {
	return []Scenario{
		registryScenario("avro/1KB", decode.Schema{Text: avroEventSchema}, avroEvents()),
		registryScenario("protobuf/1KB", decode.Schema{Type: "PROTOBUF", Text: protobufEventSchema}, protobufEvents()),
	}
}

// registryScenario serves the schema once a run, so that a shipper which asks again fails.
func registryScenario(name string, schema decode.Schema, encode func(seq int) []byte) Scenario {
	registry := registrytest.New()
	id := registry.Add("bench-value", schema)
	var asked atomic.Bool
	return Scenario{
		name: name, baseline: plainMedium,
		input: &input{messages: 250_000, record: func(seq int) *kgo.Record { return kgo.SliceRecord(registrytest.Frame(id, encode(seq))) }},
		configure: func(config *client.Config) {
			asked.Store(false)
			config.Source = fmt.Sprintf(`"schemaRegistry": %q`, config.Engine)
		},
		routes: map[string]http.Handler{"/schemas/": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if asked.Swap(true) {
				w.WriteHeader(http.StatusTooManyRequests)
				return
			}
			registry.ServeHTTP(w, r)
		})},
	}
}

// plainEvent is an audit event whose field names all suit a schema.
func plainEvent(seq, size int) []byte {
	return bytes.Replace(sample.Event(seed, seq, size), []byte("@timestamp"), []byte("timestamp"), 1)
}

func avroEvents() func(seq int) []byte {
	schema := avro.MustParse(avroEventSchema)
	afterSeq := pooled(1000, func(seq int) []byte {
		var event map[string]any
		mustSucceed(json.Unmarshal(plainEvent(seq, avroEventSize), &event))
		at, err := time.Parse(time.RFC3339, fmt.Sprint(event["timestamp"]))
		mustSucceed(err)
		event["timestamp"] = at
		data, err := schema.Encode(event)
		mustSucceed(err)
		_, length := binary.Varint(data)
		return data[length:]
	})
	return func(seq int) []byte { return append(binary.AppendVarint(nil, int64(seq)), afterSeq(seq)...) }
}

func protobufEvents() func(seq int) []byte {
	descriptor := sync.OnceValue(func() protoreflect.MessageDescriptor {
		compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{
			Accessor: protocompile.SourceAccessorFromMap(map[string]string{"event.proto": protobufEventSchema}),
		})}
		files, err := compiler.Compile(context.Background(), "event.proto")
		mustSucceed(err)
		return files[0].Messages().Get(0)
	})
	afterSeq := pooled(1000, func(seq int) []byte {
		event := dynamicpb.NewMessage(descriptor())
		mustSucceed(protojson.Unmarshal(plainEvent(seq, protobufEventSize), event))
		event.Clear(descriptor().Fields().ByName("seq"))
		data, err := proto.MarshalOptions{Deterministic: true}.Marshal(event)
		mustSucceed(err)
		return data
	})
	const firstMessage, seqTag = 0, 1 << 3
	return func(seq int) []byte {
		return append(binary.AppendUvarint([]byte{firstMessage, seqTag}, uint64(seq)), afterSeq(seq)...)
	}
}

// mustSucceed is for steps that fail only when the schemas above no longer fit the sample events.
func mustSucceed(err error) {
	if err != nil {
		panic(err)
	}
}
