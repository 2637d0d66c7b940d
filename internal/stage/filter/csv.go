package filter

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

type csvFilter struct {
	common
	extraction
	Columns   []string          `json:"columns"`
	Separator string            `json:"separator"`
	Quote     string            `json:"quote"`
	Convert   map[string]string `json:"convert"`

	table table
}

func (f *csvFilter) prepare(problems *conf.Problems) {
	f.check(problems)
	if len(f.Columns) == 1 {
		f.Columns = splitOutsideBrackets(f.Columns[0])
	}
	var err error
	f.table, err = f.newTable(typed(problems, f.Columns, f.Convert))
	problems.Merge("columns", err)
	for i, name := range f.Columns {
		if slices.Index(f.Columns, name) < i {
			problems.Add("columns", "names %q twice; give each column a name of its own", name)
		}
	}
	if f.Separator == "" || f.Separator == f.Quote || strings.ContainsAny(f.Separator, "\r\n") {
		problems.Add("separator", `must be the text between two values, such as ";" or "\t"`)
	}
	f.open = len(f.Columns) == 0
}

func (f *csvFilter) apply(r *run) error {
	text, found, err := f.read(&r.doc)
	if !found {
		return err
	}
	text = strings.TrimRight(strings.TrimPrefix(text, "\uFEFF"), "\r\n")
	values, multiline := r.parsed.blank(&f.table), strings.Contains(text, "\n")
	for i, more := 0, true; more && r.parsed.pairs.Len() <= maxPairs; i++ {
		var cell string
		rest, quoted := strings.CutPrefix(text, f.Quote)
		if quoted = quoted && f.Quote != ""; quoted {
			cell, text, more, err = f.cutQuoted(rest)
		} else if cell, text, more = strings.Cut(text, f.Separator); multiline && strings.Contains(cell, "\n") {
			err = errors.New("a second row begins; split the rows first")
		}
		switch {
		case err != nil:
			return fmt.Errorf("field %q is not one row of CSV: in column %d, %w", f.Source, i+1, err)
		case cell == "" && !quoted:
		case i >= len(values):
			if err := f.addPair(r, "column"+strconv.Itoa(i+1), cell); err != nil {
				return err
			}
		default:
			if values[i], err = f.table.columns[i].value(cell); err != nil {
				return err
			}
		}
	}
	if err := f.table.store(&r.doc, values); err != nil {
		return err
	}
	return f.storePairs(r)
}

// cutQuoted is strings.Cut for a value whose opening quote has been read.
func (f *csvFilter) cutQuoted(text string) (cell, rest string, more bool, err error) {
	end, doubled := 0, false
	for {
		length := strings.Index(text[end:], f.Quote)
		if length < 0 {
			return "", "", false, errors.New("a quote is not closed")
		}
		end += length
		if rest = text[end+len(f.Quote):]; !strings.HasPrefix(rest, f.Quote) {
			break
		}
		end, doubled = end+2*len(f.Quote), true
	}
	if cell = text[:end]; doubled {
		cell = strings.ReplaceAll(cell, f.Quote+f.Quote, f.Quote)
	}
	if rest, more = strings.CutPrefix(rest, f.Separator); !more && rest != "" {
		return "", "", false, errors.New("text follows the closing quote")
	}
	return cell, rest, more, nil
}
