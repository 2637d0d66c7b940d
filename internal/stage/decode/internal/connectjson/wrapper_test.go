package connectjson

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheCacheIsBounded(t *testing.T) {
	for docBytes, count := range map[int]int{0: maxSchemas + 100, 1 << 20: maxSchemaBytes>>20 + 4} {
		var u Unwrapper
		for i := range count {
			name := fmt.Sprint("t", i)
			wrapped, ok := u.Open(fmt.Sprintf(`{"schema":{"type":"int8","optional":true,"name":%q,"doc":"%s"},"payload":1}`, name, strings.Repeat("d", docBytes)))
			if !ok || wrapped.Types.Name != name {
				t.Fatalf("schema %d: got %+v", i, wrapped.Types)
			}
		}
		held := 0
		for _, schema := range u.known {
			held += len(schema.text)
		}
		if len(u.known) > maxSchemas || len(u.known) < count/2 || held > maxSchemaBytes {
			t.Errorf("%d schemas of %d bytes are held", len(u.known), held)
		}
	}
}
