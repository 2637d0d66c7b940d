package route

import (
	"fmt"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/indexname"
)

// target is an entry of the master list, with the rules for writing to it.
type target struct {
	name      indexname.Name
	rules     Rules
	condition *expression.Condition
}

type targets struct {
	// all is in the order of the master list, so the default is first.
	all    []*target
	byName map[string]*target
	// copies take a copy of the default index's documents that meet their condition.
	copies []*target
}

func newTargets(opts Options) (targets, error) {
	extra := make(map[string]ExtraIndex, len(opts.Extra))
	for name, entry := range opts.Extra {
		extra[indexname.Canonical(name)] = entry
	}
	ts := targets{byName: make(map[string]*target)}
	for i, index := range opts.Indices {
		name, err := indexname.Parse(index.Name)
		if err != nil {
			return targets{}, fmt.Errorf("index %s: %w", index.Name, err)
		}
		entry := extra[name.String()]
		t := &target{name: name, rules: entry.over(opts.Config.Rules), condition: entry.If}
		ts.all, ts.byName[name.String()] = append(ts.all, t), t
		if t.condition != nil && i > 0 {
			ts.copies = append(ts.copies, t)
		}
	}
	return ts, nil
}

// resolve returns the index that a document names, and the target that stands for it, which is nil
// for a name that nothing declares.
func (w *routing) resolve(named string) (string, *target, error) {
	t := w.targets.all[0]
	if named != "" {
		t = w.targets.byName[indexname.Canonical(named)]
	}
	if t != nil {
		index, err := t.name.For(&w.msg)
		return index, t, err
	}
	index := strings.ToLower(named)
	if i := slices.IndexFunc(w.targets.all, func(t *target) bool { return t.name.Covers(index) }); i >= 0 {
		t = w.targets.all[i]
	}
	return index, t, indexname.CheckUndeclared(index)
}
