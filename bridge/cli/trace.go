package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/inspect"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

type traceCommand struct {
	ID     string   `arg:"" help:"An id, or a record's position such as orders/3/1842."`
	Follow bool     `short:"f" help:"Keep watching: for new messages with the id, or until the record is consumed."`
	Index  []string `placeholder:"NAME" help:"Look in these indices or patterns in place of the bridge's."`
	Limit  int      `default:"1000" placeholder:"N" help:"Take the newest N documents (${default})."`
	JSON   bool     `help:"Print JSON Lines: each message, or what became of the record."`
}

const (
	followInterval = time.Second
	keyWidth       = 36
)

func (c traceCommand) Run(in *invocation) error {
	if c.Limit < 1 || c.Limit > inspect.MaxTraceLimit {
		return usageError{fmt.Errorf("--limit must be from 1 to %d; kebridge search prints any number of matches", inspect.MaxTraceLimit)}
	}
	return in.inspecting(c.Index, func(pipelines inspect.Pipelines) error {
		timelines, err := pipelines.Trace(in.ctx, c.ID, c.Limit)
		if err != nil {
			return err
		}
		p := &timelinePrinter{in: in, json: c.JSON}
		var finding error
		for i, timeline := range timelines {
			if i > 0 && !c.JSON {
				fmt.Fprintln(in.stdout)
			}
			finding = cmp.Or(in.printCaveats(timeline.Caveats), findingOf(timeline), finding)
			if err := p.print(c.ID, timeline); err != nil {
				return err
			}
			if !c.JSON {
				printAdviceBelow(in.stderr, adviceOn(timeline.Steps))
			}
		}
		if !c.Follow {
			return finding
		}
		finding = nil
		for i, timeline := range timelines {
			finding = cmp.Or(finding, c.follow(in, pipelines, i, p, timeline))
		}
		return finding
	})
}

func adviceOn(steps []inspect.Step) (next []inspect.Advice) {
	for _, step := range steps {
		for _, place := range step.Places {
			next = inspect.AddAdvice(next, place.Next...)
		}
	}
	return next
}

// findingOf makes it a finding when nothing is known of the id, or something is wrong with the record.
func findingOf(timeline inspect.Timeline) error {
	if status := timeline.Record; len(timeline.Steps) == 0 || status != nil && status.Troubling() {
		return errFinding
	}
	return nil
}

// follow watches one of the timelines. It outlasts an outage, and says each trouble once.
func (c traceCommand) follow(in *invocation, pipelines inspect.Pipelines, which int, p *timelinePrinter, last inspect.Timeline) error {
	var trouble string
	for last.Record == nil || last.Record.Pending() {
		if !in.pause(followInterval) {
			return nil
		}
		timelines, err := pipelines.Trace(in.ctx, c.ID, c.Limit)
		if err != nil {
			if in.ctx.Err() == nil && err.Error() != trouble {
				trouble = err.Error()
				fmt.Fprintln(in.stderr, "kebridge: still trying:", terminal.Line(trouble))
			}
			continue
		}
		timeline := timelines[which]
		if timeline.Record == nil {
			err = p.printNewSteps(timeline.Steps)
		} else if timeline.Record.Outcome != last.Record.Outcome {
			err = p.print(c.ID, timeline)
		}
		if err != nil {
			return err
		}
		if timeline.Partial != last.Partial || !slices.Equal(timeline.Notes, last.Notes) {
			_ = in.printCaveats(timeline.Caveats) // the next answer may be whole
		}
		last, trouble = timeline, ""
	}
	return findingOf(last)
}

// timelinePrinter prints each message once, and again if its outcome changes.
type timelinePrinter struct {
	in      *invocation
	json    bool
	rows    *grid
	printed map[string]inspect.Outcome
	// previous is the time of the last row.
	previous time.Time
}

