package cli

import "github.com/eventor-bridge/kafka-elastic-bridge/internal/app"

type schemaCommand struct{}

func (schemaCommand) Run(in *invocation) error {
	text, err := app.Schema()
	if err == nil {
		_, err = in.stdout.Write(text)
	}
	return err
}
