package cli

import "errors"

type statusCommand struct{}

func (statusCommand) Run(*invocation) error { return errors.ErrUnsupported }
