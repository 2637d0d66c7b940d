package cli

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe/monitor"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

type healthCommand struct {
	Listen listenAddress `env:"KEBRIDGE_LISTEN" placeholder:"ADDR" help:"The address that run was given."`
	Ready  bool          `help:"Ask whether work moves, and not only whether the process is alive."`
}

func (c healthCommand) Run(in *invocation) error {
	if c.Listen == "" {
		return usageError{errors.New("no address to ask; pass the one that run was given, as in --listen :9464")}
	}
	path := "/healthz"
	if c.Ready {
		path = "/readyz"
	}
	if len(in.pipelines) > 1 {
		return usageError{errors.New("health asks about one pipeline, or about all; give --pipeline once")}
	} else if len(in.pipelines) == 1 {
		path += "?pipeline=" + url.QueryEscape(in.pipelines[0])
	}
	answer, ok, err := monitor.Probe(in.ctx, string(c.Listen), path)
	if err != nil {
		return err
	}
	for line := range strings.SplitSeq(answer, "\n") {
		fmt.Fprintln(in.stdout, terminal.Line(line))
	}
	if !ok {
		return errFinding
	}
	return nil
}
