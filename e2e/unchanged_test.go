package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

const unavailable = `"__debezium_unavailable_value"`

// change returns a key and a change event for produceKeyed.
func change(key, op, members string) string {
	return fmt.Sprintf(`%s {"op":%q,"source":{"connector":"postgresql"},"after":{%s}}`, key, op, members)
}

func TestEnginesKeepAColumnThatAChangeLeftOut(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		s.transform, s.sink = `"filters":[{"type":"debezium"}]`, `"documentId":"key"`
		text := `{"words":"` + strings.Repeat("long ", 1000) + `","exact":0.123456789012345678901}`
		s.index.Call(http.MethodPut, "", `{"mappings":{"properties":{"n":{"type":"long"},"text":{"enabled":false}}}}`)
		s.produceKeyed(change("stored", "c", `"attrs":{"a":1},"text":`+text), change("rescued", "c", `"n":"none","text":`+text),
			change("together", "c", `"text":`+text), change("together", "u", `"n":1,"text":`+unavailable), change("together", "u", `"n":2,"text":`+unavailable))
		s.drain()
		s.produceKeyed(change("stored", "u", `"attrs":{"b":2},"text":`+unavailable), change("rescued", "u", `"n":3,"text":`+unavailable),
			change("never", "u", `"n":4,"text":`+unavailable))
		s.drain()
		want := []string{`stored {"attrs":{"b":2},"text":` + text + `}`, `rescued {"n":3,"text":` + text + `}`, `together {"n":2,"text":` + text + `}`, `never {"n":4}`}
		s.wantSources(want...)
		s.wantInexact("text unknown 1")
		s.tally(0, "indexed=4 superseded=4", "verify")

		// The value is in the first record alone, so a repair must go back to that.
		s.index.Call(http.MethodPut, "/_doc/together", `{"n":2}`)
		s.index.Call(http.MethodDelete, "/_doc/stored", "")
		s.tally(1, "indexed=3 superseded=2 missing=3", "verify")
		wantSuccess(t, s.config(), "verify", "--repair", "--since", "1h")
		s.wantSources(want...)
	})
}
