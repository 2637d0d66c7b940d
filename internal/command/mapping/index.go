package mapping

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// An index takes defaultLimit fields. spareFields are left for the bridge's own field, and for later messages.
const (
	defaultLimit = 1000
	spareFields  = 100
)

// limitSetting finds the limit however its name is split into objects.
var limitSetting = regexp.MustCompile(`total_fields(?:\.|"\s*:\s*\{[^}]*")limit"\s*:\s*"?(\d+)`)

// Index is the suggestion for one name in the config.
type Index struct {
	Name      string          `json:"name"`
	Documents int             `json:"documents"`
	Fields    []Field         `json:"fields"`
	Mappings  json.RawMessage `json:"mappings"`
	// Misfits are the messages that do not fit Mappings.
	Misfits []Finding `json:"misfits,omitempty"`
	Notes   []string  `json:"notes,omitempty"`
	// Live is the index that was compared with Mappings, if there is one.
	Live        string   `json:"live,omitempty"`
	Differences []string `json:"differences,omitempty"`

	latest string
}

// Field is what the sample has at a path, and its type. Kinds counts values.
type Field struct {
	Path      string         `json:"path"`
	Type      string         `json:"type,omitempty"`
	Documents int            `json:"documents"`
	Kinds     map[string]int `json:"kinds"`
	Note      string         `json:"note,omitempty"`
}

func (ix *index) suggest(definition transform.Index, distribution string) (Index, error) {
	result, s := Index{Name: definition.Name, Documents: len(ix.documents), latest: ix.latest}, survey{}
	for i := range ix.documents {
		s.add(&ix.documents[i])
	}
	if s.document = new(document); ix.declared != nil {
		for _, path := range slices.Sorted(maps.Keys(ix.declared.Kinds)) {
			if f := s.reach(&s.root, path); f != nil {
				f.declare(ix.declared, path)
			}
		}
		result.Notes = append(result.Notes, "the schema's dates, booleans and maps are left to their first values; a sample tells more")
	}
	if ix.reshaped {
		result.Notes = append(result.Notes, "an ingest pipeline or a script may change these documents; the mapping is for them as they are sent")
	}

	given, limit := gjson.ParseBytes(definition.Mappings), defaultLimit
	if setting := limitSetting.FindSubmatch(definition.Settings); setting != nil {
		limit, _ = strconv.Atoi(string(setting[1])) // one that is too long gives the largest int
	}
	fields := s.root.chooseBelow(given, false, distribution)
	if left := keepCommonest(fields, limit-spareFields-misfit.ParseMapping(given).Size()); left > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf(
			"the %d rarest fields are left out, for an index takes %d; raise index.mapping.total_fields.limit in indexSettings, or drop fields with a filter", left, limit))
	}
	var err error
	if result.Mappings, err = s.root.write(given); err != nil {
		return result, fmt.Errorf("the mappings of %s: %w", definition.Name, err)
	}
	mapping := misfit.ParseMapping(gjson.ParseBytes(result.Mappings))
	for _, f := range fields {
		if row := f.describe(mapping); row.Note != "" || row.Type != "" && row.Type != "object" {
			result.Fields = append(result.Fields, row)
		}
	}
	for _, d := range ix.documents {
		if reason := s.root.check(d.body, mapping); reason != "" {
			result.Misfits = append(result.Misfits, Finding{d.message, reason})
		}
	}
	return result, nil
}

// chooseBelow chooses the types of an object's fields, and lists them, each before its own. given is the object's
// mapping in the config, and closed is set if that wants no other fields.
func (f *field) chooseBelow(given gjson.Result, closed bool, distribution string) (fields []*field) {
	if dynamic := given.Get("dynamic").String(); dynamic != "" {
		closed = dynamic == "false" || dynamic == "runtime"
	}
	if given.Get("enabled").String() == "false" || given.Get("subobjects").String() == "false" {
		return nil
	}
	configured, own := misfit.ParseMapping(given), given.Get("properties").Map()
	for _, name := range slices.Sorted(maps.Keys(f.children)) {
		child, kept := f.children[name], configured.Field(name)
		if kept == nil && closed {
			continue
		}
		child.choose(distribution)
		if fields = append(fields, child); kept != nil {
			child.keep(kept.Type(), own[name].Exists())
		}
		if child.mapping == asObject {
			fields = append(fields, child.chooseBelow(own[name], closed, distribution)...)
		}
	}
	return fields
}

// keep lets the config's type stand. An object stays open to more fields, unless only a dotted name there stands for it.
func (f *field) keep(configured string, spelledOut bool) {
	isObject := configured == "object" || configured == "nested"
	if chosen := gjson.Get(f.mapping, "type").Str; chosen != "" && chosen != configured && (chosen != "object" || !isObject) {
		f.note = "kept from the config; the sample alone would make it " + chosen
	}
	if f.mapping, f.configured = "", true; isObject && spelledOut {
		f.mapping = asObject
	}
}

// keepCommonest takes the mappings from the fields that there is no room for, and counts those.
// If room is short, none goes to a key that came only once.
func keepCommonest(fields []*field, room int) (left int) {
	// No field is in more documents than its parent, which therefore stays ahead of it.
	fields = slices.DeleteFunc(slices.Clone(fields), func(f *field) bool { return f.configured || f.mapping == "" })
	slices.SortStableFunc(fields, func(a, b *field) int { return b.documents - a.documents })
	full := slices.IndexFunc(fields, func(f *field) bool {
		room -= 1 + misfit.ParseMapping(gjson.Parse(f.mapping)).Size()
		return room < 0
	})
	if full < 0 {
		return 0
	}
	if once := slices.IndexFunc(fields, func(f *field) bool { return f.documents == 1 }); once > 0 {
		full = min(full, once)
	}
	for _, f := range fields[full:] {
		f.mapping, f.note = "", ""
	}
	return len(fields) - full
}

// write returns an object's mapping in the config, with the chosen fields added.
func (f *field) write(given gjson.Result) (json.RawMessage, error) {
	members, properties := rawMembers(given), rawMembers(given.Get("properties"))
	for name, child := range f.children {
		var err error
		if child.mapping == asObject {
			properties[name], err = child.write(gjson.ParseBytes(properties[name]))
		} else if child.mapping != "" {
			properties[name] = json.RawMessage(child.mapping)
		}
		if err != nil {
			return nil, err
		}
	}
	var err error
	if members["properties"], err = json.Marshal(properties); err != nil {
		return nil, err
	}
	return json.Marshal(members)
}

func rawMembers(object gjson.Result) map[string]json.RawMessage {
	members := make(map[string]json.RawMessage)
	for key, value := range object.Map() {
		members[key] = json.RawMessage(value.Raw)
	}
	return members
}

func (f *field) describe(mapping *misfit.Mapping) Field {
	row := Field{Path: f.path(), Documents: f.documents, Kinds: make(map[string]int), Note: f.note}
	if mapped := mapping.Field(row.Path); mapped != nil {
		if row.Type = mapped.Type(); mapped.HasSubField("keyword") {
			row.Type += " + keyword"
		}
	}
	for k := range kinds {
		if f.counts[k] > 0 {
			row.Kinds[k.String()] = f.counts[k]
		}
	}
	return row
}
