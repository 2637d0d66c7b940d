package filter

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

type dissectFilter struct {
	common
	extraction
	Pattern string            `json:"pattern"`
	Convert map[string]string `json:"convert"`

	// prefix is the text before the first section.
	prefix   string
	sections []section
	table    table
	// joins has the sections that make up each column, and lookups those of each field that the text names.
	joins   [][]int
	lookups []lookup
	noMatch error
}

// section is one %{…} of a pattern.
type section struct {
	// modifier is "", or one of + ? * &.
	modifier, name string
	order          int
	// padded is set if the delimiter may be repeated.
	padded bool
	// before and after are the delimiters around it.
	before, after string
}

type lookup struct{ key, value int }

var dissectSection = regexp.MustCompile(`%\{([+?*&]?)([^{}]*?)(?:/(\d{1,4}))?(->)?\}`)

func (f *dissectFilter) prepare(problems *conf.Problems) {
	f.check(problems)
	err := f.readSections()
	if err == nil {
		var fields []string
		if fields, err = f.groupSections(); err == nil {
			f.table, err = f.newTable(typed(problems, fields, f.Convert))
		}
	}
	problems.Merge("pattern", err)
	f.open = len(f.lookups) > 0
	f.noMatch = fmt.Errorf("field %q does not match the dissect pattern", f.Source)
}

func (f *dissectFilter) readSections() error {
	found, delimiters := dissectSection.FindAllStringSubmatch(f.Pattern, -1), dissectSection.Split(f.Pattern, -1)
	switch {
	case slices.ContainsFunc(delimiters, func(d string) bool { return strings.Contains(d, "%{") }):
		return errors.New("a %{ is not closed")
	case len(found) == 0:
		return errors.New(`names no field; give one such as "%{level} [%{thread}] %{message}"`)
	}
	f.prefix = delimiters[0]
	for i, parts := range found {
		if i > 0 && delimiters[i] == "" {
			return fmt.Errorf("nothing tells where %s ends and %s begins; put the text between them into the pattern", found[i-1][0], parts[0])
		}
		order, _ := strconv.Atoi(parts[3])
		f.sections = append(f.sections, section{parts[1], parts[2], order, parts[4] != "", delimiters[i], delimiters[i+1]})
	}
	return nil
}

// groupSections fills joins and lookups, and returns the name of each column.
func (f *dissectFilter) groupSections() (fields []string, err error) {
	for i, s := range f.sections {
		switch at := slices.Index(fields, s.name); {
		case s.name == "" || s.modifier == "?" || s.modifier == "*":
		case s.modifier == "&":
			key := slices.IndexFunc(f.sections, func(other section) bool { return other.name == s.name && other.modifier != "&" })
			if key < 0 {
				return nil, fmt.Errorf("%%{&%s} takes its name from %%{?%[1]s}, which the pattern lacks", s.name)
			}
			f.lookups = append(f.lookups, lookup{key, i})
		case at < 0:
			fields, f.joins = append(fields, s.name), append(f.joins, []int{i})
		case s.modifier == "+" || f.sections[f.joins[at][0]].modifier == "+":
			f.joins[at] = append(f.joins[at], i)
		default:
			return nil, fmt.Errorf("%%{%s} occurs twice; write %%{+%[1]s} to join the two texts, or %%{} to skip one", s.name)
		}
	}
	for _, join := range f.joins {
		slices.SortStableFunc(join, func(a, b int) int {
			first, second := f.sections[a], f.sections[b]
			return cmp.Or(cmp.Compare(first.modifier, second.modifier), cmp.Compare(first.order, second.order))
		})
	}
	return fields, nil
}

func (f *dissectFilter) apply(r *run) error {
	text, found, err := f.read(&r.doc)
	if !found {
		return err
	}
	if r.parsed.pieces, found = f.cut(r.parsed.pieces[:0], text); !found {
		return f.noMatch
	}
	pieces, values := r.parsed.pieces, r.parsed.blank(&f.table)
	for i, join := range f.joins {
		if values[i], err = f.table.columns[i].value(f.joined(pieces, join)); err != nil {
			return err
		}
	}
	for _, l := range f.lookups {
		if pieces[l.key] != "" {
			r.parsed.pairs.Add(pieces[l.key], pieces[l.value])
		}
	}
	if err := f.table.store(&r.doc, values); err != nil {
		return err
	}
	return f.storePairs(r)
}

func (f *dissectFilter) joined(pieces []string, sections []int) string {
	parts := append(make([]string, 0, 8), pieces[sections[0]])
	for _, at := range sections[1:] {
		parts = append(parts, cmp.Or(f.sections[at].before, " "), pieces[at])
	}
	return strings.Join(parts, "")
}

// cut appends the text of each section.
func (f *dissectFilter) cut(pieces []string, text string) (_ []string, matches bool) {
	text, matches = strings.CutPrefix(text, f.prefix)
	for i := 0; i < len(f.sections) && matches; i++ {
		s, piece := &f.sections[i], text
		if s.after != "" {
			piece, text, matches = strings.Cut(text, s.after)
			for more := s.padded; more; {
				text, more = strings.CutPrefix(text, s.after)
			}
		}
		pieces = append(pieces, piece)
	}
	return pieces, matches
}
