package elastic

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
)

// meaning is what a refusal says about what was refused.
type meaning uint8

const (
	// pressure passes by itself.
	pressure meaning = iota
	// operator passes once someone has fixed the cluster or the config.
	operator
	// vanished is an operator's problem that looking at the index again may solve.
	vanished
	// unrouted is an operator's problem, unless the document's own text made its routing empty.
	unrouted
	// unmappable is about the document's content, and a rescue may get past it.
	unmappable
	// hopeless is about the document, and no rescue helps.
	hopeless
	// doubtful may be about the document or the cluster, and is retried a few times.
	doubtful
	// conflict says that the id exists, or holds a later version.
	conflict
	// tooLarge is about the size of the request.
	tooLarge
)

type refusalRule struct {
	// types lists error types, without "_exception", with spaces between.
	types string
	// reason is anchored where a document's text could otherwise pass for the engine's.
	reason  *regexp.Regexp
	meaning meaning
	remedy  string
}

const (
	streamsOnly  = "creates data streams only"
	waitRemedy   = "the bridge keeps trying; if this lasts, check the cluster's health"
	upsertRemedy = `set sinkConfig.action to "upsert" to create missing documents`
)

// refusalTable decides by error type, since some 400s are outages and some 429s need a person.
// The first match wins, and what matches nothing is decided by its status.
var refusalTable = []refusalRule{
	{"cluster_block", regexp.MustCompile(`SERVICE_UNAVAILABLE`), pressure, waitRemedy},
	{"cluster_block", regexp.MustCompile(`flood|disk`), operator, "free disk space on the engine's nodes"},
	{"cluster_block", nil, operator, "lift the block, for example by setting index.blocks.write to false"},
	{"es_rejected_execution rejected_execution circuit_breaking unavailable_shards no_shard_available_action node_closed " +
		"node_not_connected node_disconnected connect_transport receive_timeout_transport master_not_discovered " +
		"cluster_manager_not_discovered not_master not_cluster_manager process_cluster_event_timeout timeout task_cancelled " +
		"shard_not_found illegal_index_shard_state already_closed retry_on_primary", nil, pressure, waitRemedy},
	{"mapper mapper_parsing", regexp.MustCompile(`^timed out while waiting for a dynamic mapping update`), pressure, waitRemedy},
	{"index_create_block", nil, operator, "free disk space on the engine's nodes, or set cluster.blocks.create_index to false"},
	{"illegal_argument", regexp.MustCompile(`^[Nn]umber of documents in (the index|a shard|the shard) can`), operator, "a shard is full; roll the index over, or split it"},
	{"security", nil, operator, "check the login in sinkConfig, and that it has the privileges create_index, view_index_metadata, write and read on the index"},
	{"index_closed", nil, operator, "open the index"},
	{"index_not_found", nil, vanished, "the bridge creates it again; if this lasts, create it yourself"},
	{"validation illegal_argument", regexp.MustCompile(`^Validation Failed: .*(maximum|total).* shards`), operator,
		"delete old indices, add a node, or raise cluster.max_shards_per_node"},
	{"illegal_argument illegal_state", regexp.MustCompile(`^(pipeline with id \[|Pipeline processor configured for non-existent)`), operator, "create the ingest pipeline"},
	{"illegal_argument", regexp.MustCompile(`^no write index is defined`), operator, "set is_write_index on one of the alias's indices"},
	{"illegal_argument", regexp.MustCompile(`^only write ops with an op_type of create`), vanished,
		`a data stream takes only new documents; use the action "create", or write to a plain index`},
	{"illegal_argument", regexp.MustCompile(`^index request targeting data stream`), operator, "remove sinkConfig.routing, or allow custom routing in the template"},
	{"illegal_argument", regexp.MustCompile(`^failed to execute script\W+(compile error|script_lang not supported|cannot execute|\[script\] Too many)`), operator,
		"correct sinkConfig.script, or allow inline scripts on the cluster"},
	{"illegal_argument", regexp.MustCompile(`^failed to execute script`), hopeless, "make sinkConfig.script handle such a document"},
	{"illegal_argument", regexp.MustCompile(`^cannot create index with name .* ` + streamsOnly), hopeless,
		"a data stream would ignore this index's definition, or later messages of an id; choose a name that the template does not match, or list it in sinkConfig.dataStreams"},
	{"version_conflict_engine", nil, conflict, ""},
	{"document_missing", nil, hopeless, upsertRemedy},
	{"", regexp.MustCompile(`uri \[/_(ilm|plugins/_ism)/`), operator, "this engine takes no such policy; use its own kind in sinkConfig.lifecyclePolicies, or none"},
	{"routing_missing", nil, unrouted, "the index requires routing; set sinkConfig.routing"},
	{"invalid_index_name document_source_missing script", nil, hopeless, ""},
	// With incremental bulk, the engine stamps this error of one item on its innocent neighbours.
	{"action_request_validation", nil, doubtful, ""},
	// The last three are how some releases fail on odd keys.
	{"mapper_parsing document_parsing strict_dynamic_mapping mapper illegal_argument " + failureStoreType +
		" class_cast array_index_out_of_bounds string_index_out_of_bounds", nil, unmappable, ""},
}

