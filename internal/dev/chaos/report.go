package chaos

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// Report is the result of one workload.
type Report struct {
	Workload string
	Messages Messages
	// Checked counts the documents and dead letters that were read back.
	Checked int
	// Faults counts the faults, each of which met the workload.
	Faults int
	// Redelivered counts the writes that reached the engine from one process after another had sent them.
	Redelivered int
	// Late counts the writes that reached the engine after a later request had written their id:
	// under keys, with something else.
	Late                                    int
	Rollovers, LeadersMoved, PrimariesMoved int
	// Rebuilds counts the runs of the command that ended well. LongestBlock is the longest write block that they
	// report, and LongestPause how long the instances waited for one.
	Rebuilds                   int
	LongestBlock, LongestPause time.Duration
	// Searches counts those made during the rebuilds, and SearchesCutOff those that failed when the plain index was removed.
	Searches, SearchesCutOff int
	// Rolls and Clustered say that there must have been rollovers, and moves.
	Rolls, Clustered bool
	// Partial is set where only some steps were asked for, which need not show all that a whole run must.
	Partial  bool
	Findings Findings
	// During counts the findings by the faults that were on when their id's last message was made.
	During map[string]int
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
	// Stale holds the keys left with a value that a later write should have replaced.
	Stale []string
	// Resurrected holds the keys that are there although their last message deletes them.
	Resurrected []string
	// Invented holds what no message accounts for.
	Invented []string
}

type finding struct {
	kind string
	ids  []string
}

func (f Findings) byKind() []finding {
	return []finding{{"lost", f.Lost}, {"duplicated", f.Duplicated}, {"altered", f.Altered}, {"stale", f.Stale}, {"resurrected", f.Resurrected}, {"invented", f.Invented}}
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
	for _, faults := range slices.Sorted(maps.Keys(r.During)) {
		problems = append(problems, fmt.Errorf("%s: %d of those were last written during: %s", r.Workload, r.During[faults], faults))
	}
	for _, proof := range []struct {
		missing bool
		what    string
	}{
		{r.Redelivered == 0, "no message was delivered twice"},
		{r.Late == 0, "no write landed late"},
		{r.Rolls && r.Rollovers == 0, "the alias never rolled over"},
		{r.Clustered && r.LeadersMoved == 0, "no leader moved"},
		{r.Clustered && r.PrimariesMoved == 0, "no primary moved"},
	} {
		if proof.missing && !r.Partial {
			problems = append(problems, fmt.Errorf("%s: %s, so the run shows too little", r.Workload, proof.what))
		}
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
		add("landed late", r.Late)
		add("rollovers", r.Rollovers)
		add("leaders moved", r.LeadersMoved)
		add("primaries moved", r.PrimariesMoved)
		add("rebuilds", r.Rebuilds)
		add("  longest block, ms", r.LongestBlock.Milliseconds())
		add("  pause of writes, ms", r.LongestPause.Milliseconds())
		add("  searches meanwhile", r.Searches)
		add("  searches cut off", r.SearchesCutOff)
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
