package pipeline

import (
	"errors"
	"fmt"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Stage names the step at which a record failed.
type Stage string

// The stages, in the order in which a record passes them.
const (
	StageDecode  Stage = "decode"
	StageFilter  Stage = "filter"
	StageIndexer Stage = "indexer"
	StageRoute   Stage = "route"
	StageIndex   Stage = "index"
)

// Cause says why an item was not stored.
type Cause struct {
	Stage Stage
	// Reason is short, and quotes no value of a message, so it can be logged and grouped by.
	Reason string
	// Remedy says what to do, and is as safe as Reason.
	Remedy string
	// Err is the underlying error, if any. Its text may quote values.
	Err error
}

func (c *Cause) Error() string {
	if c.Remedy == "" {
		return c.Reason
	}
	return c.Reason + "; " + c.Remedy
}

// Unwrap returns the underlying error.
func (c *Cause) Unwrap() error { return c.Err }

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
