package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/inspect"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

const unknownCell = "-"

func timeCell(t time.Time, layout string) string {
	if t.IsZero() {
		return unknownCell
	}
	return t.Local().Format(layout)
}

// zone names the zone in which timeCell writes a time.
func zone(t time.Time) string { return t.Local().Format("MST") }

func keyCell(m inspect.Message) string {
	if m.KeyIsBase64 {
		return "base64:" + m.Key
	}
	return cmp.Or(m.Key, unknownCell)
}

// summaryCell says first if only the beginning of a message is kept.
func summaryCell(m inspect.Message) string {
	switch {
	case m.Cut && m.Bytes > 0:
		return fmt.Sprintf("(the beginning of %s) %s", terminal.Count(m.Bytes, "byte"), m.Summary)
	case m.Cut:
		return "(only the beginning) " + m.Summary
	default:
		return m.Summary
	}
}

func positionCell(position *inspect.Position) string {
	if position == nil {
		return unknownCell
	}
	return position.String()
}

// placeCell spares the table the long name of the dead-letter index.
func placeCell(place inspect.Place) string {
	if place.Outcome == inspect.DeadLettered {
		return "(dead letters)"
	}
	return place.Index
}

func rateCell(perSecond float64) string {
	if perSecond > 0 && perSecond < 10 {
		return fmt.Sprintf("%.1f", perSecond)
	}
	return terminal.Digits(int64(perSecond))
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

// addTrouble puts a rescue's or a dead letter's reason below the last row.
func (g *grid) addTrouble(place inspect.Place) {
	switch place.Outcome {
	case inspect.Rescued:
		g.remark(yellow, "rescued: "+inspect.Joined(place.Reason, place.Mapped))
	case inspect.DeadLettered:
		g.remark(red, "dead-lettered: "+inspect.Joined(place.Reason, place.Remedy))
	default:
	}
}
