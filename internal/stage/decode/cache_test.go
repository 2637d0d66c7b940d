package decode

import "testing"

func TestJunkIDsAreBoundedAndEvictNoSchema(t *testing.T) {
	var c cache[int, string]
	for key := range 2 * maxKnown {
		_, _ = c.get(t.Context(), key, func() (string, error) { return "schema", nil })
		_, _ = c.get(t.Context(), -1-key, func() (string, error) { return "", ErrUnknownSchema })
		if _, found := c.peek(key); !found {
			t.Fatalf("schema %d is gone", key)
		}
	}
	if len(c.known) != maxKnown || len(c.unknown) != maxUnknown || len(c.asking) != 0 {
		t.Errorf("%d known, %d unknown, %d being asked for", len(c.known), len(c.unknown), len(c.asking))
	}
}
