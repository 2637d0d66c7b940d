package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/importer"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
)

type backfillFlags struct {
	From  *string  `placeholder:"TIME|earliest" help:"Index the records from this time on, then exit. The group's offsets stay where they are."`
	Until *string  `placeholder:"TIME|end" help:"Index the records before this time, then exit."`
	Rate  rateFlag `embed:""`
	JSON  bool     `help:"With --from or --until, print the summary as JSON."`
}

func (f backfillFlags) given() bool { return f.From != nil || f.Until != nil }

func (f backfillFlags) period() (period app.Period, err error) {
	if period.From, err = timeOrEnd("--from", f.From, "earliest"); err != nil {
		return period, err
	}
	if period.Until, err = timeOrEnd("--until", f.Until, "end"); err != nil {
		return period, err
	}
	if !period.Until.IsZero() && !period.From.Before(period.Until) {
		return period, errors.New("--from must be earlier than --until; an age such as 2h counts back from now")
	}
	return period, nil
}

// timeOrEnd returns the zero time for a flag that is missing, or has the word for that end of a partition.
func timeOrEnd(flag string, text *string, word string) (time.Time, error) {
	if text == nil || strings.EqualFold(strings.TrimSpace(*text), word) {
		return time.Time{}, nil
	}
	at, err := timeformat.ParseMoment(*text, time.Now())
	if err != nil {
		return at, fmt.Errorf("%s: %w, or %s", flag, err, word)
	}
	return at, nil
}

func (f backfillFlags) run(in *invocation) error {
	period, err := f.period()
	if err != nil {
		return usageError{err}
	}
	a, err := f.Rate.newApp(in, app.Topics)
	if err != nil {
		return err
	}
	began := time.Now()
	counts, remaining, err := a.Backfill(in.ctx, period, in.stderr)
	if counts == nil {
		return err
	}
	summary := struct {
		importer.Counts
		Superseded int64    `json:"superseded"`
		Remaining  []string `json:"remaining"`
	}{importer.CountsOf(counts.Counts), counts.Superseded, []string{}}
	for _, left := range remaining {
		summary.Remaining = append(summary.Remaining, left.String())
	}
	if f.JSON {
		err = errors.Join(err, in.printJSON(summary))
	} else {
		in.printTotals(summary.Counts, time.Since(began))
		if summary.Superseded > 0 {
			fmt.Fprintf(in.stdout, "Left out as superseded by later writes: %s.\n", terminal.Count(summary.Superseded, "record"))
		}
	}
	if err == nil && len(remaining) > 0 {
		return fmt.Errorf("stopped before %s; run the same command again", strings.Join(summary.Remaining, ", "))
	}
	return err
}
