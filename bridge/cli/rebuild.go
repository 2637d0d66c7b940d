package cli

import (
	"fmt"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/rebuild"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

type rebuildCommand struct {
	Index  string   `placeholder:"NAME" help:"The index, alias or data stream, if it is not the default one."`
	DryRun bool     `xor:"mode" help:"Tell the plan, the counts and the disk that it needs, and change nothing."`
	Abort  bool     `xor:"mode" help:"Only clear up after a rebuild that was killed."`
	Force  bool     `help:"Copy values that the filters hide, and swap even if more documents need a rescue than before."`
	Rate   rateFlag `embed:""`
	JSON   bool     `help:"Print the report as JSON."`
}

func (c rebuildCommand) Run(in *invocation) error {
	a, err := c.Rate.newApp(in, app.TopicsIfNamed)
	if err != nil {
		return err
	}
	report, err := a.Rebuild(in.ctx, rebuild.Options{Name: strings.ToLower(c.Index), DryRun: c.DryRun, Abort: c.Abort, Force: c.Force}, in.stderr)
	switch {
	case err != nil:
		return err
	case c.JSON:
		return in.printJSON(report)
	}
	for _, line := range c.describe(report) {
		fmt.Fprintln(in.stdout, terminal.Line(line))
	}
	return nil
}

func (c rebuildCommand) describe(r rebuild.Report) (lines []string) {
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	if r.Cleared != "" {
		say("Cleared up: %s.", r.Cleared)
	} else if c.Abort {
		say("No rebuild of %s had left anything behind.", r.Name)
	}
	if r.Kind == "" {
		return lines
	}
	subject := fmt.Sprintf("The %s %s", r.Kind, r.Name)
	if r.Kind != rebuild.Index {
		subject += " writes to " + r.Old + ", which"
	}
	say("%s has %s (%s rescued) in %s.", subject, terminal.Count(r.Documents, "document"), terminal.Digits(r.Rescued), megabytes(r.Bytes))
	for _, difference := range r.Differences {
		say("  %s", difference)
	}
	switch rolls := r.Kept == ""; {
	case rolls && c.DryRun:
		say("A rebuild would roll it over. Only the documents from then on get today's mapping. Nothing was changed.")
	case rolls:
		say("It has rolled over to %s. The documents from now on get today's mapping.", r.New)
	case c.DryRun:
		say("A rebuild would copy them to %s, and then point %s at that.", r.New, strings.Join(append([]string{r.Name}, r.Aliases...), ", "))
		if r.Kind == rebuild.Index {
			say("An alias would take the index's place, so its open scrolls would end, and searches in that moment could fail.")
		}
		say("It needs about %s of free disk, replicas included. The old data would stay in %s. Nothing was changed.", megabytes(r.DiskBytes), r.Kept)
	default:
		say("%s now stands for %s, which has them all (%s rescued) in %s. Writes waited for %d ms.", r.Name, r.New, terminal.Digits(r.RescuedAfter), megabytes(r.BytesAfter), r.BlockedMillis)
		say("The old data stays in %s, hidden and read-only. When you no longer need it, delete that index.", r.Kept)
	}
	return lines
}

func megabytes(bytes int64) string { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }
