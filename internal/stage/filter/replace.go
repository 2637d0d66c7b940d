package filter

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
)

type replaceFilter struct {
	common
	rewriting
	Pattern     string  `json:"pattern"`
	Replacement *string `json:"replacement"`

	pattern *regexp.Regexp
	pieces  []replacementPiece
}

// replacementPiece is text, followed by a group's text unless group is negative.
type replacementPiece struct {
	text  string
	group int
}

// groupReference matches \1, $1, \k<name> and ${name}, and the \\ and $$ that stand for one character.
var groupReference = regexp.MustCompile(`[\\$](\d)|\\k<([^>]+)>|\$\{([^}]+)\}|\\\\|\$\$`)

func (f *replaceFilter) prepare(_ expression.Scope, problems *conf.Problems) {
	f.check(problems)
	if f.Pattern == "" {
		problems.Add("pattern", `is missing; give a regular expression, such as "[0-9]+"`)
		return
	}
	f.pattern = compileRegexp(problems, "pattern", "(?m)"+f.Pattern)
	if f.Replacement == nil {
		problems.Add("replacement", `is missing; give a text, or "" to remove what the pattern matches`)
	} else if f.pattern != nil {
		problems.Merge("replacement", f.readReplacement(*f.Replacement))
	}
}

func (f *replaceFilter) readReplacement(replacement string) error {
	texts := groupReference.Split(replacement, -1)
	for i, found := range groupReference.FindAllStringSubmatch(replacement, -1) {
		name := found[1] + found[2] + found[3]
		if name == "" {
			f.pieces = append(f.pieces, replacementPiece{texts[i] + found[0][:1], -1})
			continue
		}
		group, err := strconv.Atoi(name)
		if err != nil {
			group = f.pattern.SubexpIndex(name)
		}
		if group < 0 || group > f.pattern.NumSubexp() {
			return fmt.Errorf("the pattern has no group for %s; double the first character to mean the text itself", found[0])
		}
		f.pieces = append(f.pieces, replacementPiece{texts[i], group})
	}
	f.pieces = append(f.pieces, replacementPiece{texts[len(texts)-1], -1})
	return nil
}

func (f *replaceFilter) apply(r *run) error { return f.rewrite(&r.doc, f.replace) }

func (f *replaceFilter) replace(text string) (string, error) {
	edited, copied := make([]byte, 0, 256), 0
	for _, spans := range f.pattern.FindAllStringSubmatchIndex(text, -1) {
		edited, copied = append(edited, text[copied:spans[0]]...), spans[1]
		for _, piece := range f.pieces {
			if edited = append(edited, piece.text...); piece.group >= 0 && spans[2*piece.group] >= 0 {
				edited = append(edited, text[spans[2*piece.group]:spans[2*piece.group+1]]...)
			}
		}
	}
	return string(append(edited, text[copied:]...)), nil
}
