package chaos

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// Report is the result of one workload.
type Report struct {
	Workload string
	Messages Messages
	// Checked counts the documents and dead letters that were read back.
	Checked int
	// Faults counts the faults, each of which met at least one request.
	Faults int
	// Redelivered counts the writes that reached the engine from one process after another had sent them.
	Redelivered int
	// NeedsRedelivery is set where the faults must have caused some.
	NeedsRedelivery bool
	Findings        Findings
}

// Messages counts what was produced. Keyed includes Deletes.
type Messages struct{ Total, Keyed, Deletes, Rescues, DeadLetters int }

func (c *Messages) count(m message) {
	c.Total++
	if m.Key != nil {
		c.Keyed++
	}
	switch m.fate {
	case deleted:
		c.Deletes++
	case rescued:
		c.Rescues++
	case deadLettered:
		c.DeadLetters++
	case stored:
	}
}

// Findings lists the ids at which the engine differs from the model.
type Findings struct {
	Lost []string
	// Duplicated holds second copies of a message.
	Duplicated []string
	Altered    []string
	// Reordered holds the keys left with a write that a later write or delete should have replaced.
	Reordered []string
	// Invented holds what no message accounts for.
	Invented []string
}

type finding struct {
	kind string
	ids  []string
}

func (f Findings) byKind() []finding {
	return []finding{{"lost", f.Lost}, {"duplicated", f.Duplicated}, {"altered", f.Altered}, {"reordered", f.Reordered}, {"invented", f.Invented}}
}

// Err returns an error for each kind of finding, and for a run that proves less than it set out to.
func (r Report) Err() error {
	const examples = 5
	var problems []error
	for _, f := range r.Findings.byKind() {
		if len(f.ids) > 0 {
			problems = append(problems, fmt.Errorf("%s: %d %s, such as %q", r.Workload, len(f.ids), f.kind, f.ids[:min(len(f.ids), examples)]))
		}
	}
	if r.NeedsRedelivery && r.Redelivered == 0 {
		problems = append(problems, fmt.Errorf("%s: no message was delivered twice, so the run shows nothing about duplicates", r.Workload))
	}
	return errors.Join(problems...)
}

// Print writes the reports as a table, with a column for each.
func Print(out io.Writer, reports []Report) error {
	var labels []string
	cells := map[string][]string{}
	add := func(label string, value any) {
		if cells[label] == nil {
			labels = append(labels, label)
		}
		cells[label] = append(cells[label], fmt.Sprint(value))
	}
	for _, r := range reports {
		add("workload", r.Workload)
		add("messages", r.Messages.Total)
		add("  with a key", r.Messages.Keyed)
		add("  deletes", r.Messages.Deletes)
		add("  to be rescued", r.Messages.Rescues)
		add("  to be dead letters", r.Messages.DeadLetters)
		add("faults", r.Faults)
		add("redelivered", r.Redelivered)
		add("read back", r.Checked)
		for _, f := range r.Findings.byKind() {
			add(f.kind, len(f.ids))
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, label := range labels {
		fmt.Fprintf(table, "%s\t%s\n", label, strings.Join(cells[label], "\t"))
	}
	return table.Flush()
}
