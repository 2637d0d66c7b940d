package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/inspect"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

type statusCommand struct {
	Watch bool `short:"w" help:"Keep reporting, with rates and the time to catch up."`
	JSON  bool `help:"Print JSON."`
	Files bool `help:"Show the files that import has reported to sourceConfig.statusTopic."`
}

const (
	watchInterval = 2 * time.Second
	// watchPatience bounds how old the report on the screen can get.
	watchPatience = 10 * time.Second
	clearScreen   = "\x1b[H\x1b[2J"
)

func (c statusCommand) Run(in *invocation) error {
	if c.Files {
		if c.Watch {
			return usageError{errors.New("--watch does not go with --files")}
		}
		return c.listFiles(in)
	}
	return in.inspecting(nil, func(pipelines inspect.Pipelines) error {
		for meter := (inspect.Meter{}); ; {
			statuses, healthy := c.ask(in.ctx, pipelines), true
			if c.Watch && in.ctx.Err() != nil {
				return nil //nolint:nilerr // a signal is how watching ends
			}
			for i := range statuses {
				meter.Measure(&statuses[i])
				healthy = healthy && statuses[i].Healthy()
			}
			if err := c.print(in, statuses); err != nil {
				return err
			}
			if !c.Watch && !healthy {
				return errFinding
			}
			if !c.Watch || !in.pause(watchInterval) {
				return nil
			}
		}
	})
}

func (c statusCommand) ask(ctx context.Context, pipelines inspect.Pipelines) []inspect.Status {
	if c.Watch {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, watchPatience)
		defer cancel()
	}
	return pipelines.Statuses(ctx, inspect.Servers{Kafka: true, Engine: true})
}

func (c statusCommand) print(in *invocation, statuses []inspect.Status) (err error) {
	if c.JSON {
		for _, status := range statuses {
			err = cmp.Or(err, in.printJSON(status))
		}
		return err
	}
	status := statuses[0]
	if c.Watch && terminal.IsTerminal(in.stdout) {
		fmt.Fprint(in.stdout, clearScreen)
	}
	if c.Watch {
		fmt.Fprintln(in.stdout, "---", timeCell(status.Time, time.DateTime+" MST"))
	}
	defer printAdviceBelow(in.stdout, adviceFor(statuses))
	if len(statuses) > 1 {
		return in.printPipelines(statuses)
	}
	for _, problem := range status.Problems {
		fmt.Fprintln(in.stderr, "kebridge:", terminal.Line(problem))
	}
	if status.Engine != nil {
		_ = in.printCaveats(status.Engine.Caveats) // Healthy covers a partial answer
	}
	if status.Kafka != nil {
		err = in.printProgress(status)
	}
	if status.Engine != nil {
		err = cmp.Or(err, in.printHoldings(status.Engine))
	}
	if status.Kafka != nil && len(status.Kafka.Inexact) > 0 {
		err = cmp.Or(err, in.printInexact(status.Kafka.Inexact))
	}
	return err
}

func adviceFor(statuses []inspect.Status) (next []inspect.Advice) {
	for _, status := range statuses {
		if next = inspect.AddAdvice(next, status.Next...); status.Engine != nil {
			for _, reason := range slices.Concat(status.Engine.Rescued.Reasons, status.Engine.DeadLetters.Reasons) {
				next = inspect.AddAdvice(next, reason.Next...)
			}
		}
	}
	return next
}

