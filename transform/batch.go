package transform

import (
	"context"
	"fmt"
)

// BatchIndexer is implemented by a CustomEsIndexer that asks a database or a model, and can ask
// about many messages at once.
//
// TransformBatch gets up to 1,000 messages of one partition, in offset order, and returns an Outcome
// for each, in that order. All else is as for Transform, which must give the same documents: the
// bridge calls that to try one message again, and in preview and trace.
//
// An error or a panic fails the call and no message: the bridge asks again about fewer.
type BatchIndexer interface {
	CustomEsIndexer
	TransformBatch(ctx context.Context, msgs []Message) ([]Outcome, error)
}

// Outcome is what Transform would return for one message of a batch.
type Outcome struct {
	Documents []Document
	Err       error
}

// BatchIndexerFunc makes a function a BatchIndexer.
type BatchIndexerFunc func(ctx context.Context, msgs []Message) ([]Outcome, error)

// TransformBatch calls f, and checks that each message has an outcome.
func (f BatchIndexerFunc) TransformBatch(ctx context.Context, msgs []Message) ([]Outcome, error) {
	outcomes, err := f(ctx, msgs)
	if err == nil && len(outcomes) != len(msgs) {
		return nil, fmt.Errorf("TransformBatch returned %d outcomes for %d messages", len(outcomes), len(msgs))
	}
	return outcomes, err
}

// Transform calls f with a batch of one.
func (f BatchIndexerFunc) Transform(ctx context.Context, msg Message) ([]Document, error) {
	outcomes, err := f.TransformBatch(ctx, []Message{msg})
	if err != nil {
		return nil, err
	}
	return outcomes[0].Documents, outcomes[0].Err
}
