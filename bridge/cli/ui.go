package cli

import "errors"

type uiCommand struct{}

func (uiCommand) Run(*invocation) error { return errors.ErrUnsupported }
