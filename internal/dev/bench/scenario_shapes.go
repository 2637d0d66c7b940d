package bench

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
)

// shapeScenarios read records that hold many messages, and tables. Each has a second with ten times the batch, the row or the file.
func shapeScenarios(small *input) []Scenario {
	batches := func(name, source string, record func(int) *kgo.Record, batch func([][]byte) []byte) []Scenario {
		sized := func(size int, baseline string) Scenario {
			return Scenario{
				name: fmt.Sprintf("shapes/%s-of-%d", name, size), baseline: baseline,
				input:     &input{messages: 500_000, record: record, batch: batch, batchSize: size},
				configure: func(c *client.Config) { c.Source = source },
			}
		}
		few := sized(200, plainSmall)
		return []Scenario{few, sized(2000, few.name)}
	}
	table := func(name, baseline string, rows, size int) Scenario {
		return Scenario{
			name: name, baseline: baseline, input: &input{messages: rows, record: tableRows(size), unloaded: true},
			program: func(ctx context.Context, t *trial) (*exec.Cmd, error) {
				return importingAs(ctx, t, "rows.csv", "seq,time,user,ip,status,path,note\n")
			},
		}
	}
	const otlp = `"valueFormat": "otlp"`
	return slices.Concat(
		batches("array", "", small.record, func(values [][]byte) []byte { return enclosed("[", values, "]") }),
		batches("lines", "", small.record, func(values [][]byte) []byte { return bytes.Join(values, []byte("\n")) }),
		batches("otlp", otlp, otlpRecord, otlpBatch),
		batches("otlp-json", otlp, otlpJSONRecord, otlpJSONBatch),
		[]Scenario{
			table("shapes/csv-200B", "import/200B", 200_000, 200),
			table("shapes/csv-200B-long-file", "shapes/csv-200B", 2_000_000, 200),
			table("shapes/csv-2KB", "shapes/csv-200B", 100_000, 2000),
		},
	)
}

func enclosed(opening string, values [][]byte, closing string) []byte {
	return slices.Concat([]byte(opening), bytes.Join(values, []byte(",")), []byte(closing))
}

func tableRows(size int) func(int) *kgo.Record {
	const row = `%d,2026-10-04T12:00:01Z,ann,192.0.2.7,200,/shop/basket?id=7,"approved, and ""sent"": %s"`
	note := strings.Repeat(sentence, (size-len(row))/len(sentence))
	return func(seq int) *kgo.Record { return kgo.SliceRecord(fmt.Appendf(nil, row, seq, note)) }
}

// The log record of the OTLP scenarios has a time, a severity, a body, two attributes and a span.
const (
	logTime  = 1_791_115_201_250_000_000
	logBody  = "order was approved for delivery"
	logTrace = "4bf92f3577b34da6a3ce929d0e0e4736"
)

func protoField(number protowire.Number, content ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(content...))
}

func otlpAttribute(number protowire.Number, key, text string) []byte {
	return protoField(number, protoField(1, []byte(key)), protoField(2, protoField(1, []byte(text))))
}

func otlpRecord(seq int) *kgo.Record {
	return kgo.SliceRecord(protoField(2,
		binary.LittleEndian.AppendUint64(protowire.AppendTag(nil, 1, protowire.Fixed64Type), logTime),
		protoField(3, []byte("INFO")), protoField(5, protoField(1, []byte(logBody))),
		otlpAttribute(6, "seq", fmt.Sprint(seq)), otlpAttribute(6, "user.name", "ann"),
		protoField(9, []byte(logTrace[:16])), protoField(10, []byte(logTrace[:8])),
	))
}

func otlpBatch(records [][]byte) []byte {
	return protoField(1, protoField(1, otlpAttribute(1, "service.name", "checkout")), protoField(2, records...))
}

func otlpJSONRecord(seq int) *kgo.Record {
	return kgo.SliceRecord(fmt.Appendf(nil, `{"timeUnixNano":"%d","severityText":"INFO","body":{"stringValue":%q},"attributes":[`+
		`{"key":"seq","value":{"stringValue":"%d"}},{"key":"user.name","value":{"stringValue":"ann"}}],"traceId":%q,"spanId":%q}`,
		logTime, logBody, seq, logTrace, logTrace[:16]))
}

func otlpJSONBatch(records [][]byte) []byte {
	const resource = `"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"checkout"}}]}`
	return enclosed(`{"resourceLogs":[{`+resource+`,"scopeLogs":[{"logRecords":[`, records, "]}]}]}")
}
