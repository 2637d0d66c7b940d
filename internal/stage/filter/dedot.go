package filter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

type dedotFilter struct {
	common
	Fields    fieldList `json:"fields"`
	Separator string    `json:"separator"`
}

func (f *dedotFilter) prepare(problems *conf.Problems) {
	if f.Separator == "" || strings.Contains(f.Separator, ".") {
		problems.Add("separator", `must be text without a dot, such as "_"`)
	}
}

func (f *dedotFilter) apply(r *run) error {
	// Under a new name, a field would be missed by a later filter, or by the check at the chain's end.
	guarded := slices.Clip(r.link.hiddenLater)
	for _, e := range r.exposures {
		guarded = append(guarded, e.secret)
	}
	counts := make([]int, len(guarded))
	for i, s := range guarded {
		counts[i] = r.doc.Count(s.field)
	}
	if err := f.replaceDots(&r.doc); err != nil {
		return err
	}
	for i, s := range guarded {
		if r.doc.Count(s.field) < counts[i] {
			return fmt.Errorf("field %q would get a name under which filter %q (%s) does not hide it; put that filter first", s.field, s.hider.Name, s.hider.path)
		}
	}
	return nil
}

func (f *dedotFilter) replaceDots(doc *jsonedit.Object) (err error) {
	replace := func(value string) string {
		replaced, collision := jsonedit.ReplaceDots(value, f.Separator)
		if collision != nil {
			err = fmt.Errorf("%w; choose another separator", collision)
			return value
		}
		return replaced
	}
	if len(f.Fields) == 0 {
		doc.Reset(replace(doc.JSON()))
	}
	for _, field := range f.Fields {
		doc.Update(field, replace)
	}
	return err
}

func (f *dedotFilter) effect() effect {
	e := within(moved, f.Fields...)
	if len(f.Fields) == 0 {
		e = within(moved, jsonedit.Path{})
	}
	e.respell = f.dottedSpellings
	return e
}

// dottedSpellings returns each way to read the separators in a field's name as dots. A name with
// very many is not spelled out: its whole first level then counts.
func (f *dedotFilter) dottedSpellings(field jsonedit.Path) []jsonedit.Path {
	const mostSeparators = 8
	pieces := strings.Split(field.String(), f.Separator)
	if len(pieces) > mostSeparators+1 {
		return []jsonedit.Path{jsonedit.NewPath(pieces[0] + "*")}
	}
	spellings := []string{pieces[0]}
	for _, piece := range pieces[1:] {
		for i, start := range spellings {
			spellings[i] = start + f.Separator + piece
			spellings = append(spellings, start+"."+piece)
		}
	}
	var origins []jsonedit.Path
	for _, spelling := range spellings[1:] {
		// The separator in _id was no dot: no level is without a name.
		if !slices.Contains(strings.Split(spelling, "."), "") {
			origins = append(origins, jsonedit.NewPath(spelling))
		}
	}
	return origins
}
