package cli

import "errors"

type replayCommand struct{}

func (replayCommand) Run(*invocation) error { return errors.ErrUnsupported }
