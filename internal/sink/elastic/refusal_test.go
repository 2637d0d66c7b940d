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
		want         meaning
	}{
		{429, "es_rejected_execution_exception", "rejected execution of source[hunter2]", pressure},
		{429, "rejected_execution_exception", "", pressure},
		{429, "circuit_breaking_exception", "", pressure},
		{503, "unavailable_shards_exception", "request: [hunter2]", pressure},
		{503, "cluster_block_exception", "blocked by: [SERVICE_UNAVAILABLE/2/no master];", pressure},
		{429, "cluster_block_exception", "blocked by: [TOO_MANY_REQUESTS/12/disk usage exceeded flood-stage watermark]", operator},
		{403, "cluster_block_exception", "blocked by: [FORBIDDEN/8/index write (api)];", operator},
		{403, "security_exception", "action is unauthorized", operator},
		{400, "index_closed_exception", "closed", operator},
		{400, "validation_exception", "Validation Failed: 1: this action would add [2] shards, but this cluster currently has [1000]/[1000] maximum normal shards open;", operator},
		{400, "illegal_argument_exception", "Validation Failed: 1: this action would add [2] total shards, but this cluster currently has [1000]/[1000] maximum shards open;", operator},
		{400, "illegal_argument_exception", "pipeline with id [p] does not exist", operator},
		{400, "illegal_argument_exception", "no write index is defined for alias [a]", operator},
		{500, "mapper_exception", "timed out while waiting for a dynamic mapping update", pressure},
		{403, "index_create_block_exception", "blocked by: [FORBIDDEN/10/cluster create-index blocked (api)];", operator},
		{400, "illegal_argument_exception", "Number of documents in the index can't exceed [2147483519]", operator},
		{404, "index_not_found_exception", "no such index [a]", vanished},
		{409, "version_conflict_engine_exception", "[hunter2]: version conflict", conflict},
		{404, "document_missing_exception", "[hunter2]: document missing", hopeless},
		{400, "document_parsing_exception", "[1:6] failed to parse field [n] of type [long]. Preview of field's value: 'field [hunter2] '", unmappable},
		{400, "mapper_parsing_exception", `failed to parse: For input string: "field [hunter2] "`, unmappable},
		{400, "illegal_argument_exception", "mapper [no write index is defined] cannot be changed from type [text] to [long]", unmappable},
		{400, "never_seen_exception", "hunter2", unmappable},
		{500, "never_seen_exception", "hunter2", doubtful},
	} {
		got := classify(&engine.Error{Status: c.status, Type: c.kind, Reason: c.reason}, true)
		if got.meaning != c.want || strings.Contains(got.cause().Error(), "hunter2") {
			t.Errorf("%s %q means %d, want %d; its cause is %q", c.kind, c.reason, got.meaning, c.want, got.cause())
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
	for i, want := range []meaning{doubtful, unmappable, hopeless} {
		if refused[i].position != i+3 || refused[i].meaning != want {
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
