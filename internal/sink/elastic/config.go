package elastic

import (
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
)

// defaultMaxNewIndices allows a backfill of a year of daily indices.
const defaultMaxNewIndices = 400

const dynamicByEngine = "engine"

// Config is the part of sinkConfig that concerns the engine and what is in it.
type Config struct {
	engine.Connection
	// IndexSettings and IndexMappings are keyed by index name.
	IndexSettings map[string]conf.Object `json:"indexSettings"`
	IndexMappings map[string]conf.Object `json:"indexMappings"`
	// DataStreams and WriteAliases list the names to create as such, in place of plain indices.
	DataStreams  []string `json:"dataStreams"`
	WriteAliases []string `json:"writeAliases"`
	// IndexTemplates and LifecyclePolicies are keyed by name, and hold the body of the engine's API.
	IndexTemplates    map[string]conf.Object `json:"indexTemplates"`
	LifecyclePolicies map[string]conf.Object `json:"lifecyclePolicies"`
	// MaxNewIndices is how many indices one instance creates in a day for names that messages bring.
	MaxNewIndices *int `json:"maxNewIndices"`
	// DynamicMapping says who chooses the types of new fields in the indices that the bridge creates.
	DynamicMapping string `json:"dynamicMapping" enum:"kebridge,engine"`
	Provenance     bool   `json:"provenance"`
}

// Validate returns the mistakes that show without a connection. MasterList finds those in index names.
func (c Config) Validate() error {
	var problems conf.Problems
	problems.Merge("", c.Connection.Validate())
	for _, name := range c.WriteAliases {
		if lists(c.DataStreams, indexname.Canonical(name)) {
			problems.Add("writeAliases", "%q is in dataStreams too; keep it in one of the two", name)
		}
	}
	for _, name := range c.DataStreams {
		template := c.templateFor(indexname.Canonical(name))
		if template != "" && (c.IndexSettings[name] != nil || c.IndexMappings[name] != nil) {
			problems.Add("dataStreams", "%q gets its definition from indexTemplates.%s alone; move its indexSettings and indexMappings there", name, template)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.IndexTemplates)) {
		if !gjson.GetBytes(c.IndexTemplates[name], "index_patterns").Exists() {
			problems.Add("indexTemplates."+name, `has no index_patterns; add some, such as ["orders-*"]`)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.LifecyclePolicies)) {
		if path, _ := policyAPI(c.LifecyclePolicies[name]); path == "" {
			problems.Add("lifecyclePolicies."+name, `must be {"policy": {"phases": ...}} for Elasticsearch, or {"policy": {"states": ...}} for OpenSearch`)
		}
	}
	if c.MaxNewIndices != nil && *c.MaxNewIndices < 0 {
		problems.Add("maxNewIndices", "must not be negative")
	}
	return problems.Err()
}

// templateFor returns the name of a declared template that applies to an index, or "".
func (c Config) templateFor(index string) string {
	for _, name := range slices.Sorted(maps.Keys(c.IndexTemplates)) {
		if applies(gjson.ParseBytes(c.IndexTemplates[name]), index) {
			return name
		}
	}
	return ""
}

func lists(names []string, canonical string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return indexname.Canonical(name) == canonical })
}