func (p *timelinePrinter) print(id string, timeline inspect.Timeline) error {
	p.rows, p.printed, p.previous = newGrid(p.in.stdout, "TIME", ">GAP", "POSITION", "KEY", "STORED IN", "MESSAGE"), map[string]inspect.Outcome{}, time.Time{}
	p.rows.cutTail = true
	status, steps := timeline.Record, timeline.Steps
	switch {
	case status != nil && p.json:
		return p.in.printJSON(struct {
			*inspect.RecordStatus
			Steps []inspect.Step `json:"steps"`
		}{status, steps})
	case status != nil:
		subject := status.Position.String()
		if status.Pipeline != "" {
			subject += " in pipeline " + status.Pipeline
		}
		fmt.Fprintln(p.in.stdout, terminal.Line(inspect.Joined(fmt.Sprintf("%s: %s", subject, status.Outcome), status.Why)))
	case len(steps) == 0 && timeline.Partial != "":
		fmt.Fprintf(p.in.stderr, "The part that was searched has no message with the id %s.\n", terminal.Line(id))
	case len(steps) == 0:
		fmt.Fprintf(p.in.stderr, "No message has the id %s.\n", terminal.Line(id))
	case !p.json:
		fmt.Fprintln(p.in.stdout, terminal.Line(id+": "+headline(steps)))
	}
	if len(steps) > 0 && !p.json {
		fmt.Fprintln(p.in.stdout)
	}
	return p.printNewSteps(steps)
}

func (p *timelinePrinter) printNewSteps(steps []inspect.Step) error {
	for _, step := range steps {
		if p.printed[step.Identity()] == step.Outcome {
			continue
		}
		if p.printed[step.Identity()] = step.Outcome; !p.json {
			p.addRow(step)
		} else if err := p.in.printJSON(step); err != nil {
			return err
		}
	}
	return p.rows.flush()
}

func (p *timelinePrinter) addRow(step inspect.Step) {
	var gap string
	if !step.Time.IsZero() {
		if date := timeCell(step.Time, time.DateOnly); date != timeCell(p.previous, time.DateOnly) {
			p.rows.section(date + " " + zone(step.Time))
		}
		if since := step.Time.Sub(p.previous); !p.previous.IsZero() && since >= 0 {
			gap = "+" + roughly(since)
		}
		p.previous = step.Time
	}
	var places []string
	for _, place := range step.Places {
		places = append(places, placeCell(place))
	}
	p.rows.add(timeCell(step.Time, time.TimeOnly+".000"), gap, positionCell(step.Position), terminal.Short(keyCell(step.Message), keyWidth),
		cmp.Or(strings.Join(slices.Compact(places), ", "), unknownCell), summaryCell(step.Message))
	if step.Mention {
		p.rows.remark(faint, "only mentions the id")
	}
	if len(step.Withheld) > 0 {
		p.rows.remark(faint, "headers that look like credentials, and are not stored: "+strings.Join(step.Withheld, ", "))
	}
	said := map[string]bool{}
	for _, place := range step.Places {
		if !said[place.Reason] {
			said[place.Reason] = true
			p.rows.addTrouble(place)
		}
	}
}

// headline sums up steps, which are oldest first.
func headline(steps []inspect.Step) string {
	var first time.Time
	topics, outcomes := map[string]bool{}, map[inspect.Outcome]int{}
	for _, step := range steps {
		if outcomes[step.Outcome]++; step.Position != nil {
			topics[step.Topic] = true
		}
		first = cmp.Or(first, step.Time)
	}
	text := terminal.Count(len(steps), "message")
	if len(topics) > 0 {
		text += " in " + terminal.Count(len(topics), "topic")
	}
	if span := steps[len(steps)-1].Time.Sub(first); span > 0 {
		text += " over " + roughly(span)
	}
	parts := []string{text}
	for _, outcome := range []inspect.Outcome{inspect.Rescued, inspect.DeadLettered} {
		if outcomes[outcome] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", outcomes[outcome], outcome))
		}
	}
	return strings.Join(parts, ", ")
}
