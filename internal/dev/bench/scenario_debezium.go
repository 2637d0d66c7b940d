package bench

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
)

// The schemas of a table of products, as Debezium's connector for PostgreSQL and Connect's JsonConverter write them.
const (
	changeKeySchema = `{"type":"struct","fields":[{"type":"int32","optional":false,"field":"seq"}],"optional":false,"name":"shop.public.products.Key"}`
	changeRowSchema = `{"type":"struct","fields":[{"type":"int32","optional":false,"field":"seq"},` +
		`{"type":"string","optional":false,"name":"io.debezium.data.Uuid","version":1,"field":"sku"},` +
		`{"type":"string","optional":false,"field":"name"},{"type":"int32","optional":true,"field":"category_id"},` +
		`{"type":"bytes","optional":true,"name":"org.apache.kafka.connect.data.Decimal","version":1,` +
		`"parameters":{"scale":"2","connect.decimal.precision":"10"},"field":"price"},` +
		`{"type":"struct","fields":[{"type":"int32","optional":false,"field":"scale"},{"type":"bytes","optional":false,"field":"value"}],` +
		`"optional":true,"name":"io.debezium.data.VariableScaleDecimal","version":1,"doc":"Variable scaled decimal","field":"weight"},` +
		`{"type":"float","optional":true,"field":"rating"},` +
		`{"type":"int32","optional":true,"name":"io.debezium.time.Date","version":1,"field":"released"},` +
		`{"type":"int64","optional":true,"name":"io.debezium.time.MicroTimestamp","version":1,"field":"updated_at"},` +
		`{"type":"string","optional":true,"name":"io.debezium.time.ZonedTimestamp","version":1,"field":"created_at"},` +
		`{"type":"string","optional":true,"name":"io.debezium.data.Json","version":1,"field":"attrs"},` +
		`{"type":"array","items":{"type":"string","optional":true},"optional":true,"field":"tags"},` +
		`{"type":"string","optional":true,"field":"description"}],"optional":true,"name":"shop.public.products.Value","field":`
	changeSchema = `{"type":"struct","fields":[` + changeRowSchema + `"before"},` + changeRowSchema + `"after"},` +
		`{"type":"struct","fields":[{"type":"string","optional":false,"field":"version"},{"type":"string","optional":false,"field":"connector"},` +
		`{"type":"string","optional":false,"field":"name"},{"type":"int64","optional":false,"field":"ts_ms"},` +
		`{"type":"string","optional":true,"field":"snapshot"},{"type":"string","optional":false,"field":"db"},` +
		`{"type":"string","optional":true,"field":"sequence"},{"type":"string","optional":false,"field":"schema"},` +
		`{"type":"string","optional":false,"field":"table"},{"type":"int64","optional":true,"field":"txId"},` +
		`{"type":"int64","optional":true,"field":"lsn"},{"type":"int64","optional":true,"field":"xmin"}],` +
		`"optional":false,"name":"io.debezium.connector.postgresql.Source","version":1,"field":"source"},` +
		`{"type":"string","optional":false,"field":"op"},{"type":"int64","optional":true,"field":"ts_ms"}],` +
		`"optional":false,"name":"shop.public.products.Envelope","version":2}`
)

// debeziumScenarios set a mirror of a table beside plain messages of the size of its change events.
func debeziumScenarios() []Scenario {
	const messages, plain = 150_000, "json/4KB"
	return []Scenario{
		{name: plain, input: &input{messages: messages, record: auditEvents(len(changeEvent(typicalSeq).Value))}},
		{name: "debezium/4KB", baseline: plain, input: &input{messages: messages, record: changeEvent}, configure: func(c *client.Config) {
			c.Transform, c.Sink = `"filters": [{"type": "debezium"}]`, `"documentId": "key", "tombstones": "delete"`
		}},
	}
}

func changeEvent(seq int) *kgo.Record {
	millis := 1_772_438_400_000 + int64(seq)*37
	unscaled := base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint16(nil, uint16(seq%30_000)))
	row := fmt.Sprintf(`{"seq":%[1]d,"sku":"%08[1]x-1efb-4403-8aeb-765eaf772100","name":"Trail shoe %[1]d","category_id":%[2]d,`+
		`"price":%[3]q,"weight":{"scale":3,"value":%[3]q},"rating":4.5,"released":%[4]d,"updated_at":%[5]d000,`+
		`"created_at":"2026-03-01T10:30:00.000000Z","attrs":"{\"size\": %[2]d, \"color\": \"green\"}","tags":["outdoor","new"],"description":%[6]q}`,
		seq, seq%50, unscaled, 19_000+seq%1000, millis, strings.Repeat("A light shoe for wet ground. ", 4))
	source := fmt.Sprintf(`{"version":"3.7.1.Final","connector":"postgresql","name":"shop","ts_ms":%[1]d,"snapshot":"false","db":"shop",`+
		`"sequence":"[null,\"%[2]d\"]","schema":"public","table":"products","txId":%[3]d,"lsn":%[2]d,"xmin":null}`, millis, 26_000_000+seq*400, seq)
	return kgo.KeySliceRecord(
		fmt.Appendf(nil, `{"schema":%s,"payload":{"seq":%d}}`, changeKeySchema, seq),
		fmt.Appendf(nil, `{"schema":%s,"payload":{"before":null,"after":%s,"source":%s,"op":"u","ts_ms":%d}}`, changeSchema, row, source, millis))
}
