package cli

import "errors"

type searchCommand struct{}

func (searchCommand) Run(*invocation) error { return errors.ErrUnsupported }
