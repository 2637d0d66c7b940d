package filter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/grok"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

type grokFilter struct {
	common
	optional
	Pattern             []string      `json:"pattern"`
	Patterns            []string      `json:"patterns"`
	Match               []string      `json:"match"`
	PatternDefinitions  definitions   `json:"patternDefinitions"`
	NamedCapturesOnly   bool          `json:"namedCapturesOnly"`
	BreakOnFirstPattern bool          `json:"breakOnFirstPattern"`
	Source              jsonedit.Path `json:"source"`
	Target              jsonedit.Path `json:"target"`
	Overwrite           fieldList     `json:"overwrite"`

	matchers []matcher
	noMatch  error
}

// matcher is a pattern, and where each of its captures goes.
type matcher struct {
	*grok.Pattern
	destinations []destination
}

type destination struct {
	field      jsonedit.Path
	overwrite  bool
	conversion conversion
}

// definitions are the user's own patterns: an object, or lines of "NAME regex" as in FilePulse.
type definitions map[string]string

func (d *definitions) UnmarshalJSON(data []byte) error {
	if gjson.ParseBytes(data).IsObject() {
		return conf.Decode(data, (*map[string]string)(d))
	}
	var entries []string
	if err := conf.Decode(data, &entries); err != nil {
		return err
	}
	*d = definitions{}
	for line := range strings.Lines(strings.Join(entries, "\n")) {
		name, pattern, found := strings.Cut(strings.TrimSpace(line), " ")
		if found {
			(*d)[name] = strings.TrimSpace(pattern)
		} else if name != "" {
			return errors.New(`write each as a name, a space and a pattern, or use an object such as {"TICKET": "[A-Z]+-[0-9]+"}`)
		}
	}
	return nil
}

func (f *grokFilter) prepare(_ expression.Scope, problems *conf.Problems) {
	requireField(problems, "source", f.Source)
	refuseWildcard(problems, "target", f.Target)
	option, patterns := "pattern", f.Pattern
	if len(f.Patterns) > 0 {
		option, patterns = "patterns", f.Patterns
	} else if len(f.Match) > 0 {
		option, patterns = "match", f.Match
	}
	if len(patterns) == 0 {
		problems.Add(option, `is missing; give one such as "%%{LOGLEVEL:level} %%{GREEDYDATA:text}"`)
	} else if len(patterns) < len(f.Pattern)+len(f.Patterns)+len(f.Match) {
		problems.Add(option, "pattern, patterns and match are names for one option; keep one")
	}
	library := grok.NewLibrary(f.PatternDefinitions)
	for i, pattern := range patterns {
		m, err := f.compile(library, pattern)
		if f.matchers = append(f.matchers, m); len(patterns) == 1 {
			problems.Merge(option, err)
		} else {
			problems.Merge(fmt.Sprintf("%s[%d]", option, i), err)
		}
	}
	f.noMatch = fmt.Errorf("field %q does not match the grok pattern", f.Source)
}

func (f *grokFilter) compile(library grok.Library, pattern string) (matcher, error) {
	compiled, err := library.Compile(pattern, f.NamedCapturesOnly)
	if err != nil {
		return matcher{}, err
	}
	m := matcher{Pattern: compiled}
	for _, capture := range compiled.Captures() {
		name, err := jsonedit.ParsePath(capture.Field)
		if err != nil || name.HasWildcard() {
			return matcher{}, fmt.Errorf("%q is not a field; write it as user.name", capture.Field)
		}
		d := destination{field: f.Target.Join(name)}
		d.overwrite = f.Overwrite.has(name) || f.Overwrite.has(d.field)
		if capture.Type != "" {
			var known bool
			if d.conversion, known = conversionTo(strings.ToLower(capture.Type)); !known {
				return matcher{}, fmt.Errorf("unknown type %q for %s; use int, float, boolean or string", capture.Type, capture.Field)
			}
		}
		m.destinations = append(m.destinations, d)
	}
	return m, nil
}

func (f *grokFilter) apply(r *run) error {
	value, err := r.doc.Get(f.Source)
	switch {
	case err != nil:
		return err
	case isNone(value):
		return f.missing(f.Source)
	case jsonedit.IsObject(value) || jsonedit.IsArray(value):
		return fmt.Errorf("field %q is not text", f.Source)
	}
	text, outcome := jsonedit.Text(value), f.noMatch
	for _, m := range f.matchers {
		spans := m.Find(text)
		if spans == nil {
			continue
		}
		if outcome = m.store(&r.doc, text, spans); outcome != nil || f.BreakOnFirstPattern {
			break
		}
	}
	return outcome
}

func (m matcher) store(doc *jsonedit.Object, text string, spans []int) error {
	for i, d := range m.destinations {
		start, end := spans[2*i], spans[2*i+1]
		// An empty capture makes no field, but it does overwrite the text that it was cut from.
		if start < 0 || start == end && (!d.overwrite || d.conversion.convert != nil) {
			continue
		}
		value := jsonedit.Quote(text[start:end])
		if d.conversion.convert != nil {
			if value = d.conversion.convert(value); value == "" {
				return fmt.Errorf("the capture %q cannot be read as %s", d.field, d.conversion.noun)
			}
		}
		if err := put(doc, d.field, value, d.overwrite); err != nil {
			return err
		}
	}
	return nil
}

func (f *grokFilter) effect() effect {
	var e effect
	consumesSource := false
	for _, m := range f.matchers {
		for _, d := range m.destinations {
			e.writes = append(e.writes, d.field)
			consumesSource = consumesSource || d.overwrite && d.field.Equal(f.Source)
		}
	}
	// A source that stays holds the captured values anyway. And a capture that is only excluded
	// later is a working field, such as the text of a date, and no secret.
	e.origins = func(s secret) []secret {
		if !consumesSource || !s.masked || !slices.ContainsFunc(e.writes, s.field.Overlaps) {
			return nil
		}
		return []secret{s.at(f.Source)}
	}
	return e
}
