package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
)

func TestEnginesFindAndCountMovedFields(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		// The index and its first rescue are as an earlier release left them, and the mapping takes no field unasked.
		s.index.Call(http.MethodPut, "", `{"mappings":{"dynamic":"strict","properties":{"n":{"type":"long"},"level":{"type":"long"},"code":{"type":"long"},`+
			`"http":{"type":"long"},"pod":{"properties":{"app":{"type":"long"}}},"kebridge":{"properties":{`+ownfield.RescuedMapping+`}}}}}`)
		s.index.Call(http.MethodPost, "/_doc?refresh=true", `{"n":0,"kebridge":{"rescued":{"reason":"old","fields":["level"],"text":["level error"]}}}`)
		s.topic.ProduceValues(
			`{"n":1,"level":50}`,
			`{"n":2,"level":"error","code":"E-1/x"}`,
			`{"n":3,"level":"info","code":"a grave error","http":{"status":500,"path":"/a b"}}`,
			`{"n":4,"level":"ERROR","pod":{"app":"shop"},"pod.app":"till"}`,
		)
		s.drain()
		s.wantCounts(5, 0)
		for query, want := range map[string]string{
			`level:error`: "0 2 4", `level: "error"`: "0 2 4", `level:50`: "1", `code:error`: "3", `level:err*`: "2", `level.keyword:ERROR`: "4",
			`level:(info OR 50)`: "1 3", `n:* -level:error`: "1 3", `NOT level:error AND n:>1`: "3", `level:error code:*`: "2", `level:(-info -error)`: "1",
			`code:"E-1/x"`: "2", `code:E-1\/x`: "2", `http.status:500`: "3", `http.path:500`: "", `http.path:"/a b"`: "3", `pod.app:shop`: "4", `pod.app:till`: "4",
			`level:[40 TO 60] OR level:info`: "1 3", `level:(>40 OR info)`: "1 3", `"level:error"`: "", `code:"grave error"`: "3", `_exists_:level`: "1",
		} {
			got := answerColumn(t, s.config(), "message.n", "search", query)
			if slices.Sort(got); strings.Join(got, " ") != want {
				t.Errorf("%s finds %v, want %s", query, got, want)
			}
		}
		answer(t, s.config(), []string{"search", "level:error AND"}, 2, "AND lacks something")
		answer(t, s.config(), []string{"status"}, 0, "MOVED FIELD", "4  level", "2  code", "1  http", "1  pod.app")

		counts := s.index.Search(`{"size":0,"aggs":{"v":{"terms":{"field":"kebridge.rescued.values","include":"level=.*"}}}}`).Get("aggregations.v.buckets.#.key")
		if counts.Raw != `["level=ERROR","level=error","level=info"]` {
			t.Errorf("the engine counts %s", counts.Raw)
		}
	})
}

func TestAnIndexWithNoRoomForMovedValuesTakesRescues(t *testing.T) {
	s := newScene(t, 1)
	s.index.Call(http.MethodPut, "", `{"settings":{"mapping.total_fields.limit":15},"mappings":{"properties":{"level":{"type":"long"}}}}`)
	s.topic.ProduceValues(`{"level":"error"}`)
	if logs := s.drain(); !strings.Contains(logs, "rescued values cannot be counted") {
		t.Errorf("no warning:\n%s", logs)
	}
	s.wantCounts(1, 0)
	wantColumn(t, answerColumn(t, s.config(), "outcome", "search", "level:error"), "rescued")
}
