package pipeline

import (
	"errors"
	"fmt"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// HaltError is the failure that stopped a pipeline without dead letters. Its record is not settled.
type HaltError struct {
	Position transform.Position
	// Index is empty if the record failed before it had one.
	Index string
	Cause *Cause
}

func (e *HaltError) Error() string {
	where := e.Position.String()
	if e.Index != "" {
		where += " for index " + e.Index
	}
	why := e.Cause.Error()
	if failure, ok := errors.AsType[*transform.Error](e.Cause); ok {
		why = failure.Err.Error() // the embedder's own words
	}
	return fmt.Sprintf(`stopped at %s: %s; fix the cause, or set sinkConfig.onReject to "rescue" or "deadLetter" to carry on`, where, why)
}

// Unwrap returns the cause.
func (e *HaltError) Unwrap() error { return e.Cause }
