package filter

import (
	"errors"
	"fmt"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/jsonedit"
)

type renameFilter struct {
	common
	optional
	Field     jsonedit.Path `json:"field"`
	Target    jsonedit.Path `json:"target"`
	Overwrite bool          `json:"overwrite"`

	move jsonedit.Move
}

func (f *renameFilter) prepare(_ expression.Scope, problems *conf.Problems) {
	requireField(problems, "field", f.Field)
	requireField(problems, "target", f.Target)
	f.move = jsonedit.NewMove(f.Field, f.Target, f.Overwrite)
}

func (f *renameFilter) apply(r *run) error {
	switch found, err := r.doc.Move(&f.move); {
	case errors.Is(err, jsonedit.ErrExists):
		return fmt.Errorf("%w; set overwrite to replace it", err)
	case err == nil && !found:
		return f.missing(f.Field)
	default:
		return err
	}
}

func (f *renameFilter) effect() effect {
	return effect{
		writes:  []jsonedit.Path{f.Field, f.Target},
		origins: func(s secret) []secret { return s.movedFrom(f.Field, f.Target) },
	}
}

type dedotFilter struct {
	common
	Fields    fieldList `json:"fields"`
	Separator string    `json:"separator"`
}

func (f *dedotFilter) prepare(_ expression.Scope, problems *conf.Problems) {
	if f.Separator == "" || strings.Contains(f.Separator, ".") {
		problems.Add("separator", `must be text without a dot, such as "_"`)
	}
}

func (f *dedotFilter) apply(r *run) (err error) {
	replaceDots := func(value string) string {
		replaced, collision := jsonedit.ReplaceDots(value, f.Separator)
		if collision != nil {
			err = fmt.Errorf("%w; choose another separator", collision)
			return value
		}
		return replaced
	}
	if len(f.Fields) == 0 {
		r.doc.Reset(replaceDots(r.doc.JSON()))
	}
	for _, field := range f.Fields {
		r.doc.Update(field, replaceDots)
	}
	return err
}

func (f *dedotFilter) effect() effect {
	e := effect{writes: f.Fields, origins: f.dottedSpellings}
	if len(f.Fields) == 0 {
		e.writes = []jsonedit.Path{{}}
	}
	return e
}

// dottedSpellings returns each way to read the separators in a field's name as dots. A name with
// very many is not spelled out: its whole first level then counts.
func (f *dedotFilter) dottedSpellings(s secret) []secret {
	const mostSeparators = 8
	pieces := strings.Split(s.field.String(), f.Separator)
	if len(pieces) > mostSeparators+1 {
		return []secret{s.at(jsonedit.NewPath(pieces[0] + "*"))}
	}
	spellings := []string{pieces[0]}
	for _, piece := range pieces[1:] {
		for i, start := range spellings {
			spellings[i] = start + f.Separator + piece
			spellings = append(spellings, start+"."+piece)
		}
	}
	var origins []secret
	for _, spelling := range spellings[1:] {
		origins = append(origins, s.at(jsonedit.NewPath(spelling)))
	}
	return origins
}
