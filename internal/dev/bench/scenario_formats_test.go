package bench

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

func decoderFor(tb testing.TB, scenario Scenario) *decode.Decoder {
	tb.Helper()
	server := httptest.NewServer(newEndpoint(newLedger(0), scenario.routes, false))
	tb.Cleanup(server.Close)
	client, err := registry.New(registry.Config{URL: []conf.Secret{conf.Secret(server.URL)}})
	if err != nil {
		tb.Fatal(err)
	}
	decoder, err := decode.New(decode.Config{}, client)
	if err != nil {
		tb.Fatal(err)
	}
	return decoder
}

func TestFormatRecordsAreAKilobyteAndDecode(t *testing.T) {
	const records = 200
	for _, scenario := range formatScenarios() {
		decoder, size := decoderFor(t, scenario), 0
		for seq := range records {
			value := scenario.input.record(seq).Value
			size += len(value)
			if text, _, err := decoder.Value(t.Context(), "bench", value, nil); err != nil || sequenceNumber([]byte(text)) != seq {
				t.Fatalf("%s, record %d: %s, %v", scenario.name, seq, text, err)
			}
		}
		if mean := size / records; mean < 980 || mean > 1020 {
			t.Errorf("%s: records have %d bytes", scenario.name, mean)
		}
	}
}

func TestChangeEventsAreUnwrappedAndAsLargeAsTheirBaseline(t *testing.T) {
	pair := debeziumScenarios()
	plain, change := pair[0].input.record(typicalSeq).Value, pair[1].input.record(typicalSeq).Value
	text, _, err := decoderFor(t, pair[1]).Value(t.Context(), "bench", change, nil)
	if err != nil || sequenceNumber([]byte(text)) != typicalSeq || !strings.Contains(text, `"price":100.00,"weight":10.000`) {
		t.Errorf("got %s, %v", text, err)
	}
	if len(change) < 3900 || len(change) > 4500 || max(len(plain)-len(change), len(change)-len(plain)) > 40 {
		t.Errorf("a change has %d bytes, and a plain message %d", len(change), len(plain))
	}
}

func BenchmarkDecode(b *testing.B) {
	for _, scenario := range append(formatScenarios(), debeziumScenarios()...) {
		decoder, values := decoderFor(b, scenario), make([][]byte, 1000)
		for seq := range values {
			values[seq] = scenario.input.record(seq).Value
		}
		b.Run(scenario.name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if _, _, err := decoder.Value(b.Context(), "bench", values[i%len(values)], nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
