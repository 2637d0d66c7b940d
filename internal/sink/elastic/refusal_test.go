package elastic

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
)

func TestRefusalTable(t *testing.T) {
	for _, c := range []struct {
		status       int
		kind, reason string
		want         engine.Meaning
	}{
		{429, "es_rejected_execution_exception", "rejected execution of source[hunter2]", engine.Pressure},
		{429, "rejected_execution_exception", "", engine.Pressure},
		{429, "circuit_breaking_exception", "", engine.Pressure},
		{503, "unavailable_shards_exception", "request: [hunter2]", engine.Pressure},
		{503, "cluster_block_exception", "blocked by: [SERVICE_UNAVAILABLE/2/no master];", engine.Pressure},
		{429, "cluster_block_exception", "blocked by: [TOO_MANY_REQUESTS/12/disk usage exceeded flood-stage watermark]", engine.Operator},
		{403, "cluster_block_exception", "blocked by: [FORBIDDEN/8/index write (api)];", engine.Operator},
		{403, "security_exception", "action is unauthorized", engine.Operator},
		{400, "index_closed_exception", "closed", engine.Operator},
		{400, "validation_exception", "Validation Failed: 1: this action would add [2] shards, but this cluster currently has [1000]/[1000] maximum normal shards open;", engine.Operator},
		{400, "illegal_argument_exception", "Validation Failed: 1: this action would add [2] total shards, but this cluster currently has [1000]/[1000] maximum shards open;", engine.Operator},
		{400, "illegal_argument_exception", "pipeline with id [p] does not exist", engine.Operator},
		{400, "illegal_argument_exception", "no write index is defined for alias [a]", engine.Operator},
		{500, "mapper_exception", "timed out while waiting for a dynamic mapping update", engine.Pressure},
		{403, "index_create_block_exception", "blocked by: [FORBIDDEN/10/cluster create-index blocked (api)];", engine.Operator},
		{400, "illegal_argument_exception", "Number of documents in the index can't exceed [2147483519]", engine.Operator},
		{404, "index_not_found_exception", "no such index [a]", engine.Vanished},
		{409, "version_conflict_engine_exception", "[hunter2]: version conflict", engine.Conflict},
		{404, "document_missing_exception", "[hunter2]: document missing", engine.Hopeless},
		{400, "document_parsing_exception", "[1:6] failed to parse field [n] of type [long]. Preview of field's value: 'field [hunter2] '", engine.Unmappable},
		{400, "mapper_parsing_exception", `failed to parse: For input string: "field [hunter2] "`, engine.Unmappable},
		{400, "illegal_argument_exception", "mapper [no write index is defined] cannot be changed from type [text] to [long]", engine.Unmappable},
		{400, "never_seen_exception", "hunter2", engine.Unmappable},
		{500, "never_seen_exception", "hunter2", engine.Doubtful},
	} {
		got := classify(&engine.Error{Status: c.status, Type: c.kind, Reason: c.reason}, true)
		if got.Meaning != c.want || strings.Contains(got.cause().Error(), "hunter2") {
			t.Errorf("%s %q means %d, want %d; its cause is %q", c.kind, c.reason, got.Meaning, c.want, got.cause())
		}
	}
}

func TestReadReply(t *testing.T) {
	refused, err := readReply([]byte(`{"items":[{"index":{"status":201}},{"delete":{"status":404}},{"update":{"_id":"a","status":200}},
		{"index":{"status":404}},{"create":{"status":201,"failure_store":"used"}},
		{"index":{"status":400,"error":{"type":"illegal_argument_exception","header":{"processor_type":"date"}}}}]}`), 6)
	if err != nil || len(refused) != 3 {
		t.Fatalf("got %+v, %v", refused, err)
	}
	for i, want := range []engine.Meaning{engine.Doubtful, engine.Unmappable, engine.Hopeless} {
		if refused[i].position != i+3 || refused[i].Meaning != want {
			t.Errorf("refusal %d is %+v", i, refused[i])
		}
	}
}

// FuzzReadReply checks that an item counts as stored only if encoding/json finds a success for it.
func FuzzReadReply(f *testing.F) {
	for _, seed := range []string{
		`{"items":[{"index":{"status":201}},{"index":{"status":429,"error":{"type":"x"}}}]}`, `{"items":[{"index":{"status":201}}]}`,
		`{"items":[{"index":{"status":201}},{"index":{"status":2`, `{"items":[1,[]]}`, `{"items":[{"index":{}},{"index":{"status":"201"}}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		refused, err := readReply(body, 2)
		if err != nil {
			return
		}
		var reply struct {
			Items []map[string]struct{ Status float64 } `json:"items"`
		}
		if json.Unmarshal(body, &reply) != nil || strings.Count(strings.ToLower(string(body)), "items") != 1 || strings.Count(strings.ToLower(string(body)), "status") != 2 {
			return // a shape or a repeated key that the two readers may take differently
		}
		successes := 0
		for _, item := range reply.Items {
			for action, result := range item {
				if result.Status >= 200 && result.Status < 300 || action == "delete" && int(result.Status) == 404 {
					successes++
				}
			}
		}
		if 2-len(refused) > successes {
			t.Errorf("%s: %d stored, but %d succeeded", body, 2-len(refused), successes)
		}
	})
}
