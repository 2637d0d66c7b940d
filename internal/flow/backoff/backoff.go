// Package backoff spaces out retries.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// Bounds of a delay.
const (
	first = 50 * time.Millisecond
	Max   = 5 * time.Second
)

// Steps is the number of failures after which the delay stops growing.
const Steps = 8

// Delay returns the wait after the given number of failures in a row, counted from 1. It doubles
// each time, and is jittered so that instances do not retry in step.
func Delay(failures int) time.Duration {
	ceiling := min(first<<(min(max(failures, 1), Steps)-1), Max)
	return ceiling/2 + rand.N(ceiling/2)
}

// Wait sleeps for Delay(failures).
func Wait(ctx context.Context, failures int) error { return Sleep(ctx, Delay(failures)) }

// Sleep returns ctx's error, after a while or as soon as ctx is done.
func Sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return ctx.Err()
}
