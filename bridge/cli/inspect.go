package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/indexname"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/inspect"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/termtext"
)

// This file has what search, trace, status and ui share.

// inspecting runs a command on the configured bridge, or on the given indices in place of its own.
func (in *invocation) inspecting(indices []string, command func(*inspect.Bridge) error) error {
	a, err := in.newApp()
	if err != nil {
		return err
	}
	bridge, closeBridge, err := a.Inspect()
	if err != nil {
		return err
	}
	defer closeBridge()
	if len(indices) > 0 {
		bridge.Indices = nil
	}
	for _, name := range indices {
		name = strings.ToLower(strings.TrimSpace(name))
		if err := indexname.Check(strings.ReplaceAll(name, "*", "x")); err != nil {
			return usageError{fmt.Errorf("--index %q: %w", name, err)}
		}
		bridge.Indices = append(bridge.Indices, name)
	}
	err = command(bridge)
	if err == nil || errors.Is(err, errFinding) || errors.As(err, new(usageError)) {
		return err
	}
	// An engine's error may quote a message.
	safe := errors.New(termtext.Line(err.Error()))
	if errors.As(err, new(inspect.UsageError)) {
		return usageError{safe}
	}
	return safe
}

// printCaveats returns errFinding for a partial answer.
func (in *invocation) printCaveats(caveats inspect.Caveats) error {
	for _, note := range caveats.Notes {
		fmt.Fprintln(in.stderr, "note:", termtext.Line(note))
	}
	if caveats.Partial == "" {
		return nil
	}
	fmt.Fprintln(in.stderr, "kebridge: the answer is partial:", termtext.Line(caveats.Partial))
	return errFinding
}

// printMessageJSON is printJSON for a value that holds a message's text.
func (in *invocation) printMessageJSON(value any) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(in.stdout, termtext.JSON(line.String()))
	return err
}

// pause reports false if the command is stopped first.
func (in *invocation) pause(length time.Duration) bool {
	select {
	case <-in.ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

const unknownCell = "-"

func timeCell(t time.Time, layout string) string {
	if t.IsZero() {
		return unknownCell
	}
	return t.Local().Format(layout)
}

func positionCell(position *inspect.Position) string {
	if position == nil {
		return unknownCell
	}
	return position.String()
}

// addTrouble puts a rescue's or a dead letter's reason below the last row.
func (g *grid) addTrouble(place inspect.Place) {
	switch place.Outcome {
	case inspect.Rescued:
		g.remark(yellow, "rescued: "+place.Reason)
	case inspect.DeadLettered:
		g.remark(red, "dead-lettered: "+inspect.Joined(place.Reason, place.Remedy))
	default:
	}
}

// roughly writes a duration with the precision that a person wants.
func roughly(d time.Duration) string {
	switch day := 24 * time.Hour; {
	case d < time.Second:
		return fmt.Sprint(d.Milliseconds(), "ms")
	case d < time.Minute:
		return d.Round(10 * time.Millisecond).String()
	case d < time.Hour:
		return d.Round(time.Second).String()
	case d < 2*day:
		return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
	default:
		return fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour)
	}
}
