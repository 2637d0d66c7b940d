package filter

import (
	"cmp"
	"fmt"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

// rewriting holds the options of a filter that gives a field another text.
type rewriting struct {
	derivation
	// Source is the parsers' name for Field.
	Source jsonedit.Path `json:"source"`
}

func (w *rewriting) check(problems *conf.Problems) {
	switch {
	case w.Field.IsRoot() && w.Source.IsRoot():
		w.Field = jsonedit.NewPath("message")
	case w.Field.IsRoot():
		w.Field = w.Source
	case !w.Source.IsRoot():
		problems.Add("source", "is another name for field; keep one")
	}
	w.derivation.check(problems)
}

// rewrite passes the field's text, or each text in its array, through edit. Numbers and booleans stay as they are.
func (w *rewriting) rewrite(doc *jsonedit.Object, edit func(text string) (string, error)) error {
	return w.derive(doc, func(value string) (_ string, err error) {
		value = jsonedit.MapLeaves(value, func(leaf string) string {
			if jsonedit.IsObject(leaf) {
				err = fmt.Errorf("field %q is an object, not text", w.Field)
			}
			if !jsonedit.IsString(leaf) {
				return leaf
			}
			text := jsonedit.Text(leaf)
			edited, refusal := edit(text)
			if err = cmp.Or(err, refusal); edited == text {
				return leaf
			}
			return jsonedit.Quote(edited)
		})
		return value, err
	})
}
