package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
)

type runCommand struct {
	Listen   listenAddress `env:"KEBRIDGE_LISTEN" placeholder:"ADDR" help:"Serve /metrics, /healthz and /readyz, as in :9464 or 127.0.0.1:9464."`
	Backfill backfillFlags `embed:""`
}

func (c runCommand) Run(in *invocation) error {
	if c.Backfill.given() {
		return c.Backfill.run(in)
	}
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	return app.Service{ConfigPath: in.configPath, Listen: string(c.Listen), Reloads: hangups, Options: in.options}.Run(in.ctx)
}
