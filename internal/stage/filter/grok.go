package filter

import (
	"fmt"
	"maps"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/grok"
)

type grokFilter struct {
	common
	extraction
	Pattern             []string    `json:"pattern"`
	Patterns            []string    `json:"patterns"`
	Match               []string    `json:"match"`
	PatternDefinitions  definitions `json:"patternDefinitions"`
	PatternsDir         []string    `json:"patternsDir"`
	NamedCapturesOnly   bool        `json:"namedCapturesOnly"`
	BreakOnFirstPattern bool        `json:"breakOnFirstPattern"`

	matchers []matcher
	noMatch  error
	loaded   []string
}

// matcher is a pattern, and where each of its captures goes.
type matcher struct {
	*grok.Pattern
	table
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
	lines := strings.Split(strings.Join(entries, "\n"), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	*d = definitions{}
	return grok.Library(*d).Read(strings.Join(lines, "\n"))
}

func (f *grokFilter) prepare(problems *conf.Problems) {
	f.check(problems)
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
	library := grok.NewLibrary()
	for _, path := range f.PatternsDir {
		files, err := library.Load(path)
		if f.loaded = append(f.loaded, files...); err != nil {
			problems.Merge("patternsDir", err)
			return
		}
	}
	maps.Copy(library, f.PatternDefinitions)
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

func (f *grokFilter) files() []string { return f.loaded }

func (f *grokFilter) compile(library grok.Library, pattern string) (matcher, error) {
	compiled, err := library.Compile(pattern, f.NamedCapturesOnly)
	if err != nil {
		return matcher{}, err
	}
	var names []columnName
	for _, capture := range compiled.Captures() {
		names = append(names, columnName{capture.Field, capture.Type})
	}
	t, err := f.newTable(names)
	for i, c := range t.columns {
		if c.conversion.noun == wholeNoun {
			t.columns[i].conversion.convert = cutToInteger
		}
	}
	return matcher{compiled, t}, err
}

// cutToInteger drops a fraction, as Logstash does with %{NUMBER:n:int}.
func cutToInteger(value string) string {
	whole, _, _ := strings.Cut(toNumber(value), ".")
	if whole == "-0" {
		return "0"
	}
	return whole
}

func (f *grokFilter) apply(r *run) error {
	text, found, err := f.read(&r.doc)
	if !found {
		return err
	}
	outcome := f.noMatch
	for i := range f.matchers {
		m := &f.matchers[i]
		spans, err := r.parsed.matcher.Find(m.Pattern, text)
		if err != nil {
			return fmt.Errorf("field %q: %w", f.Source, err)
		} else if spans == nil {
			continue
		}
		if outcome = m.storeCaptures(r, text, spans[2:]); outcome != nil || f.BreakOnFirstPattern {
			break
		}
	}
	return outcome
}

func (m *matcher) storeCaptures(r *run, text string, spans []int) (err error) {
	values := r.parsed.blank(&m.table)
	for i := range m.columns {
		c, start, end := &m.columns[i], spans[2*i], spans[2*i+1]
		// An empty capture makes no field, but it does overwrite the text that it was cut from.
		if start < 0 || start == end && !c.overwrite {
			continue
		}
		if values[i], err = c.value(text[start:end]); err != nil {
			return err
		}
	}
	return m.store(&r.doc, values)
}
