package cli

import "errors"

type statusCommand struct {
	JSON  bool             `help:"Print JSON."`
	Files statusFilesFlags `embed:""`
}

func (c statusCommand) Run(in *invocation) error {
	if c.Files.given() {
		return c.Files.run(in, c.JSON)
	}
	return errors.ErrUnsupported
}
