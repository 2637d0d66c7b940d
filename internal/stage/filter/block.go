package filter

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
)

// A chain stays one list: a block is followed by its members, and all that it does is to judge its
// condition. Each member then asks whether its branch was taken.

type blockFilter struct {
	common
	Filters json.RawMessage `json:"filters"`
	Else    json.RawMessage `json:"else"`

	// members are the filters of both branches, with those of the blocks among them.
	members []filter
}

// verdict is what a block's condition gave for the document at hand.
type verdict struct {
	then, otherwise bool
	// undecided is set if both branches are taken because the condition reads a gap.
	undecided error
	// forced is set if both are taken because it reads a field that a failure kept from being computed.
	forced bool
}

func (f *blockFilter) prepare(problems *conf.Problems) {
	branch := func(option string, data json.RawMessage, inElse bool) []filter {
		var nested conf.Problems
		members := compileList(data, site{path: f.path + "." + option, handlers: f.handlers, block: &f.common, inElse: inElse}, &nested)
		if problems.Merge(option, nested.Err()); len(members)+len(nested) == 0 && !inElse {
			problems.Add(option, `is missing; list the block's filters, as in [{"type": "drop"}]`)
		}
		return members
	}
	f.members = slices.Concat(branch("filters", f.Filters, false), branch("else", f.Else, true))
	if f.Else != nil && f.If == nil {
		problems.Add("else", "would never run, since the block has no if; add one")
	}
}

func (f *blockFilter) apply(*run) error { return nil }

func (f *blockFilter) effect() effect {
	return effect{mustSucceed: slices.ContainsFunc(f.members, hides)}
}

// judge notes the verdict of a block, and reports whether any of its filters are to run.
func (r *run) judge(l *link, block *blockFilter) (runs bool, err error) {
	var v verdict
	if taken, outer := r.branchOf(l); taken {
		var held bool
		held, err = r.holds(l)
		unknown := errors.Is(err, expression.ErrUnknown)
		v = verdict{then: held || unknown, otherwise: !held && err == nil || unknown || l.unconditional, forced: l.unconditional || outer.forced}
		if v.undecided = outer.undecided; unknown {
			v.undecided, err = cmp.Or(v.undecided, err), nil
		}
	}
	if r.verdicts == nil {
		r.verdicts = make(map[*common]verdict)
	}
	r.verdicts[l.common] = v
	return v.then || v.otherwise && block.Else != nil, err
}

// branchOf reports whether the branch that a filter is in was taken, and by which verdict.
func (r *run) branchOf(l *link) (taken bool, v verdict) {
	if l.block == nil {
		return true, v
	}
	v = r.verdicts[l.block]
	return (v.then && !l.inElse || v.otherwise && l.inElse) && (!v.forced || l.guards()), v
}

// anyCondition tests the filter's condition, and those of the blocks around it.
func (c *common) anyCondition(holds func(*expression.Condition) bool) bool {
	return c != nil && (c.condition != nil && holds(c.condition) || c.block.anyCondition(holds))
}

func (c *common) isConditional() bool {
	return c.anyCondition(func(*expression.Condition) bool { return true })
}

// alwaysRuns reports whether every message that gets past the filter has been through it.
func (c *common) alwaysRuns() bool {
	return c.handlers == 0 && !c.isConditional() && c.catcher() == nil
}
