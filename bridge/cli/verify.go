package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/timearg"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/verify"
)

// printedRanges bounds the missing ranges in the text. JSON has more.
const printedRanges = 50

type verifyCommand struct {
	Topic  []string     `placeholder:"NAME" help:"Only these topics."`
	Range  []string     `placeholder:"TOPIC/N@FIRST-LAST" help:"Only these offsets, as in orders/3@10-19 or orders/3@10-."`
	Since  timearg.Time `placeholder:"TIME" help:"Only records stamped from this time, date or age (2h) on."`
	Until  timearg.Time `placeholder:"TIME" help:"Only records stamped before this."`
	Repair bool         `help:"Index what is missing. Needs --range or --since."`
	Force  bool         `help:"Repair even with another indexer than the group's."`
	JSON   bool         `help:"Print the report as JSON."`
}

func (c verifyCommand) Run(in *invocation) error {
	opts := verify.Options{Topics: c.Topic, Since: c.Since.Time, Until: c.Until.Time, Repair: c.Repair, Force: c.Force}
	for _, text := range c.Range {
		r, err := kafkaread.ParseRange(text)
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
	a, err := in.newApp()
	if err != nil {
		return err
	}
	report, err := a.Verify(in.ctx, opts, in.stderr)
	switch {
	case errors.Is(err, verify.ErrNotRead):
		return usageError{err}
	case err != nil:
		return in.explainStop(err)
	case c.JSON:
		err = in.printJSON(report)
	default:
		c.print(in.stdout, report)
	}
	if err == nil && report.Missing > 0 {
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
	printIfAny(w, r.Doubts[verify.EngineID], "unverifiable: their ids are left to the engine")
	printIfAny(w, r.Doubts[verify.BeforeTakeover], "unverifiable: from before this bridge took over the group")
	printIfAny(w, r.Doubts[verify.Reworked], "unverifiable: a script, an ingest pipeline or the indexer may have changed the document")
	printCount(w, r.Missing, "missing")
	if c.Repair {
		printCount(w, r.Repaired, "repaired, and counted above as they are now")
	}
	printIfAny(w, r.Uncommitted, "offsets left out: the group has not committed them yet")
	printIfAny(w, r.Expired, "offsets left out: Kafka no longer has them")
	if r.Missing == 0 {
		return
	}
	fmt.Fprintln(w, "\nmissing:")
	for _, span := range r.MissingRanges[:min(len(r.MissingRanges), printedRanges)] {
		printCount(w, span.Records, span.Range().String())
	}
	if len(r.MissingRanges) > printedRanges {
		fmt.Fprintln(w, "and more ranges; --json lists them")
	}
	if !c.Repair {
		fmt.Fprintf(w, "\nTo index them, add --repair with --since or with each range, as in --range %s\n", r.MissingRanges[0].Range())
	}
}
