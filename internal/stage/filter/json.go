package filter

import (
	"fmt"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

type jsonFilter struct {
	common
	optional
	Source    jsonedit.Path `json:"source"`
	Target    jsonedit.Path `json:"target"`
	Merge     bool          `json:"merge"`
	Overwrite overwriting   `json:"overwrite"`
}

func (f *jsonFilter) prepare(problems *conf.Problems) {
	requireField(problems, "source", f.Source)
	refuseWildcard(problems, "target", f.Target)
	if f.Merge && !f.Target.IsRoot() {
		problems.Add("merge", "puts the fields at the top of the document, so there can be no target; keep one")
	}
	if !f.Merge && f.Target.IsRoot() {
		f.Target = f.Source
	}
}

func (f *jsonFilter) apply(r *run) error {
	if f.Target.Equal(f.Source) {
		own := derivation{optional: f.optional, Field: f.Source}
		return own.derive(&r.doc, f.parse)
	}
	value, err := r.doc.Get(f.Source)
	if err != nil {
		return err
	}
	if isNone(value) {
		return f.missing(f.Source)
	}
	if value, err = f.parse(value); err != nil {
		return err
	}
	// The text goes, or it would still hold what later filters hide in the parsed copy.
	r.doc.Update(f.Source, func(string) string { return "" })
	if !f.Merge {
		return put(&r.doc, f.Target, value, f.Overwrite.covers(f.Target))
	}
	if !jsonedit.IsObject(value) {
		return fmt.Errorf("field %q is %w, so it cannot be merged", f.Source, jsonscan.ErrNotObject)
	}
	r.doc.Merge(jsonedit.Parse(value), func(key, old, added string) string {
		if f.Overwrite.covers(jsonedit.NewPath(key)) {
			return added
		}
		return accumulate(old, added)
	})
	return nil
}

// parse reads JSON text. A value that is not text has been parsed already.
func (f *jsonFilter) parse(value string) (string, error) {
	if !jsonedit.IsString(value) {
		return value, nil
	}
	valid, _, err := jsonscan.Value(jsonedit.Text(value))
	if err != nil {
		return "", fmt.Errorf("field %q is %w", f.Source, err)
	}
	return valid, nil
}

func (f *jsonFilter) effect() effect {
	return effect{writes: []jsonedit.Path{f.Source, f.Target}, moves: []move{{from: f.Source, to: f.Target, how: decoded}}}
}
