package preview

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/pretty"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

// Title names the record: by its line if it came from a file.
func (r Result) Title() string {
	if r.File != "" {
		return fmt.Sprintf("%s, line %d", r.File, r.Line)
	} else if r.Line > 0 {
		return fmt.Sprintf("line %d", r.Line)
	}
	return r.Position
}

// Text describes the result in lines that are safe for a terminal.
func (r Result) Text() string {
	var text lines
	text.add("%s: %s", r.Title(), r.Outcome)
	for _, step := range r.Steps {
		text.add("  %s %s: %s", step.Path, step.Filter, strings.TrimSuffix(step.Effect+": "+step.Error, ": "))
		for _, change := range step.Changes {
			if len(change.Before) > 0 {
				text.add("    - %s: %s", change.Field, pretty.Ugly(change.Before))
			}
			if len(change.After) > 0 {
				text.add("    + %s: %s", change.Field, pretty.Ugly(change.After))
			}
		}
	}
	for _, w := range r.Writes {
		text.add("  %s", w.summary())
		if len(w.Document) > 0 {
			text.add("    %s", pretty.Ugly(w.Document))
		}
	}
	return text.String()
}

// DifferenceText describes how the result differs from the expected one.
func (r Result) DifferenceText(changes []Change) string {
	var text lines
	text.add("%s is not as expected:", r.Title())
	for _, change := range changes {
		text.add("  %s: expected %s, got %s", change.Field,
			cmp.Or(string(pretty.Ugly(change.Before)), "nothing"), cmp.Or(string(pretty.Ugly(change.After)), "nothing"))
	}
	return text.String()
}

func (w Write) summary() string {
	if w.Error != "" {
		return strings.TrimSuffix("dead letter for "+w.Index, " for ") + ", at stage " + string(w.Stage) + ": " + w.Error
	}
	parts := []string{fmt.Sprintf("%s in %s", w.Action, w.Index)}
	for _, detail := range [][2]string{
		{"id ", w.ID}, {"id from the ", w.IDFrom}, {"routing ", w.Routing}, {"pipeline ", w.Pipeline}, {"trace ", strings.Join(w.Trace, " ")},
		{"keeping the stored ", strings.Join(w.Unchanged, " ")}, {"without the unknown ", strings.Join(w.Unknown, " ")},
	} {
		if detail[1] != "" {
			parts = append(parts, detail[0]+detail[1])
		}
	}
	if w.Version != nil {
		parts = append(parts, fmt.Sprint("version ", *w.Version))
	}
	if w.Scripted {
		parts = append(parts, "by script")
	}
	return strings.Join(parts, ", ")
}

type lines struct{ strings.Builder }

func (l *lines) add(format string, args ...any) {
	l.WriteString(terminal.Line(fmt.Sprintf(format, args...)) + "\n")
}
