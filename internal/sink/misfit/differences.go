package misfit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Differences lists what wanted declares that m lacks or has otherwise.
func (m *Mapping) Differences(wanted *Mapping) []string {
	return m.differences("", wanted)
}

func (m *Mapping) differences(path string, wanted *Mapping) (found []string) {
	label := cmp.Or(path, "the root")
	switch {
	case m == nil:
		return []string{label + " is not mapped"}
	case m.kind != wanted.kind:
		return []string{fmt.Sprintf("%s is %s, not %s", label, m.kind, wanted.kind)}
	case wanted.dynamic != "" && wanted.dynamic != cmp.Or(m.dynamic, "true"):
		found = append(found, fmt.Sprintf("%s has dynamic %s, not %s", label, cmp.Or(m.dynamic, "true"), wanted.dynamic))
	}
	for _, option := range comparedOptions {
		has, wants := optionText(m.options[option.name], option.unset), optionText(wanted.options[option.name], option.unset)
		if has != wants && (option.name != "search_analyzer" || has != "" || wants != m.options["analyzer"].Str) {
			found = append(found, fmt.Sprintf("%s has %s %s, not %s", label, option.name, cmp.Or(has, "unset"), cmp.Or(wants, "unset")))
		}
	}
	for _, below := range [][2]map[string]*Mapping{{m.children, wanted.children}, {m.multi, wanted.multi}} {
		for _, name := range slices.Sorted(maps.Keys(below[1])) {
			found = append(found, below[0][name].differences(strings.TrimPrefix(path+"."+name, "."), below[1][name])...)
		}
	}
	return found
}

// comparedOptions are those that change what a search finds. The engine leaves out one that has its unset value.
var comparedOptions = []struct{ name, unset string }{
	{"analyzer", "default"}, {"search_analyzer", ""}, {"normalizer", ""}, {"format", "strict_date_optional_time||epoch_millis"},
	{"ignore_above", ""}, {"null_value", ""}, {"copy_to", ""}, {"scaling_factor", ""}, {"path", ""},
	{"index", "true"}, {"enabled", "true"}, {"subobjects", "true"}, {"coerce", "true"}, {"ignore_malformed", "false"}, {"fielddata", "false"},
}

// optionText spells alike what the engine takes for the same, such as 100 and 100.0, or a name and a list of one.
func optionText(value gjson.Result, unset string) string {
	var texts []string
	for _, element := range value.Array() {
		texts = append(texts, strings.TrimSuffix(element.String(), ".0"))
	}
	return cmp.Or(strings.Join(texts, ","), unset)
}
