package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

type validateCommand struct {
	Connect bool `help:"Also check the servers, the logins, the topics, the indices and the ingest pipelines. Changes nothing."`
	Import  bool `help:"Judge the config for import, which needs no Kafka, and not for run."`
	JSON    bool `name:"json" help:"Print the result as JSON."`
}

// validation is the result of validate.
type validation struct {
	OK       bool          `json:"ok"`
	Mistakes conf.Problems `json:"mistakes,omitempty"`
	// RunNeeds is set for a config that is valid for import alone.
	RunNeeds conf.Problems `json:"runNeeds,omitempty"`
	Notices  []string      `json:"notices,omitempty"`
	Checks   []app.Finding `json:"checks,omitempty"`
}

func (c validateCommand) Run(in *invocation) error {
	var result validation
	all, err := in.load(app.Topics)
	if forRun, ok := errors.AsType[conf.Problems](err); ok || c.Import {
		purpose := app.TopicsIfNamed // a config that names topics is meant for run
		if c.Import {
			purpose = app.NoTopics
		}
		forImport, failure := in.load(purpose)
		if failure == nil {
			result.RunNeeds = forRun
		}
		if c.Import {
			all, err = forImport, failure
		}
	}
	if err != nil {
		return c.refuse(in, result, err)
	}
	result.Notices = all.Notices()
	if c.Connect {
		result.Checks = all.Check(in.ctx)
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

// refuse fails even for a config that is valid for import, since a script that deploys it for run must stop.
func (c validateCommand) refuse(in *invocation, result validation, err error) error {
	result.Mistakes, _ = errors.AsType[conf.Problems](err)
	if result.RunNeeds != nil {
		err = usageError{fmt.Errorf("%s is valid for import, but not for run:%s\nIf it is only for import, check it with kebridge validate --import",
			in.configPath, indented(result.RunNeeds))}
	}
	if c.JSON && result.Mistakes != nil {
		return errors.Join(err, in.printJSON(result))
	}
	return err
}

func (v validation) print(in *invocation) error {
	for _, notice := range v.Notices {
		fmt.Fprintln(in.stdout, "note:", notice)
	}
	if v.RunNeeds != nil {
		fmt.Fprintf(in.stdout, "%s is valid for import, but not for run:%s\n", in.configPath, indented(v.RunNeeds))
	} else {
		fmt.Fprintln(in.stdout, in.configPath, "is valid")
	}
	rows := newGrid(in.stdout, "", "", "")
	rows.heading = nil
	for i, check := range v.Checks {
		if check.Pipeline != "" && (i == 0 || check.Pipeline != v.Checks[i-1].Pipeline) {
			rows.section("Pipeline " + check.Pipeline)
		}
		rows.add(string(check.Status), check.Subject, strings.Join(strings.Fields(check.Detail), " "))
	}
	return rows.flush()
}