// refusal is an error of the engine, and what it means.
type refusal struct {
	*engine.Error
	meaning meaning
	remedy  string
	// quotable is set where the engine's reason is known to hold no value of a document.
	quotable bool
}

// classify looks up the refusal of one item, or of a whole request.
func classify(err *engine.Error, ofItem bool) refusal {
	kind := " " + strings.TrimSuffix(err.Type, "_exception") + " "
	for _, rule := range refusalTable {
		if strings.Contains(" "+rule.types+" ", kind) && (rule.reason == nil || rule.reason.MatchString(err.Reason)) {
			return refusal{err, rule.meaning, rule.remedy, rule.meaning == operator || rule.meaning == vanished}
		}
	}
	r := refusal{Error: err}
	switch status := err.Status; {
	case status == http.StatusRequestEntityTooLarge:
		r.meaning, r.remedy = tooLarge, "raise http.max_content_length, or the limit of the proxy in front of the engine"
	case status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status >= 502 && status <= 504 || status >= 500 && !ofItem:
		r.meaning, r.remedy = pressure, waitRemedy
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		r.meaning, r.remedy = operator, "check the login in sinkConfig, and its permissions"
	case status == http.StatusBadRequest && err.Type != "":
		r.meaning = unmappable
	case ofItem:
		r.meaning = doubtful
	default:
		r.meaning, r.remedy = operator, "check that sinkConfig.node is the address of the engine, with the right scheme and path"
	}
	return r
}

var namedField = regexp.MustCompile(`(?:field|mapper|mapping for|mapping|introduction of) \[(.{1,256}?)\](?:[ :.,]|$)|field="(.{1,256}?)"`)

var quotation = regexp.MustCompile(`Preview of| ['"]`)

// ownWords returns the reason up to the first value that it quotes.
func (r refusal) ownWords() string { return quotation.Split(r.Reason, 2)[0] }

// field returns the field that the reason names first.
func (r refusal) field() string {
	if found := namedField.FindStringSubmatch(r.ownWords()); found != nil && r.meaning == unmappable {
		return found[1] + found[2]
	}
	return ""
}

// cause describes the refusal without any value of a document.
func (r refusal) cause() *pipeline.Cause {
	reason := strings.TrimSpace(fmt.Sprintf("the engine answered %d %s", r.Status, r.Type))
	if r.quotable {
		reason += ": " + r.Reason
	} else if field := r.field(); field != "" {
		reason += " for field " + field
	}
	return &pipeline.Cause{Stage: pipeline.StageIndex, Reason: reason, Remedy: r.remedy, Err: r.Error}
}

// wait returns the result for items that cannot be written because a call about their index failed.
// No such failure is an item's own fault, and none quotes a document.
func wait(action string, err error) flow.Result {
	refused, answered := errors.AsType[*engine.Error](err)
	if !answered {
		return flow.Result{Verdict: pipeline.Pressure, Cause: &pipeline.Cause{Stage: pipeline.StageIndex, Reason: err.Error()}}
	}
	r := classify(refused, false)
	r.quotable = r.Type != ""
	cause := r.cause()
	if cause.Reason = "cannot " + action + ": " + cause.Reason; r.meaning == pressure {
		return flow.Result{Verdict: pipeline.Pressure, Cause: cause}
	}
	if cause.Remedy == "" {
		cause.Remedy = "correct its definition in the config"
	}
	return flow.Result{Verdict: pipeline.Blocked, Cause: cause}
}

// isInvalid reports whether the engine refused a call for what it asked, so that waiting cannot help.
func isInvalid(err error) bool {
	refused, answered := errors.AsType[*engine.Error](err)
	return answered && refused.Status == http.StatusBadRequest && classify(refused, false).meaning >= unmappable
}
