package cli

import "errors"

type verifyCommand struct{}

func (verifyCommand) Run(*invocation) error { return errors.ErrUnsupported }
