package sample_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/sample"
)

func TestEventsAreJSONOfTheSizeAsked(t *testing.T) {
	for _, kind := range []func(uint64, int, int) []byte{sample.Event, sample.Failure, sample.Review} {
		for size := 200; size < 11_000; size += 13 {
			seq := size * 911
			event := kind(1, seq, size)
			var got struct{ Seq int }
			if err := json.Unmarshal(event, &got); err != nil || got.Seq != seq || len(event) != size {
				t.Fatalf("event %d of %d bytes has %d (%v): %s", seq, size, len(event), err, event)
			}
		}
	}
}

func TestPrettyEventsHaveAboutTheSizeAsked(t *testing.T) {
	for seq := range 100 {
		if event := sample.Pretty(1, seq, 1000); !json.Valid(event) || len(event) < 900 || len(event) > 1100 {
			t.Fatalf("event %d has %d bytes: %s", seq, len(event), event)
		}
	}
}

func TestTheSeedDecidesTheEvent(t *testing.T) {
	event := sample.Event(1, 5, 1000)
	if !bytes.Equal(event, sample.Event(1, 5, 1000)) || bytes.Equal(event, sample.Event(2, 5, 1000)) {
		t.Error("events must be equal for equal seeds, and only then")
	}
}
