package engine

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
)

// Meaning is what a refusal says about what was refused.
type Meaning uint8

// The meanings. Those before Unmappable are no fault of a document.
const (
	// Pressure passes by itself.
	Pressure Meaning = iota
	// Operator passes once someone has fixed the cluster or the config.
	Operator
	// Vanished is an operator's problem that looking at the index again may solve.
	Vanished
	// Unrouted is an operator's problem, unless the document's own text made its routing empty.
	Unrouted
	// Unmappable is about the document's content, and a rescue may get past it.
	Unmappable
	// Hopeless is about the document, and no rescue helps.
	Hopeless
	// Doubtful may be about the document or the cluster, and is retried a few times.
	Doubtful
	// Conflict says that the id exists, or holds a later version.
	Conflict
	// TooLarge is about the size of the request.
	TooLarge
)

type refusalRule struct {
	// types lists error types, without "_exception", with spaces between.
	types string
	// reason is anchored where a document's text could otherwise pass for the engine's.
	reason  *regexp.Regexp
	Meaning Meaning
	Remedy  string
}

// What the table shares with its readers.
const (
	// FailureStoreType stands for a document that a data stream diverted, which it reports as a success.
	FailureStoreType = "failure_store"
	StreamsOnly      = "creates data streams only"
	WaitRemedy       = "the bridge keeps trying; if this lasts, check the cluster's health"
	UpsertRemedy     = `set sinkConfig.action to "upsert" to create missing documents`
)

// refusalTable decides by error type, since some 400s are outages and some 429s need a person.
// The first match wins, and what matches nothing is decided by its status.
var refusalTable = []refusalRule{
	{"cluster_block", regexp.MustCompile(`SERVICE_UNAVAILABLE`), Pressure, WaitRemedy},
	{"cluster_block", regexp.MustCompile(`flood|disk`), Operator, "free disk space on the engine's nodes"},
	{"cluster_block", nil, Operator, "lift the block, for example by setting index.blocks.write to false"},
	{"es_rejected_execution rejected_execution circuit_breaking unavailable_shards no_shard_available_action node_closed " +
		"node_not_connected node_disconnected connect_transport receive_timeout_transport master_not_discovered " +
		"cluster_manager_not_discovered not_master not_cluster_manager process_cluster_event_timeout timeout task_cancelled " +
		"shard_not_found illegal_index_shard_state already_closed retry_on_primary", nil, Pressure, WaitRemedy},
	{"mapper mapper_parsing", regexp.MustCompile(`^timed out while waiting for a dynamic mapping update`), Pressure, WaitRemedy},
	{"index_create_block", nil, Operator, "free disk space on the engine's nodes, or set cluster.blocks.create_index to false"},
	{"illegal_argument", regexp.MustCompile(`^[Nn]umber of documents in (the index|a shard|the shard) can`), Operator, "a shard is full; roll the index over, or split it"},
	{"security", nil, Operator, "check the login in sinkConfig, and that it has the privileges create_index, view_index_metadata, write and read on the index"},
	{"index_closed", nil, Operator, "open the index"},
	{"index_not_found", nil, Vanished, "the bridge creates it again; if this lasts, create it yourself"},
	{"validation illegal_argument", regexp.MustCompile(`^Validation Failed: .*(maximum|total).* shards`), Operator,
		"delete old indices, add a node, or raise cluster.max_shards_per_node"},
	{"illegal_argument illegal_state", regexp.MustCompile(`^(pipeline with id \[|Pipeline processor configured for non-existent)`), Operator, "create the ingest pipeline"},
	{"illegal_argument", regexp.MustCompile(`^no write index is defined`), Operator, "set is_write_index on one of the alias's indices"},
	{"illegal_argument", regexp.MustCompile(`^only write ops with an op_type of create`), Vanished,
		`a data stream takes only new documents; use the action "create", or write to a plain index`},
	{"illegal_argument", regexp.MustCompile(`^index request targeting data stream`), Operator, "remove sinkConfig.routing, or allow custom routing in the template"},
	{"illegal_argument", regexp.MustCompile(`^failed to execute script\W+(compile error|script_lang not supported|cannot execute|\[script\] Too many)`), Operator,
		"correct sinkConfig.script, or allow inline scripts on the cluster"},
	{"illegal_argument", regexp.MustCompile(`^failed to execute script`), Hopeless, "make sinkConfig.script handle such a document"},
	{"illegal_argument", regexp.MustCompile(`^cannot create index with name .* ` + StreamsOnly), Hopeless,
		"a data stream would ignore this index's definition, or later messages of an id; choose a name that the template does not match, or list it in sinkConfig.dataStreams"},
	{"version_conflict_engine", nil, Conflict, ""},
	{"document_missing", nil, Hopeless, UpsertRemedy},
	{"", regexp.MustCompile(`uri \[/_(ilm|plugins/_ism)/`), Operator, "this engine takes no such policy; use its own kind in sinkConfig.lifecyclePolicies, or none"},
	{"routing_missing", nil, Unrouted, "the index requires routing; set sinkConfig.routing"},
	{"invalid_index_name document_source_missing script", nil, Hopeless, ""},
	// With incremental bulk, the engine stamps this error of one item on its innocent neighbours.
	{"action_request_validation", nil, Doubtful, ""},
	// The last three are how some releases fail on odd keys.
	{"mapper_parsing document_parsing strict_dynamic_mapping mapper illegal_argument " + FailureStoreType +
		" class_cast array_index_out_of_bounds string_index_out_of_bounds", nil, Unmappable, ""},
}

// Refusal is an error of the engine, and what it means.
type Refusal struct {
	*Error
	Meaning Meaning
	Remedy  string
	// Quotable is set where the engine's reason is known to hold no value of a document.
	Quotable bool
}

// Classify looks up the refusal of one item, or of a whole request.
func Classify(err *Error, ofItem bool) Refusal {
	kind := " " + strings.TrimSuffix(err.Type, "_exception") + " "
	for _, rule := range refusalTable {
		if strings.Contains(" "+rule.types+" ", kind) && (rule.reason == nil || rule.reason.MatchString(err.Reason)) {
			return Refusal{err, rule.Meaning, rule.Remedy, rule.Meaning == Operator || rule.Meaning == Vanished}
		}
	}
	r := Refusal{Error: err}
	switch status := err.Status; {
	case status == http.StatusRequestEntityTooLarge:
		r.Meaning, r.Remedy = TooLarge, "raise http.max_content_length, or the limit of the proxy in front of the engine"
	case status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status >= 502 && status <= 504 || status >= 500 && !ofItem:
		r.Meaning, r.Remedy = Pressure, WaitRemedy
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		r.Meaning, r.Remedy = Operator, "check the login in sinkConfig, and its permissions"
	case status == http.StatusBadRequest && err.Type != "":
		r.Meaning = Unmappable
	case ofItem:
		r.Meaning = Doubtful
	default:
		r.Meaning, r.Remedy = Operator, "check that sinkConfig.node is the address of the engine, with the right scheme and path"
	}
	return r
}

// Passes reports whether the failure of a call is one that time alone may mend.
func Passes(err error) bool {
	refused, answered := errors.AsType[*Error](err)
	return err != nil && (!answered || Classify(refused, false).Meaning == Pressure)
}
