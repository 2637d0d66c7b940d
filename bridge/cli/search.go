package cli

import (
	"cmp"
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
	Until       timeformat.Moment `placeholder:"TIME" help:"Only messages before this time or age."`
	Topic       []string          `placeholder:"NAME" help:"Only messages from these topics. Needs provenance."`
	Index       []string          `placeholder:"NAME" xor:"where" help:"Search these indices or patterns in place of the bridge's."`
	DeadLetters bool              `xor:"where,only" help:"Only dead letters."`
	Rescued     bool              `xor:"only" help:"Only rescued documents."`
	Limit       int               `default:"20" placeholder:"N" help:"Print the newest N matches (${default}), or all for 0."`
	Fields      bool              `xor:"only" help:"List the fields and topics that can be searched."`
	JSON        bool              `help:"Print JSON Lines."`
}

// rowsAtOnce is how many rows are lined up before they are printed.
const rowsAtOnce = 200

func (c searchCommand) Run(in *invocation) error {
	if c.Limit < 0 {
		return usageError{errors.New("--limit must not be negative; 0 prints all matches")}
	}
	if c.Fields && (len(c.Query) > 0 || len(c.Topic) > 0 || !c.Since.IsZero() || !c.Until.IsZero()) {
		return usageError{errors.New("--fields lists all fields and topics, and takes no query, topic or time")}
	}
	search := inspect.Search{Query: strings.Join(c.Query, " "), Since: c.Since.Time, Until: c.Until.Time, Topics: c.Topic, Limit: c.Limit}
	if c.DeadLetters {
		search.Only = inspect.DeadLettered
	} else if c.Rescued {
		search.Only = inspect.Rescued
	}
	return in.inspecting(c.Index, func(pipelines inspect.Pipelines) error {
		for _, p := range pipelines {
			if len(c.Index) > 0 {
				p.DeadLetterIndex, p.DeadLetterTopic = "", ""
			}
		}
		if c.Fields {
			return c.listFields(in, pipelines)
		}
		return c.print(in, pipelines, search)
	})
}

func (c searchCommand) print(in *invocation, pipelines inspect.Pipelines, search inspect.Search) error {
	matches, err := pipelines.Search(in.ctx, search)
	if err != nil {
		return err
	}
	if c.Limit > 0 && matches.Total > int64(c.Limit) {
		fmt.Fprintf(in.stderr, "Showing %s of %s matches; --limit 0 prints all.\n", terminal.Digits(int64(c.Limit)), terminal.Digits(matches.Total))
	}
	finding, known := in.printCaveats(matches.Caveats), matches.Partial
	rows := newGrid(in.stdout, "TIME ("+zone(time.Now())+")", "POSITION", "INDEX", "MESSAGE")
	rows.cutTail = true
	var (
		shown int
		next  []inspect.Advice
	)
	err = matches.Each(in.ctx, func(doc inspect.Document) error {
		if shown++; c.JSON {
			return in.printJSON(doc)
		}
		next = inspect.AddAdvice(next, doc.Next...)
		rows.add(timeCell(doc.Time, time.DateTime+".000"), positionCell(doc.Position), placeCell(doc.Place), summaryCell(doc.Message))
		if rows.addTrouble(doc.Place); shown%rowsAtOnce == 0 {
			return rows.flush()
		}
		return nil
	})
	if err := errors.Join(err, rows.flush()); err != nil {
		return err
	}
	if shown == 0 && matches.Partial != "" {
		fmt.Fprintln(in.stderr, "The part that was searched has no match.")
	} else if shown == 0 {
		fmt.Fprintln(in.stderr, "Nothing matches.")
	}
	if printAdviceBelow(in.stderr, next); matches.Partial != known {
		return in.printCaveats(inspect.Caveats{Partial: matches.Partial})
	}
	return finding
}

func (c searchCommand) listFields(in *invocation, pipelines inspect.Pipelines) error {
	vocabulary, err := pipelines.Vocabulary(in.ctx)
	if err != nil {
		return err
	}
	finding := in.printCaveats(vocabulary.Caveats)
	if c.JSON {
		return cmp.Or(in.printJSON(vocabulary), finding)
	}
	rows := newGrid(in.stdout, "FIELD", "TYPE")
	for _, field := range vocabulary.Fields {
		rows.add(field.Name, strings.Join(field.Types, ", "))
	}
	err = rows.flush()
	fmt.Fprintln(in.stdout, "\nTopics:", terminal.Line(cmp.Or(strings.Join(vocabulary.Topics, ", "), "no document has provenance")))
	return cmp.Or(err, finding)
}
