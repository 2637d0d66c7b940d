package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/replay"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
)

type replayCommand struct {
	Rescued    bool              `help:"Replay the rescued documents, not the dead letters."`
	Index      []string          `placeholder:"NAME" help:"With --rescued, look in these indices too, such as one that the config no longer names."`
	Topic      []string          `placeholder:"NAME" help:"Only records of these topics."`
	Since      timeformat.Moment `placeholder:"TIME" help:"Only letters written, or rescued records stamped, from this time, date or age (2h) on."`
	Until      timeformat.Moment `placeholder:"TIME" help:"Only those before this."`
	Reason     string            `placeholder:"TEXT" help:"Only those whose reason has this text."`
	DryRun     bool              `help:"Say what would be sent, and write nothing."`
	OutOfOrder bool              `help:"Also write what cannot be put in order with later writes to its id."`
	Partial    bool              `help:"If Kafka no longer has a record, also write from a letter that lacks what filters hide."`
	Force      bool              `help:"Replay even with another indexer than the group's."`
	Rate       rateFlag          `embed:""`
	JSON       bool              `help:"Print the report as JSON."`
}

func (c replayCommand) Run(in *invocation) error {
	if err := checkPeriod(c.Since, c.Until); err != nil {
		return err
	}
	if len(c.Index) > 0 && !c.Rescued {
		return usageError{errors.New("--index says where rescued documents are; add --rescued")}
	}
	more, err := indexPatterns(c.Index)
	if err != nil {
		return err
	}
	a, err := c.Rate.newApp(in, app.TopicsIfNamed)
	if err != nil {
		return err
	}
	report, err := a.Replay(in.ctx, replay.Options{
		Rescued: c.Rescued, Topics: c.Topic, Since: c.Since.Time, Until: c.Until.Time, Reason: c.Reason,
		DryRun: c.DryRun, Force: c.Force, OutOfOrder: c.OutOfOrder, Partial: c.Partial,
	}, more, in.stderr)
	switch {
	case err != nil && report.Selected == 0:
	case c.JSON:
		err = errors.Join(err, in.printJSON(report))
	default:
		c.print(in.stdout, report)
	}
	if err != nil {
		return in.explainStop(err)
	}
	if report.Selected == 0 && len(c.Topic) > 0 {
		fmt.Fprintln(in.stderr, "Nothing matches; check the spelling of --topic.")
	}
	if len(report.Remaining) > 0 && !c.DryRun {
		return errFinding
	}
	return nil
}

func (c replayCommand) print(w io.Writer, r replay.Report) {
	kind, stored := "dead letters", "stored"
	if c.Rescued {
		kind, stored = "rescued documents", "stored whole"
	}
	if c.DryRun {
		fmt.Fprintln(w, "A dry run: nothing was written, and the engine has yet to accept what would be sent.")
		stored = "would be sent"
	}
	printCount(w, r.Selected, kind)
	printCount(w, r.Stored, stored)
	printIfAny(w, r.Rescued, "stored as rescued documents")
	printIfAny(w, r.Dropped, "dropped on purpose")
	printIfAny(w, r.Superseded, "superseded by another write to their id")
	printIfAny(w, r.Failed, "still failing")
	printIfAny(w, r.Held, "held back")
	if len(r.Remaining) > 0 {
		fmt.Fprintln(w, "\nremaining:")
	}
	for _, remainder := range r.Remaining {
		printCount(w, remainder.Count, terminal.Line(fmt.Sprintf("%s (such as %s)", remainder.Reason, remainder.Example)))
	}
}
