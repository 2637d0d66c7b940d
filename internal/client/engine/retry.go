package engine

import (
	"context"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
)

// Retry rides out a few seconds of pressure or outage, so that a long command does not end over one request.
func Retry(ctx context.Context, call func() error) error {
	const maxAttempts = 8
	for attempt := 1; ; attempt++ {
		if err := call(); !Passes(err) || attempt == maxAttempts || backoff.Wait(ctx, attempt) != nil {
			return err
		}
	}
}
