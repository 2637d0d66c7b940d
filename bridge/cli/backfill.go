package cli

import "errors"

type backfillFlags struct{}

func (backfillFlags) given() bool { return false }

func (backfillFlags) run(*invocation) error { return errors.ErrUnsupported }
