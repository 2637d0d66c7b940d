package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/inspect"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

// This file has what search, trace, status and ui share.

// inspecting runs a command on the chosen pipelines, or on the given indices in place of their own.
func (in *invocation) inspecting(indices []string, command func(inspect.Pipelines) error) error {
	all, err := in.load(app.TopicsIfNamed)
	if err != nil {
		return err
	}
	if indices, err = indexPatterns(indices); err != nil {
		return err
	}
	pipelines, closeAll, err := all.Inspect()
	if err != nil {
		return err
	}
	defer closeAll()
	for _, p := range pipelines {
		if in.configPath != "config.json" {
			p.Flags = []string{"--config", in.configPath}
		}
		if len(indices) > 0 {
			p.Indices, p.Narrow = indices, nil
		}
	}
	if err = command(pipelines); errors.As(err, new(inspect.UsageError)) {
		return usageError{errors.New(terminal.Line(err.Error()))} // it may quote the engine
	}
	return err
}

// printCaveats comes before an answer. It returns errFinding for a partial answer.
func (in *invocation) printCaveats(caveats inspect.Caveats) (err error) {
	for _, note := range caveats.Notes {
		fmt.Fprintln(in.stderr, "note:", terminal.Line(note))
	}
	if caveats.Partial != "" {
		fmt.Fprintln(in.stderr, "kebridge: the answer is partial:", terminal.Line(caveats.Partial))
		err = errFinding
	}
	printAdvice(in.stderr, caveats.Next)
	return err
}

// printAdvice gives each command a line of its own, to be copied.
func printAdvice(w io.Writer, next []inspect.Advice) {
	for _, advice := range next {
		fmt.Fprintf(w, "%s:\n  %s\n", advice.Text, terminal.Line(advice.Command))
	}
}

// printAdviceBelow sets the advice off from the table above it.
func printAdviceBelow(w io.Writer, next []inspect.Advice) {
	if len(next) > 0 {
		fmt.Fprintln(w)
		printAdvice(w, next)
	}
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
