package filter

import (
	"errors"
	"fmt"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

type renameFilter struct {
	common
	optional
	Field     jsonedit.Path `json:"field"`
	Target    jsonedit.Path `json:"target"`
	Overwrite bool          `json:"overwrite"`

	move jsonedit.Move
}

func (f *renameFilter) prepare(problems *conf.Problems) {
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
	return effect{writes: []jsonedit.Path{f.Field, f.Target}, moves: []move{{from: f.Field, to: f.Target, how: moved}}}
}
