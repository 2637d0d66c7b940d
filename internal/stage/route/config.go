package route

import (
	"cmp"
	"errors"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Config is the part of sinkConfig that says where and how documents are written.
type Config struct {
	DefaultIndex string `json:"defaultIndex"`
	Rules
	Tombstones string                `json:"tombstones" enum:"skip,delete"`
	DeleteIf   *expression.Condition `json:"deleteIf"`
	Trace      traceRule             `json:"trace"`
}

// ExtraIndex is an entry of transformConfig. Its Rules, where set, take the place of sinkConfig's.
type ExtraIndex struct {
	IndexSettings conf.Object           `json:"indexSettings"`
	IndexMappings conf.Object           `json:"indexMappings"`
	If            *expression.Condition `json:"if"`
	Rules
}

// Rules fill in what a document leaves empty.
type Rules struct {
	DocumentID *idRule              `json:"documentId"`
	Action     transform.Action     `json:"action" enum:"index,create,update,upsert"`
	Script     *script              `json:"script"`
	Routing    *expression.Template `json:"routing"`
	Pipeline   *expression.Template `json:"pipeline"`
	Version    *versionRule         `json:"version"`
}

const needsID = `needs an id that later messages share; set documentId to "key" or to a template such as "{{ $.id }}"`

var errMergeSkipsPipeline = errors.New(`the engine runs no ingest pipeline on an update or upsert of a document that exists; use the action "index", or do its work in filters`)

// Validate returns the section's mistakes. An indexer may supply the ids that the rules lack.
func (c Config) Validate(hasIndexer bool) error {
	var problems conf.Problems
	if c.DefaultIndex == "" {
		problems.Add("defaultIndex", `is missing; name the index that messages go to, such as "messages"`)
	} else if _, err := indexname.Parse(c.DefaultIndex); err != nil {
		problems.Merge("defaultIndex", err)
	}
	problems.Merge("", c.validate(hasIndexer))
	if c.deletesOnTombstone() && !hasIndexer && !c.sharedIDs() {
		problems.Add("tombstones", `a tombstone must name its document; set documentId to "key"`)
	}
	if c.DeleteIf != nil && !hasIndexer && !c.sharedIDs() {
		problems.Add("deleteIf", needsID)
	}
	return problems.Err()
}

func (c Config) deletesOnTombstone() bool { return c.Tombstones == "delete" }

// Validate returns the entry's mistakes, given the section whose rules it inherits.
func (e ExtraIndex) Validate(sink Config, hasIndexer bool) error {
	if sink.validate(hasIndexer) != nil {
		return nil //nolint:nilerr // the section reports its own mistake, which every entry would repeat
	}
	return e.over(sink.Rules).validate(hasIndexer)
}

func (r Rules) validate(hasIndexer bool) error {
	var problems conf.Problems
	if flow.Merges(r.Action) && !hasIndexer && !r.ownIDs() {
		problems.Add("action", "%q %s", r.Action, needsID)
	}
	if r.Script != nil && !flow.Merges(r.Action) && !hasIndexer {
		problems.Add("script", `runs on updates only; set action to "update" or "upsert"`)
	}
	if r.Routing != nil && len(r.Routing.Literals()) == 1 {
		problems.Merge("routing", expression.CheckBraces(r.Routing.String()))
	}
	if r.Pipeline != nil && len(r.Pipeline.Literals()) == 1 {
		problems.Merge("pipeline", expression.CheckBraces(r.Pipeline.String()))
	}
	// A write waits for a missing pipeline, so one message could otherwise stop its partition.
	if r.Pipeline != nil && r.Pipeline.ReadsSendersText() {
		problems.Add("pipeline", "cannot be named by a message's own text; give a fixed name or one made from $topic, and branch inside the pipeline")
	}
	if r.Pipeline != nil && r.Pipeline.String() != "" && flow.Merges(r.Action) {
		problems.Merge("pipeline", errMergeSkipsPipeline)
	}
	if r.Version.givesVersions() && !hasIndexer && !r.ownIDs() {
		problems.Add("version", needsID)
	} else if r.Version.givesVersions() && r.Action != "" && r.Action != transform.ActionIndex {
		problems.Add("version", `the engine takes no version with action %q; remove one of the two`, r.Action)
	}
	return problems.Err()
}

// over returns r with its gaps filled from base. What base does to ids of the user's own does not
// carry over to an index without them.
func (r Rules) over(base Rules) Rules {
	var lasting *versionRule
	if base.Version.isNone() {
		lasting = base.Version
	}
	if r.DocumentID != nil && !r.ownIDs() {
		base.Action, base.Script, base.Version = "", nil, lasting
	}
	if r.Action != "" && r.Action != cmp.Or(base.Action, transform.ActionIndex) {
		base.Script, base.Version = nil, lasting
	}
	return Rules{
		DocumentID: cmp.Or(r.DocumentID, base.DocumentID),
		Action:     cmp.Or(r.Action, base.Action),
		Script:     cmp.Or(r.Script, base.Script),
		Routing:    cmp.Or(r.Routing, base.Routing),
		Pipeline:   cmp.Or(r.Pipeline, base.Pipeline),
		Version:    cmp.Or(r.Version, base.Version),
	}
}

func (r Rules) ownIDs() bool {
	return r.DocumentID != nil && (r.DocumentID.readsKey() || r.DocumentID.template != nil)
}

// sharedIDs reports whether a later message can name the document of an earlier one. An index without such ids is a history.
func (r Rules) sharedIDs() bool { return r.ownIDs() && !r.DocumentID.passes }
