package filter

import (
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/debezium"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

// derivation holds the options of a filter that computes a value from a field, and puts it in that
// field or in another.
type derivation struct {
	optional
	Field  jsonedit.Path `json:"field"`
	Target jsonedit.Path `json:"target"`
}

func (d *derivation) check(problems *conf.Problems) {
	if d.Field.IsRoot() || !d.Target.IsRoot() {
		requireField(problems, "field", d.Field)
	}
	refuseWildcard(problems, "target", d.Target)
}

// derive runs compute, which is given no null. With a target, it may return "" to set nothing.
func (d *derivation) derive(doc *jsonedit.Object, compute func(value string) (string, error)) error {
	if d.Target.IsRoot() {
		return d.deriveInPlace(doc, compute)
	}
	value, err := doc.Get(d.Field)
	if err != nil {
		return err
	}
	if isNone(value) {
		return d.missing(d.Field)
	}
	if value, err = compute(value); err != nil || value == "" {
		return err
	}
	return doc.Set(d.Target, value)
}

func (d *derivation) deriveInPlace(doc *jsonedit.Object, compute func(string) (string, error)) (err error) {
	found := false
	doc.Update(d.Field, func(value string) string {
		if value == "null" || err != nil || debezium.IsGap(value) {
			return value
		}
		found = true
		var computed string
		if computed, err = compute(value); err != nil {
			return value
		}
		return computed
	})
	if !found {
		return d.missing(d.Field)
	}
	return err
}

func (d *derivation) effect() effect {
	if d.Target.IsRoot() {
		return inPlace(d.Field)
	}
	if d.Field.Overlaps(d.Target) {
		return parsing(computed, d.Field, gone, d.Target)
	}
	return parsing(computed, d.Field, stays, d.Target)
}
