package filter

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
)

type dateFilter struct {
	common
	derivation
	Formats      []string `json:"formats"`
	Timezone     string   `json:"timezone"`
	OutputFormat string   `json:"outputFormat"`

	inputs []timeformat.Format
	output timeformat.Format
	zone   *time.Location
}

func (f *dateFilter) prepare(problems *conf.Problems) {
	f.check(problems)
	if len(f.Formats) == 0 {
		problems.Add("formats", `is empty; list at least one, such as "ISO8601"`)
	}
	for i, text := range f.Formats {
		format, err := timeformat.Compile(text)
		if err == nil {
			err = format.CanParse()
		}
		problems.Merge(fmt.Sprintf("formats[%d]", i), err)
		f.inputs = append(f.inputs, format)
	}
	var err error
	f.output, err = timeformat.Compile(f.OutputFormat)
	problems.Merge("outputFormat", err)
	f.zone, err = timeformat.Zone(f.Timezone)
	problems.Merge("timezone", err)
}

func (f *dateFilter) apply(r *run) error {
	return f.derive(&r.doc, func(value string) (dates string, err error) {
		dates = jsonedit.MapLeaves(value, func(leaf string) string {
			date, refusal := f.reformat(leaf, r.message.Timestamp)
			err = cmp.Or(err, refusal)
			return date
		})
		return dates, err
	})
}

func (f *dateFilter) reformat(value string, recorded time.Time) (string, error) {
	if value == "null" {
		return value, nil
	}
	text, unclearZone := jsonedit.Text(value), false
	for _, format := range f.inputs {
		switch t, err := format.Parse(text, f.zone, recorded); {
		case err != nil:
			unclearZone = unclearZone || errors.Is(err, timeformat.ErrZone)
		case f.output.IsNumber():
			return f.output.Text(t), nil
		default:
			return jsonedit.Quote(f.output.Text(t)), nil
		}
	}
	if unclearZone {
		return "", fmt.Errorf("field %q: %w; set timezone to the place that uses it, such as America/Chicago for CST", f.Field, timeformat.ErrZone)
	}
	return "", fmt.Errorf("field %q is not a date in the format %s", f.Field, strings.Join(f.Formats, " or "))
}
