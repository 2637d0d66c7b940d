package cli

import "errors"

type previewCommand struct{}

func (previewCommand) Run(*invocation) error { return errors.ErrUnsupported }
