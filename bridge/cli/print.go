package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/importer"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

// printJSON writes one value on one line, which is safe for a terminal whatever a message held.
func (in *invocation) printJSON(value any) error {
	line, err := terminal.JSONLine(value)
	if err == nil {
		_, err = io.WriteString(in.stdout, line)
	}
	return err
}

// printCount writes one line of a tally.
func printCount(w io.Writer, count int64, what string) { fmt.Fprintf(w, "%10d  %s\n", count, what) }

func printIfAny(w io.Writer, count int64, what string) {
	if count > 0 {
		printCount(w, count, what)
	}
}

// printTotals sums up an import or a backfill.
func (in *invocation) printTotals(c importer.Counts, took time.Duration) {
	parts := []string{terminal.Digits(c.Stored) + " stored"}
	if c.Rescued > 0 {
		parts = append(parts, terminal.Digits(c.Rescued)+" rescued")
	}
	if c.Dropped > 0 {
		parts = append(parts, terminal.Digits(c.Dropped)+" dropped")
	}
	if c.DeadLettered > 0 {
		parts = append(parts, terminal.Digits(c.DeadLettered)+" set aside as dead letters")
	}
	total := c.Stored + c.Rescued + c.Dropped + c.DeadLettered
	fmt.Fprintf(in.stdout, "%s in %s: %s.\n", terminal.Count(total, "record"), took.Round(10*time.Millisecond), strings.Join(parts, ", "))
}
