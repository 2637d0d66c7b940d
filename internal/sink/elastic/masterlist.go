package elastic

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// MasterList returns every index once, in lower case: the default first, then the others in the
// order given. An index may be mentioned many times, with its settings in one place and its mappings
// in another. Two different definitions of either, two names that differ only in case, or two
// templates with the same fixed text, are an error.
func MasterList(defaultIndex string, mentions ...transform.Index) ([]transform.Index, error) {
	var (
		list      []transform.Index
		spellings []string
		patterns  []string
		problems  conf.Problems
	)
	for _, mention := range append([]transform.Index{{Name: defaultIndex}}, mentions...) {
		where := "index " + mention.Name
		name, err := indexname.Parse(mention.Name)
		if err != nil {
			problems.Merge(where, err)
			continue
		}
		i := slices.Index(patterns, name.Pattern())
		switch {
		case i < 0:
			i, list, spellings = len(list), append(list, transform.Index{Name: name.String()}), append(spellings, mention.Name)
			patterns = append(patterns, name.Pattern())
		case spellings[i] != mention.Name && name.Template() != nil:
			problems.Add(where, "and %s both stand for %s; write them exactly alike, or give one other fixed text", spellings[i], name.Pattern())
			continue
		case spellings[i] != mention.Name:
			problems.Add(where, "is the same index as %s, since index names are lower case; use one spelling, or rename one", spellings[i])
			continue
		}
		for _, part := range []struct {
			label string
			into  *json.RawMessage
			from  json.RawMessage
		}{{"settings", &list[i].Settings, mention.Settings}, {"mappings", &list[i].Mappings, mention.Mappings}} {
			if len(part.from) > 0 && (!json.Valid(part.from) || !gjson.ParseBytes(part.from).IsObject()) {
				problems.Add(where, "its %s are not a JSON object", part.label)
			} else if from := unwrap(part.label, part.from); *part.into == nil {
				*part.into = from
			} else if from != nil && !stored.Equal(gjson.ParseBytes(*part.into), gjson.ParseBytes(from)) {
				problems.Add(where, "has two different sets of %s; keep one, in transformConfig, in sinkConfig or in the indexer", part.label)
			}
		}
	}
	return list, problems.Err()
}

// unwrap removes what older configs put around a definition: its own label, or a mapping type.
// It returns nil for an empty definition.
func unwrap(label string, definition json.RawMessage) json.RawMessage {
	members := gjson.ParseBytes(definition).Map()
	if len(members) == 0 {
		return nil
	}
	for key, only := range members {
		typed := label == "mappings" && !slices.Contains([]string{"properties", "_meta", "runtime"}, key) && only.Get("properties").IsObject()
		if len(members) == 1 && (key == label || typed) {
			return unwrap(label, json.RawMessage(only.Raw))
		}
	}
	return definition
}
