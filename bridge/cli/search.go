package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/inspect"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
)

type searchCommand struct {
	Query       []string          `arg:"" optional:"" help:"In the engine's query-string syntax, such as 'status:failed AND amount:>100'."`
	Since       timeformat.Moment `placeholder:"TIME" help:"Only messages from this time or age on, such as 15m or 2026-03-01."`
	Topic       []string          `placeholder:"NAME" help:"Only messages from these topics. Needs provenance."`
	Index       []string          `placeholder:"NAME" xor:"where" help:"Search these indices or patterns in place of the bridge's."`
	DeadLetters bool              `xor:"where,only" help:"Only dead letters."`
	Rescued     bool              `xor:"only" help:"Only rescued documents."`
	Limit       int               `default:"20" placeholder:"N" help:"Print the newest N matches (${default}), or all for 0."`
	JSON        bool              `help:"Print JSON Lines."`
}

// rowsAtOnce is how many rows are lined up before they are printed.
const rowsAtOnce = 200

func (c searchCommand) Run(in *invocation) error {
	if c.Limit < 0 {
		return usageError{errors.New("--limit must not be negative; 0 prints all matches")}
	}
	search := inspect.Search{Query: strings.Join(c.Query, " "), Since: c.Since.Time, Topics: c.Topic, Limit: c.Limit}
	if c.DeadLetters {
		search.Only = inspect.DeadLettered
	} else if c.Rescued {
		search.Only = inspect.Rescued
	}
	return in.inspecting(c.Index, func(pipelines inspect.Pipelines) error {
		for _, p := range pipelines {
			if len(c.Index) > 0 {
				p.DeadLetterIndex = ""
			}
		}
		return c.print(in, pipelines, search)
	})
}

func (c searchCommand) print(in *invocation, pipelines inspect.Pipelines, search inspect.Search) error {
	rows := newGrid(in.stdout, "TIME", "POSITION", "INDEX", "MESSAGE")
	rows.cutTail = true
	var shown int64
	found, err := pipelines.Search(in.ctx, search, func(doc inspect.Document) error {
		if shown++; c.JSON {
			return in.printJSON(doc)
		}
		rows.add(timeCell(doc.Time, time.DateTime+".000"), positionCell(doc.Position), placeCell(doc.Place), doc.Summary)
		if rows.addTrouble(doc.Place); shown%rowsAtOnce == 0 {
			return rows.flush()
		}
		return nil
	})
	if err := errors.Join(err, rows.flush()); err != nil {
		return err
	}
	if shown == 0 {
		fmt.Fprintln(in.stderr, "Nothing matches.")
	} else if shown == int64(c.Limit) && found.Total > shown {
		fmt.Fprintf(in.stderr, "Showing %s of %s matches; --limit 0 prints all.\n", terminal.Digits(shown), terminal.Digits(found.Total))
	}
	return in.printCaveats(found.Caveats)
}
