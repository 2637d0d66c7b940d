package route

import (
	"maps"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Writes is what a config's rules show of its writes, before there is any message.
type Writes struct {
	// OwnIDs is set if some document may have an id of the user's own, so that the order of writes matters.
	OwnIDs bool
	// Keyed has the indices in which a later message can name the document of an earlier one.
	Keyed []string
	// Merges is set if one of those takes updates without a script.
	Merges bool
	// Unfenced says, for each setting that has the effect, which writes can land late unnoticed.
	Unfenced []string
}

// Writes takes the extra indices.
func (c Config) Writes(extra map[string]ExtraIndex) (w Writes) {
	add := func(index string, rules Rules) {
		if w.OwnIDs = w.OwnIDs || rules.ownIDs(); !rules.sharedIDs() {
			return
		}
		w.Keyed, w.Merges = append(w.Keyed, indexname.Canonical(index)), w.Merges || flow.Merges(rules.Action) && rules.Script == nil
		switch {
		case rules.Version.isNone():
			w.Unfenced = append(w.Unfenced, `any write to `+index+`, since version is "none"`)
		case rules.Script != nil:
			w.Unfenced = append(w.Unfenced, "a script on "+index)
		case rules.Action == transform.ActionCreate:
			w.Unfenced = append(w.Unfenced, "a create in "+index)
		}
	}
	add(c.DefaultIndex, c.Rules)
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		if indexname.Canonical(name) != indexname.Canonical(c.DefaultIndex) && extra[name].If != nil {
			add(name, extra[name].over(c.Rules))
		}
	}
	return w
}
