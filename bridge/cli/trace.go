package cli

import "errors"

type traceCommand struct{}

func (traceCommand) Run(*invocation) error { return errors.ErrUnsupported }
