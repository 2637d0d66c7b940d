// Package letter holds what a dead letter says in the same way in an index and in a topic.
package letter

import (
	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
)

// Once reports whether a second write of a failed document would do harm: the engine would give it
// another id, or its script would run again. It is false for a record that failed before it had documents.
func Once(it *flow.Item) bool { return it.Index != "" && (it.ID == "" || it.Script != nil) }

// Detail returns the beginning of the error behind a failure, if there is one. It may quote values.
func Detail(failure *pipeline.Cause, maxBytes int) string {
	if failure.Err == nil {
		return ""
	}
	detail := failure.Err.Error()
	return detail[:min(len(detail), maxBytes)]
}
