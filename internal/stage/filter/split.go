package filter

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

type splitFilter struct {
	common
	derivation
	// Split is FilePulse's name for Field.
	Split     jsonedit.Path `json:"split"`
	Separator string        `json:"separator"`
	Pattern   string        `json:"pattern"`
	Trim      bool          `json:"trim"`

	pattern *regexp.Regexp
}

func (f *splitFilter) prepare(problems *conf.Problems) {
	if f.Field.IsRoot() {
		f.Field = f.Split
	} else if !f.Split.IsRoot() {
		problems.Add("split", "is another name for field; keep one")
	}
	f.check(problems)
	if f.Separator != "" && f.Pattern != "" {
		problems.Add("pattern", "takes the place of separator; keep one")
	}
	f.Separator = cmp.Or(f.Separator, ",")
	f.pattern = compileRegexp(problems, "pattern", f.Pattern)
}

func (f *splitFilter) apply(r *run) error {
	return f.derive(&r.doc, func(value string) (string, error) { return f.split(r, value) })
}

func (f *splitFilter) split(r *run, value string) (string, error) {
	switch {
	case jsonedit.IsArray(value):
		return value, nil
	case jsonedit.IsObject(value):
		return "", fmt.Errorf("field %q is an object, not text", f.Field)
	case value == `""`:
		return "[]", nil
	}
	var pieces []string
	if most := r.maxValues() + 1; f.pattern != nil {
		pieces = f.pattern.Split(jsonedit.Text(value), most)
	} else {
		text := jsonedit.Text(value)
		pieces = strings.SplitN(text, f.Separator, min(most, strings.Count(text, f.Separator)+1))
	}
	if err := r.checkCount(f.Field, len(pieces)); err != nil {
		return "", err
	}
	if f.Trim {
		for i, piece := range pieces {
			pieces[i] = strings.TrimSpace(piece)
		}
	}
	return jsonedit.QuoteAll(pieces), nil
}
