package cli

import "errors"

type statusFilesFlags struct{}

func (statusFilesFlags) given() bool { return false }

// run is told whether --json was given.
func (statusFilesFlags) run(_ *invocation, _ bool) error { return errors.ErrUnsupported }
