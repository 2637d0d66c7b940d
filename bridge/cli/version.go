package cli

import (
	"fmt"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe/monitor"
)

type versionCommand struct {
	JSON bool `help:"Print JSON."`
}

func (c versionCommand) Run(in *invocation) error {
	info := monitor.ReadBuild()
	if c.JSON {
		return in.printJSON(info)
	}
	_, err := fmt.Fprintf(in.stdout, "kebridge %s (%s, librdkafka %s)\n", info.Version, info.Go, info.Librdkafka)
	return err
}