func (in *invocation) printProgress(status inspect.Status) error {
	if status.Group == "" {
		return nil // a config for imports
	}
	progress := status.Kafka
	running := terminal.Count(progress.Instances, "instance") + " running"
	if progress.OwnersUnknown {
		running = "instances unknown"
	} else if progress.Stopped() {
		running = "no instance running"
	}
	fmt.Fprintf(in.stdout, "Group %s: %s, lag %s", terminal.Line(status.Group), running, terminal.Digits(progress.Lag))
	heading := []string{"PARTITION", "OWNER", ">COMMITTED", ">END", ">LAG"}
	if rates := progress.Rates; rates != nil {
		fmt.Fprintf(in.stdout, ", %s/s in, %s/s out, %s", rateCell(rates.Produced), rateCell(rates.Consumed), catchUp(rates))
		heading = append(heading, ">IN/S", ">OUT/S", "")
	}
	fmt.Fprint(in.stdout, "\n\n")
	if len(progress.Partitions) == 0 {
		fmt.Fprintln(in.stdout, "None of the topics in sourceConfig.topics exists.")
	}
	rows, lastWhy := newGrid(in.stdout, heading...), ""
	for _, p := range progress.Partitions {
		cells := []string{p.String(), cmp.Or(p.Owner, unknownCell), unknownCell, fmt.Sprint(p.End), terminal.Digits(p.Lag)}
		if p.Committed != nil {
			cells[2] = fmt.Sprint(*p.Committed)
		}
		if p.Rates != nil {
			cells = append(cells, rateCell(p.Rates.Produced), rateCell(p.Rates.Consumed), catchUp(p.Rates))
		}
		if rows.add(cells...); p.Stuck != nil {
			what, why := fmt.Sprint("offset ", p.Stuck.Offset), inspect.Joined(p.Stuck.Reason, p.Stuck.Remedy)
			if p.Stuck.Index != "" {
				what += ", for " + p.Stuck.Index
			}
			if why == lastWhy {
				why = "as above"
			} else {
				lastWhy = why
			}
			waited := roughly(max(status.Time.Sub(p.Stuck.Since), 0).Round(time.Second))
			rows.remark(red, fmt.Sprintf("stuck for %s at %s: %s", waited, what, why))
		}
	}
	err := rows.flush()
	fmt.Fprintln(in.stdout)
	return err
}

func catchUp(rates *inspect.Rates) string {
	switch seconds := rates.CatchUpSeconds; {
	case seconds == nil || *seconds > (365*24*time.Hour).Seconds():
		return "not catching up"
	case *seconds == 0:
		return "caught up"
	default:
		return "catches up in " + roughly(time.Duration(*seconds)*time.Second)
	}
}

func (in *invocation) printHoldings(holdings *inspect.Holdings) error {
	rows := newGrid(in.stdout, "INDEX", ">DOCUMENTS")
	for _, index := range holdings.Indices {
		count := terminal.Digits(index.Documents)
		if index.Closed {
			count = "closed"
		} else if index.Missing {
			count = "missing or closed"
		}
		rows.add(index.Name, count)
	}
	err := cmp.Or(rows.flush(), in.printTally("Rescued", holdings.Rescued))
	title := "Dead letters"
	if holdings.DeadLetterTopic != "" {
		title += " in the topic " + holdings.DeadLetterTopic
	}
	return cmp.Or(err, in.printTally(title, holdings.DeadLetters))
}

func (in *invocation) printTally(title string, tally inspect.Tally) error {
	fmt.Fprintf(in.stdout, "\n%s: %s\n", title, terminal.Digits(tally.Total))
	rows, rest := newGrid(in.stdout, ">COUNT", "LATEST", "REASON"), tally.Total
	for _, reason := range tally.Reasons {
		rows.add(terminal.Digits(reason.Count), positionCell(reason.Latest), inspect.Joined(reason.Reason, cmp.Or(reason.Remedy, reason.Mapped)))
		rest -= reason.Count
	}
	if rest > 0 {
		rows.add(terminal.Digits(rest), "", "other reasons")
	}
	if err := rows.flush(); err != nil || len(tally.Fields) == 0 {
		return err
	}
	fmt.Fprintln(in.stdout)
	rows = newGrid(in.stdout, ">COUNT", "MOVED FIELD")
	for _, moved := range tally.Fields {
		rows.add(terminal.Digits(moved.Count), moved.Field)
	}
	if tally.MoreFields {
		rows.add("", "other fields")
	}
	return rows.flush()
}

func (in *invocation) printInexact(fields []inspect.Inexact) error {
	fmt.Fprint(in.stdout, "\nStored, but not exactly:\n")
	rows := newGrid(in.stdout, ">COUNT", "INDEX", "FIELD", "LATEST")
	for _, f := range fields {
		rows.add(terminal.Digits(f.Count), cmp.Or(f.Index, unknownCell), cmp.Or(f.Field, "other fields"), timeCell(f.Latest, time.DateTime+" MST"))
		rows.remark(yellow, f.Reason)
	}
	return rows.flush()
}
