package cli

import (
	"fmt"
	"net"
	"os"
	"os/signal"
	"strconv"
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

// listenAddress is host:port, or empty for none.
type listenAddress string

// Validate is called by the parser.
func (a listenAddress) Validate() error {
	_, port, _ := net.SplitHostPort(string(a))
	if _, err := strconv.ParseUint(port, 10, 16); err != nil && a != "" {
		return fmt.Errorf("%q is not an address with a port; write :9464 for every interface, or 127.0.0.1:9464", a)
	}
	return nil
}
