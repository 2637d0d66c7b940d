package cli

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

type runCommand struct {
	Listen   listenAddress `env:"KEBRIDGE_LISTEN" placeholder:"ADDR" help:"Serve /metrics, /healthz and /readyz, as in :9464 or 127.0.0.1:9464."`
	Backfill backfillFlags `embed:""`
}

func (c runCommand) Run(in *invocation) error {
	if c.Backfill.given() {
		return c.Backfill.run(in)
	}
	if c.Backfill.JSON {
		return usageError{errors.New("--json prints the summary of a backfill; add --from or --until, or leave it out")}
	}
	if c.Backfill.Rate.RateLimit != nil {
		return usageError{errors.New("--rate-limit is for a backfill; add --from or --until, or set sinkConfig.bulk.rateLimit, which a reload can change")}
	}
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	err := app.Service{ConfigPath: in.configPath, Pipelines: in.pipelines, Listen: string(c.Listen), Reloads: hangups, Options: in.options}.Run(in.ctx)
	if err != nil && !terminal.IsTerminal(in.stderr) && !errors.As(err, new(conf.Problems)) && !errors.Is(err, app.ErrChoice) {
		in.log.Error("the bridge has failed", "error", err.Error()) // where a collector will find it
		return errFinding
	}
	return err
}
