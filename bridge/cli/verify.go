package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/verify"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
)

// printedRanges bounds the ranges in the text. JSON has more.
const printedRanges = 50

type verifyCommand struct {
	Topic      []string          `placeholder:"NAME" help:"Only these topics."`
	Range      []string          `placeholder:"TOPIC/N@FIRST-LAST" help:"Only these offsets, as in orders/3@10-19 or orders/3@10-."`
	Since      timeformat.Moment `placeholder:"TIME" help:"Only records stamped from this time, date or age (2h) on."`
	Until      timeformat.Moment `placeholder:"TIME" help:"Only records stamped before this."`
	Repair     bool              `help:"Index what is missing, and delete duplicates and stale copies. Needs --range or --since."`
	Force      bool              `help:"Repair even with another indexer than the group's."`
	ByPosition bool              `help:"Call a custom indexer only for records that have no document under their position id."`
	JSON       bool              `help:"Print the report as JSON."`
}

func (c verifyCommand) Run(in *invocation) error {
	opts := verify.Options{Topics: c.Topic, Since: c.Since.Time, Until: c.Until.Time, Repair: c.Repair, Force: c.Force}
	for _, text := range c.Range {
		r, err := offsets.ParseRange(text)
		if err != nil {
			return usageError{fmt.Errorf("--range: %w", err)}
		}
		opts.Ranges = append(opts.Ranges, r)
	}
	if err := checkPeriod(c.Since, c.Until); err != nil {
		return err
	}
	if c.Repair && len(c.Range) == 0 && c.Since.IsZero() {
		return usageError{errors.New("--repair needs --range or --since, because a missing document may have been deleted on purpose; run verify to see the ranges")}
	}
	all, err := in.load(app.Topics)
	if err != nil {
		return err
	}
	if a, err := all.One(); err == nil {
		return c.verify(in, a, opts)
	} else if c.Repair || len(c.Topic)+len(c.Range) > 0 {
		return fmt.Errorf("with --repair, --topic or --range, %w", err)
	}
	var finding error
	for i := 0; i < len(all) && in.ctx.Err() == nil; i++ {
		if !c.JSON {
			fmt.Fprintln(in.stdout, "Pipeline", all[i].Name())
		}
		if err := c.verify(in, all[i], opts); err != nil {
			in.report(fmt.Errorf("pipeline %s: %w", all[i].Name(), err))
			finding = errFinding
		}
	}
	return cmp.Or(finding, in.explainStop(nil))
}

func (c verifyCommand) verify(in *invocation, a *app.App, opts verify.Options) error {
	if c.ByPosition {
		var err error
		if opts.StandIn, err = a.StandIn(); err != nil {
			return usageError{fmt.Errorf("--by-position: %w", err)}
		}
	}
	report, err := a.Verify(in.ctx, opts, in.stderr)
	switch {
	case errors.Is(err, verify.ErrNotRead):
		return usageError{err}
	case err != nil:
		return in.explainStop(err)
	case c.JSON:
		err = in.printJSON(struct {
			Pipeline string `json:"pipeline,omitempty"`
			verify.Report
		}{a.Name(), report})
	default:
		c.print(in.stdout, report)
	}
	if err == nil && report.Flaws() > 0 {
		return errFinding
	}
	return err
}

func (c verifyCommand) print(w io.Writer, r verify.Report) {
	printCount(w, r.Records, "records verified")
	printCount(w, r.Indexed, "indexed")
	printIfAny(w, r.Rescued, "rescued")
	printIfAny(w, r.DeadLettered, "dead-lettered")
	printIfAny(w, r.Dropped, "dropped on purpose")
	printIfAny(w, r.Superseded, "superseded by another write to their id")
	for _, doubt := range slices.Sorted(maps.Keys(r.Doubts)) {
		printCount(w, r.Doubts[doubt], "unverifiable: "+doubt.Explanation())
	}
	printIfAny(w, r.Duplicated, "duplicated: stored more than once")
	printIfAny(w, r.Stale, "stale: an index behind the alias keeps an older or deleted document")
	printCount(w, r.Missing, "missing")
	if c.Repair {
		printCount(w, r.Repaired, "repaired, and counted above as they are now")
	}
	printIfAny(w, r.Uncommitted, "offsets left out: the group has not committed them yet")
	printIfAny(w, r.Expired, "offsets left out: Kafka no longer has them")
	printRanges(w, "missing", r.MissingRanges)
	printRanges(w, "duplicated or stale", r.CopiedRanges)
	if len(r.Unrepaired) > 0 {
		fmt.Fprintln(w, "\nnot repaired:")
	}
	for _, left := range r.Unrepaired {
		printCount(w, left.Count, terminal.Line(fmt.Sprintf("%s (as in %s)", left.Reason, left.Example)))
	}
	if flawed := slices.Concat(r.MissingRanges, r.CopiedRanges); !c.Repair && len(flawed) > 0 {
		fmt.Fprintf(w, "\nTo mend them, add --repair with --since or with each range, as in --range %s\n", flawed[0].Range())
	}
	if c.Repair && r.DeadLettered > 0 {
		fmt.Fprintln(w, "\nA repair leaves dead letters to kebridge replay.")
	}
	if c.Repair && r.Unverifiable > 0 {
		fmt.Fprintln(w, "\nA repair leaves unverifiable records alone, since they may be stored. To write them anyway, use kebridge run --from.")
	}
}

func printRanges(w io.Writer, title string, spans []verify.Span) {
	if len(spans) > 0 {
		fmt.Fprintf(w, "\n%s:\n", title)
	}
	for _, span := range spans[:min(len(spans), printedRanges)] {
		printCount(w, span.Records, span.Range().String())
	}
	if len(spans) > printedRanges {
		fmt.Fprintln(w, "and more ranges; --json lists them")
	}
}
