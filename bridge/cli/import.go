package cli

import "errors"

type importCommand struct{}

func (importCommand) Run(*invocation) error { return errors.ErrUnsupported }
