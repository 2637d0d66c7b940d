package route

import (
	"maps"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// ValidateTargets returns, with their full paths, the mistakes that lie between the parts of a config:
// deletes that could never find their document, writes that a data stream would never take, and
// settings that could have no effect. What an indexer may put right is left to each message.
func (c Config) ValidateTargets(extra map[string]ExtraIndex, filters *filter.Chain, dataStreams []string, hasIndexer bool) error {
	check := targetCheck{filters: filters, tombstones: c.deletesOnTombstone(), hasIndexer: hasIndexer}
	check.deletes = check.tombstones || filters.Deletes() || c.DeleteIf != nil
	for _, name := range dataStreams {
		check.dataStreams = append(check.dataStreams, indexname.Canonical(name))
	}
	if !hasIndexer && filters.Deletes() && c.DocumentID == nil {
		check.Add("sinkConfig.documentId", `is missing, so a delete from the debezium filter could not find its document; set it to "key"`)
	}
	if !hasIndexer && check.tombstones && filters.Explodes() {
		check.Add("sinkConfig.tombstones", "a tombstone cannot name all the documents that the explode filter made; remove one of the two")
	}
	if c.DeleteIf != nil {
		check.reads("sinkConfig.deleteIf", c.DeleteIf.Reads(), false)
	}
	check.target("sinkConfig", "sinkConfig.defaultIndex", c.DefaultIndex, c.Rules, !hasIndexer)
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		check.extra(c, name, extra[name])
	}
	return check.Err()
}

type targetCheck struct {
	conf.Problems
	filters                         *filter.Chain
	tombstones, deletes, hasIndexer bool
	dataStreams                     []string
}

func (c *targetCheck) extra(sink Config, name string, entry ExtraIndex) {
	path, hasRules := "transformConfig."+name, entry.Rules != Rules{}
	switch {
	case indexname.Canonical(name) == indexname.Canonical(sink.DefaultIndex):
		if entry.If != nil || hasRules && !c.hasIndexer {
			c.Add(path, "is the default index, so it takes only indexSettings and indexMappings here; set the rest in sinkConfig, and leave messages out with a drop filter")
		}
	case entry.If == nil && c.hasIndexer:
		c.target(path, path, name, entry.Rules, false)
	case entry.If == nil && hasRules:
		c.Add(path+".if", `is missing, so no message would reach this index and its rules; give a condition, or "true" for a copy of all`)
	case entry.If == nil:
	case entry.DocumentID == nil && sink.sharedIDs() && slices.Contains(c.dataStreams, indexname.Canonical(name)):
		c.Add(path+".documentId", `is missing, and a data stream would keep only the first message of each id that sinkConfig.documentId gives; set it to "position"`)
	default:
		if !c.hasIndexer {
			c.reads(path+".if", entry.If.Reads(), false)
		}
		c.target(path, path, name, entry.over(sink.Rules), true)
	}
}

// target checks one index, whose rules are at path and whose name is at namePath.
// With getsAll, every kind of message is bound for it.
func (c *targetCheck) target(path, namePath, index string, rules Rules, getsAll bool) {
	name, err := indexname.Parse(index)
	if err != nil {
		return
	}
	deletes := c.deletes && getsAll && rules.sharedIDs()
	if slices.Contains(c.dataStreams, name.String()) && (deletes || getsAll && flow.Merges(rules.Action) || rules.Version.givesVersions()) {
		c.Add(namePath, `is a data stream, which takes no delete, version, %q or %q; use a plain index, or set documentId to "position"`, transform.ActionUpdate, transform.ActionUpsert)
	}
	if deletes && uses(name.Template(), "$timestamp") {
		c.Add(namePath, `is named by the record's date, so a delete on a later day would miss its document; use a fixed name, or set documentId to "position" for a history`)
	}
	if rules.sharedIDs() && passes(rules.Routing) {
		c.Add(path+".routing", "differs between the messages of one id, which would each make a document; route by the key or by a field")
	}
	if c.hasIndexer {
		return
	}
	if deletes && c.filters.Deletes() && rules.Action == transform.ActionCreate {
		c.Add(path+".action", `"create" would ignore every update of a row; remove it, or set documentId to "position" for a history`)
	}
	address := (&target{name: name, rules: rules}).address()
	for i, setting := range []string{namePath, path + ".documentId", path + ".routing"} {
		if address[i] == nil {
			continue
		}
		c.reads(setting, address[i].Reads(), setting == path+".documentId")
		if deletes && c.tombstones && address[i].NeedsBody() {
			c.Add(setting, `reads the message's value, which a tombstone lacks; read the key, as in {{ $key.id }}, or set sinkConfig.tombstones to "skip"`)
		}
	}
	if rules.Version != nil && rules.Version.template != nil {
		c.reads(path+".version", rules.Version.template.Reads(), true)
	}
}

// reads refuses a setting that reads what the filters never leave.
func (c *targetCheck) reads(setting string, fields [][]string, mustDiffer bool) {
	for _, keys := range fields {
		if eraser := c.filters.Eraser(keys, mustDiffer); eraser != "" {
			c.Add(setting, "reads %s, which transformConfig.%s has taken away by then; read a field that the filters leave", strings.Join(keys, "."), eraser)
			return
		}
	}
}
