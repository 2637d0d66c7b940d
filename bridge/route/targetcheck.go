package route

import (
	"maps"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/indexname"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform/filter"
)

// ValidateTargets returns, with their full paths, the mistakes that lie between the parts of a config
// without an indexer: deletes that could never find their document, and writes that a data stream
// would never take.
func (c Config) ValidateTargets(extra map[string]ExtraIndex, filters *filter.Chain, dataStreams []string) error {
	check := targetCheck{tombstones: c.deletesOnTombstone(), debezium: filters.Deletes()}
	for _, name := range dataStreams {
		check.dataStreams = append(check.dataStreams, indexname.Canonical(name))
	}
	if check.debezium && c.DocumentID == nil {
		check.Add("sinkConfig.documentId", `is missing, so a delete from the debezium filter could not find its document; set it to "key"`)
	}
	if check.tombstones && filters.Explodes() {
		check.Add("sinkConfig.tombstones", "a tombstone cannot name all the documents that the explode filter made; remove one of the two")
	}
	check.target("sinkConfig", "sinkConfig.defaultIndex", c.DefaultIndex, c.Rules)
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		entry, path := extra[name], "transformConfig."+name
		switch {
		case indexname.Canonical(name) == indexname.Canonical(c.DefaultIndex):
			if entry.If != nil || entry.Rules != (Rules{}) {
				check.Add(path, "is the default index, so it takes only indexSettings and indexMappings here; set the rest in sinkConfig, and leave messages out with a drop filter")
			}
		case entry.If == nil:
		case entry.DocumentID == nil && c.ownIDs() && slices.Contains(check.dataStreams, indexname.Canonical(name)):
			check.Add(path+".documentId", `is missing, and a data stream would keep only the first message of each id that sinkConfig.documentId gives; set it to "position"`)
		default:
			check.target(path, path, name, entry.over(c.Rules))
		}
	}
	return check.Err()
}

type targetCheck struct {
	conf.Problems
	tombstones, debezium bool
	dataStreams          []string
}

// target checks one index, whose rules are at path and whose name is at namePath.
func (c *targetCheck) target(path, namePath, index string, rules Rules) {
	name, err := indexname.Parse(index)
	if err != nil || !rules.ownIDs() {
		return
	}
	deletes := c.tombstones || c.debezium
	if slices.Contains(c.dataStreams, name.String()) && (deletes || rules.Action.Merges() || rules.Version != nil) {
		c.Add(namePath, `is a data stream, which takes no delete, version, %q or %q; use a plain index, or set documentId to "position"`, transform.ActionUpdate, transform.ActionUpsert)
	}
	if template := name.Template(); template != nil && deletes && template.Uses("$timestamp") {
		c.Add(namePath, `is named by the record's date, so a delete on a later day would miss its document; use a fixed name, or set documentId to "position" for a history`)
	}
	for _, setting := range []struct {
		path     string
		template *expression.Template
	}{{namePath, name.Template()}, {path + ".documentId", rules.DocumentID.template}, {path + ".routing", rules.Routing}} {
		if c.tombstones && setting.template != nil && setting.template.NeedsBody() {
			c.Add(setting.path, `reads the message's value, which a tombstone lacks; read the key, as in {{ $key.id }}, or set sinkConfig.tombstones to "skip"`)
		}
	}
}
