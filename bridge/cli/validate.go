package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
)

type validateCommand struct {
	Connect bool `help:"Also check the servers, the logins, the topics and the indices. Changes nothing."`
	JSON    bool `name:"json" help:"Print the result as JSON."`
}

// validation is the result of validate.
type validation struct {
	OK       bool               `json:"ok"`
	Mistakes bridge.ConfigError `json:"mistakes,omitempty"`
	Notices  []string           `json:"notices,omitempty"`
	Checks   []app.Finding      `json:"checks,omitempty"`
}

func (c validateCommand) Run(in *invocation) error {
	a, err := in.newApp()
	if mistakes, ok := errors.AsType[bridge.ConfigError](err); ok && c.JSON {
		return errors.Join(err, in.printJSON(validation{Mistakes: mistakes}))
	}
	if err != nil {
		return err
	}
	result := validation{Notices: a.Notices()}
	if c.Connect {
		result.Checks = a.Check(in.ctx)
	}
	if in.ctx.Err() != nil {
		return errors.New("stopped before the checks were done")
	}
	result.OK = !slices.ContainsFunc(result.Checks, func(f app.Finding) bool { return f.Status == app.StatusFailed })
	if c.JSON {
		err = in.printJSON(result)
	} else {
		err = result.print(in)
	}
	if err == nil && !result.OK {
		return errFinding
	}
	return err
}

func (v validation) print(in *invocation) error {
	for _, notice := range v.Notices {
		fmt.Fprintln(in.stdout, "note:", notice)
	}
	fmt.Fprintln(in.stdout, in.configPath, "is valid")
	rows := newGrid(in.stdout, "", "", "")
	rows.heading = nil
	for _, check := range v.Checks {
		rows.add(string(check.Status), check.Subject, strings.Join(strings.Fields(check.Detail), " "))
	}
	return rows.flush()
}
