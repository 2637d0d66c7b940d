package decode_test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

// otlpFile returns what the marshalers of the OpenTelemetry Collector (pdata v1.73.0) wrote.
func otlpFile(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile("testdata/otlp-" + name)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

const otlpLines = `{"@timestamp":"2024-10-04T12:00:00.123456789Z","severity_text":"ERROR","message":"card \"4799\" declined in Zürich",` +
	`"trace_id":"4bf92f3577b34da6a3ce929d0e0e4736","span_id":"00f067aa0ba902b7","order.id":9007199254740993,"balance":-5,"amount":20.0,` +
	`"retry":false,"token":"AQID","tags":["a","b"],"note":null,"host.name":"gateway","attributes.message.id":"m1","severity_number":17,` +
	`"trace_flags":1,"observed_timestamp":"2024-10-04T12:00:01.000000000Z","scope.name":"shop.cart","scope.version":"1.4.0","team":"payments",` +
	`"service.name":"checkout","resource.host.name":"node-1"}
{"@timestamp":"2024-10-04T12:00:02.000000000Z","body":{"cart":{"items":0}},"event_name":"cart.emptied","dropped_attributes_count":2,` +
	`"observed_timestamp":"2024-10-04T12:00:02.000000000Z","scope.name":"shop.cart","scope.version":"1.4.0","team":"payments",` +
	`"service.name":"checkout","host.name":"node-1"}
{"message":"42","service.name":"stock"}
`

func TestOTLPGivesAFlatLineForEachLogRecord(t *testing.T) {
	d := newDecoder(t, decode.Config{ValueFormat: decode.OTLP}, nil)
	wantValue(t, d, otlpFile(t, "logs.pb"), otlpLines)
	var saved bytes.Buffer
	if err := json.Indent(&saved, otlpFile(t, "logs.json"), "\r", " "); err != nil {
		t.Fatal(err)
	}
	wantValue(t, d, append([]byte("\n"), saved.Bytes()...), otlpLines)
	wantValue(t, d, []byte{}, "[]")
	// As a plain Protobuf library writes JSON, and with the resource last.
	wantValue(t, d, []byte(`{"resource_logs":[{"scope_logs":[{"log_records":[{"severity_number":"SEVERITY_NUMBER_WARN","span_id":"APBnqgupArc=","later":1,"flags":null}]}],`+
		`"resource":{"attributes":[{"key":"n","value":{"doubleValue":"NaN"}}]}}]}`), `{"span_id":"00f067aa0ba902b7","severity_number":13,"n":"NaN"}`+"\n")
}

func TestOTLPRefusesWhatIsNotLogs(t *testing.T) {
	d, logs := newDecoder(t, decode.Config{ValueFormat: decode.OTLP}, nil), otlpFile(t, "logs.pb")
	wantDeadLetter(t, d, otlpFile(t, "traces.pb"), "a value of another type")
	wantDeadLetter(t, d, []byte(`{"resourceSpans":[{}]}`), "no log records")
	wantDeadLetter(t, d, []byte(`{"resourceLogs":[`), "not JSON")
	wantDeadLetter(t, d, []byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"timeUnixNano":"soon"}]}]}]}`), "timeUnixNano")
	wantDeadLetter(t, d, logs[:len(logs)-1], "ends too soon")

	nest := func(content []byte, numbers ...protowire.Number) []byte {
		for _, number := range slices.Backward(numbers) {
			content = protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
		}
		return content
	}
	var deep []byte
	for range 200 {
		deep = nest(deep, 5, 1)
	}
	wantDeadLetter(t, d, nest(deep, 1, 2, 2, 5), "nested deeper")
	largeResource, manyLogs := nest(bytes.Repeat([]byte("x"), 50_000), 1, 1, 2, 1), nest(bytes.Repeat(nest(nil, 2), 50_000), 2)
	wantDeadLetter(t, d, nest(append(largeResource, manyLogs...), 1), "times its size")
}

func TestOTLPKeepsAStringThatIsNotUTF8ToItsOwnLine(t *testing.T) {
	d := newDecoder(t, decode.Config{ValueFormat: decode.OTLP}, nil)
	text, _, _ := d.Value(t.Context(), topic, bytes.Replace(otlpFile(t, "logs.pb"), []byte("card"), []byte("c\xe4rd"), 1), nil)
	if lines, _, _ := decode.Split(text); len(lines) != 3 || utf8.ValidString(lines[0]) || lines[1] != strings.Split(otlpLines, "\n")[1] {
		t.Errorf("got %q", lines)
	}
}

func FuzzOTLPGivesJSON(f *testing.F) {
	for _, name := range []string{"logs.pb", "logs.json", "traces.pb"} {
		f.Add(otlpFile(f, name))
	}
	d := newDecoder(f, decode.Config{ValueFormat: decode.OTLP}, nil)
	f.Fuzz(func(t *testing.T, value []byte) {
		text, _, _ := d.Value(t.Context(), topic, value, nil)
		for line := range strings.Lines(text) {
			if !json.Valid([]byte(line)) || line[0] != '{' && text != "[]" {
				t.Errorf("a line is %q", line)
			}
		}
	})
}
