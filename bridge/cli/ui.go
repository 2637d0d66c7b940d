package cli

import (
	"fmt"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/inspect"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/ui"
)

type uiCommand struct {
	Listen string   `default:"127.0.0.1:8642" placeholder:"HOST:PORT" help:"The address to serve on (${default}). Any but loopback needs a token."`
	Token  string   `env:"KEBRIDGE_UI_TOKEN" placeholder:"SECRET" help:"The password that the page then asks for."`
	Index  []string `placeholder:"NAME" help:"Show these indices or patterns in place of the bridge's."`
}

func (c uiCommand) Run(in *invocation) error {
	return in.inspecting(c.Index, func(pipelines inspect.Pipelines) error {
		server, err := ui.Listen(c.Listen, strings.TrimSpace(c.Token))
		if err != nil {
			return err
		}
		fmt.Fprintln(in.stdout, "The page is at", server.URL())
		return server.Serve(in.ctx, pipelines)
	})
}
