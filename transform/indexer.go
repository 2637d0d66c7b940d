package transform

import (
	"context"
	"errors"
)

// CustomEsIndexer turns a message into the documents to write.
//
// The bridge calls Transform concurrently for different partitions and in offset order within one,
// with a deadline on ctx. A message is passed again after a restart or a rebalance, and by verify
// and replay, so equal messages should give the same documents in the same order.
//
// The returned documents are the only ones written; none means that the message is dropped on
// purpose. An error or a panic makes the message a dead letter, or stops the bridge when onReject
// is "halt". An error wrapped by Retryable is tried again first.
type CustomEsIndexer interface {
	Transform(ctx context.Context, msg Message) ([]Document, error)
}

// IndexDeclarer is implemented by a CustomEsIndexer that has indices of its own.
// They join the master list, and are created at start.
type IndexDeclarer interface {
	Indices() []Index
}

// IndexerFunc makes a function a CustomEsIndexer.
type IndexerFunc func(ctx context.Context, msg Message) ([]Document, error)

// Transform calls f.
func (f IndexerFunc) Transform(ctx context.Context, msg Message) ([]Document, error) {
	return f(ctx, msg)
}

// Retryable marks an indexer's error as one that may pass, such as a failed look-up. While every
// call gives one, the bridge waits. A message that keeps giving one while others pass is a dead letter.
// Retryable(nil) is nil.
func Retryable(err error) error {
	if err == nil {
		return nil
	}
	return retryableError{err}
}

// IsRetryable reports whether err, or an error that it wraps, was marked by Retryable.
func IsRetryable(err error) bool {
	return errors.As(err, new(retryableError))
}

type retryableError struct{ error }

func (e retryableError) Unwrap() error { return e.error }
