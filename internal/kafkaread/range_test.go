package kafkaread

import (
	"math"
	"testing"
)

func TestParseRange(t *testing.T) {
	id := ID{"audit-1", 3}
	for text, want := range map[string]Range{
		"audit-1/3@10-19": {id, 10, 20}, "audit-1/3/10": {id, 10, 11}, "audit-1/3@10-": {id, 10, math.MaxInt64},
	} {
		if got, err := ParseRange(text); err != nil || got != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "orders", "orders/3", "orders/3@19-10", "orders/3@-5", "orders/3@1-99999999999999999999"} {
		if got, err := ParseRange(text); err == nil {
			t.Errorf("%q: got %v, want an error", text, got)
		}
	}
}
