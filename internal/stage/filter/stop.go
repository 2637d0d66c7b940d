package filter

import (
	"errors"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
)

type dropFilter struct{ common }

func (f *dropFilter) prepare(problems *conf.Problems) { f.requireCondition(problems) }

func (f *dropFilter) apply(r *run) error {
	// A row may have been stored before it came to match, so what deletes it must get past.
	readsRow := !f.isConditional() || f.anyCondition(func(c *expression.Condition) bool { return len(c.Reads()) > 0 })
	if r.dropped = readsRow && (r.in.PastDrops || r.change.Deleted && !r.in.Record.History); r.dropped {
		return nil
	}
	return errDropped
}

func (f *dropFilter) effect() effect { return effect{} }

type failFilter struct {
	common
	Message string `json:"message"`
}

func (f *failFilter) prepare(problems *conf.Problems) {
	f.requireCondition(problems)
	if strings.Contains(f.Message, "{{") {
		problems.Add("message", "must be plain text: it is logged, so it cannot quote a message's values")
	}
}

func (f *failFilter) apply(*run) error { return errors.New(f.Message) }

func (f *failFilter) effect() effect { return effect{} }

// requireCondition keeps a forgotten if from costing every message.
func (c *common) requireCondition(problems *conf.Problems) {
	if c.If == nil && !c.isConditional() && c.handlers == 0 {
		problems.Add("if", `is missing, so the filter would %s every message; give a condition, or "true" if that is meant`, c.Type)
	}
}
