package offsets

import (
	"math"
	"slices"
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

func TestWithout(t *testing.T) {
	a, b := ID{"a", 0}, ID{"b", 0}
	left := Without([]Range{{a, 0, 10}, {a, 20, 30}, {b, 0, 2}}, []Range{{a, 2, 4}, {a, 8, 22}, {a, 40, 50}})
	if want := []Range{{a, 0, 2}, {a, 4, 8}, {a, 22, 30}, {b, 0, 2}}; !slices.Equal(left, want) {
		t.Errorf("got %v, want %v", left, want)
	}
}
