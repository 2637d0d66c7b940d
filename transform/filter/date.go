package filter

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // the container has no zone files

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/timeformat"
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

func (f *dateFilter) prepare(_ expression.Scope, problems *conf.Problems) {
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

	if offset, err := time.Parse("Z07:00", f.Timezone); err == nil {
		_, seconds := offset.Zone()
		f.zone = time.FixedZone("", seconds)
	} else if f.zone, err = time.LoadLocation(f.Timezone); err != nil || f.Timezone == "Local" {
		problems.Add("timezone", "unknown zone %q; write a name such as Europe/Paris, or an offset such as +02:00", f.Timezone)
	}
}

func (f *dateFilter) apply(r *run) error {
	return f.derive(&r.doc, func(value string) (dates string, err error) {
		dates = jsonedit.MapLeaves(value, func(leaf string) string {
			date := f.reformat(leaf, r.message.Timestamp)
			if date == "" && err == nil {
				err = fmt.Errorf("field %q is not a date in the format %s", f.Field, strings.Join(f.Formats, " or "))
			}
			return date
		})
		return dates, err
	})
}

// reformat returns "" if no format fits.
func (f *dateFilter) reformat(value string, recorded time.Time) string {
	if value == "null" {
		return value
	}
	text := jsonedit.Text(value)
	for _, format := range f.inputs {
		if t, ok := format.Parse(text, f.zone, recorded); ok && f.output.IsNumber() {
			return f.output.Text(t)
		} else if ok {
			return jsonedit.Quote(f.output.Text(t))
		}
	}
	return ""
}
