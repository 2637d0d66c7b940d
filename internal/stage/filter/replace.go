package filter

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/grok"
)

type replaceFilter struct {
	common
	rewriting
	Pattern     string  `json:"pattern"`
	Replacement *string `json:"replacement"`

	pattern *grok.Pattern
	pieces  []replacementPiece
}

// replacementPiece is text, followed by a group's text unless group is negative.
type replacementPiece struct {
	text  string
	group int
}

// groupReference matches \1, $1, \k<name> and ${name}, and the \\ and $$ that stand for one character.
var groupReference = regexp.MustCompile(`[\\$](\d)|\\k<([^>]+)>|\$\{([^}]+)\}|\\\\|\$\$`)

func (f *replaceFilter) prepare(problems *conf.Problems) {
	f.check(problems)
	if f.Pattern == "" {
		problems.Add("pattern", `is missing; give a regular expression, such as "[0-9]+"`)
		return
	}
	var err error
	f.pattern, err = grok.CompileRegexp(f.Pattern)
	problems.Merge("pattern", err)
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
		if i := slices.Index(f.pattern.Captures(), grok.Capture{Field: name}); i >= 0 {
			group, err = i+1, nil
		}
		if err != nil || group < 0 || group > len(f.pattern.Captures()) {
			return fmt.Errorf("the pattern has no group for %s; double the first character to mean the text itself", found[0])
		}
		f.pieces = append(f.pieces, replacementPiece{texts[i], group})
	}
	f.pieces = append(f.pieces, replacementPiece{texts[len(texts)-1], -1})
	return nil
}

func (f *replaceFilter) apply(r *run) error {
	return f.rewrite(&r.doc, func(text string) (string, error) { return f.replace(&r.parsed.matcher, text) })
}

func (f *replaceFilter) replace(m *grok.Matcher, text string) (string, error) {
	spans, err := m.Find(f.pattern, text)
	if spans == nil && err == nil {
		return text, nil
	}
	edited, copied := make([]byte, 0, 256), 0
	for ; spans != nil; spans, err = m.Next() {
		edited, copied = append(edited, text[copied:spans[0]]...), spans[1]
		for _, piece := range f.pieces {
			if edited = append(edited, piece.text...); piece.group >= 0 && spans[2*piece.group] >= 0 {
				edited = append(edited, text[spans[2*piece.group]:spans[2*piece.group+1]]...)
			}
		}
	}
	if err != nil {
		return "", fmt.Errorf("field %q: %w", f.Field, err)
	}
	return string(append(edited, text[copied:]...)), nil
}
