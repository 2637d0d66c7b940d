package filter

import (
	"encoding/json"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

type appendFilter struct {
	common
	Field     jsonedit.Path   `json:"field"`
	Value     json.RawMessage `json:"value"`
	Overwrite bool            `json:"overwrite"`

	// Either template or constant is set.
	template *expression.Template
	constant string
}

func (f *appendFilter) prepare(problems *conf.Problems) {
	requireField(problems, "field", f.Field)
	if f.Value == nil {
		problems.Add("value", `is missing; give a value or a template, such as "{{ $topic }}"`)
		return
	}
	f.constant = jsonOption(problems, "value", f.Value)
	if jsonedit.IsString(f.constant) {
		template, err := f.scope().Template(jsonedit.Text(f.constant))
		if problems.Merge("value", err); err == nil && len(template.Literals()) > 1 {
			f.template, f.constant = template, ""
		}
	}
}

// jsonOption returns an option that may be any JSON value, on one line.
func jsonOption(problems *conf.Problems, option string, value json.RawMessage) string {
	line, _, err := jsonscan.Value(string(value))
	problems.Merge(option, err)
	return line
}

func (f *appendFilter) apply(r *run) (err error) {
	if r.link.late && r.doc.Count(f.Field) == 0 {
		return nil // there is nothing to hide, and the chain that would set the field has ended
	}
	value := f.constant
	if f.template != nil {
		if value, err = f.template.JSON(r.env()); err != nil {
			return err
		}
	}
	return put(&r.doc, f.Field, value, f.Overwrite)
}

// put sets a field. Without overwrite, a value that is there already is kept, in an array with the new one.
func put(doc *jsonedit.Object, field jsonedit.Path, value string, overwrite bool) error {
	if overwrite {
		return doc.Replace(field, value)
	}
	old, err := doc.Get(field)
	if err != nil {
		return err
	}
	return doc.Set(field, accumulate(old, value))
}

func accumulate(old, added string) string {
	if isNone(old) {
		return added
	}
	return jsonedit.Concat(old, added)
}

// isNone reports whether a field is missing or null.
func isNone(value string) bool { return value == "" || value == "null" }

func (f *appendFilter) effect() effect {
	e := within(moved, f.Field)
	if f.Overwrite {
		e.moves, e.secrets = nil, secretsOf(&f.common, true, f.Field)
		// A fixed value, or a part of the field's own, is how one redacts with append.
		e.secrets[0].lenient = f.template != nil && !readsAny(f.template.Reads(), e.writes)
	}
	if f.template != nil {
		e.moves = append(e.moves, computedFrom(f.template.Reads(), f.Field)...)
	}
	return e
}
