package transform

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/bulkline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// KafkaToElasticTransform runs an indexer over messages. It is itself a BatchIndexer, and as
// safe for concurrent use as the indexer that it runs.
type KafkaToElasticTransform struct {
	defaultIndex string
	indexer      CustomEsIndexer
}

// NewKafkaToElasticTransform returns a transform that writes to defaultIndexName, in lower case,
// unless the indexer names another index. With a nil indexer each message becomes one document.
func NewKafkaToElasticTransform(defaultIndexName string, indexer CustomEsIndexer) *KafkaToElasticTransform {
	return &KafkaToElasticTransform{defaultIndex: strings.ToLower(defaultIndexName), indexer: indexer}
}

// Transform returns the documents for msg, each with its index filled in.
// The indexer's error or panic comes back as an *Error.
func (t *KafkaToElasticTransform) Transform(ctx context.Context, msg Message) (docs []Document, err error) {
	if t.indexer == nil {
		return []Document{{Index: t.defaultIndex, Body: msg.Body.Raw}}, nil
	}
	defer catch(msg.Position, &err)
	docs, err = t.indexer.Transform(ctx, msg)
	outcome := t.complete(msg.Position, Outcome{docs, err})
	return outcome.Documents, outcome.Err
}

// TransformBatch is Transform for several messages, in one call if the indexer is a BatchIndexer.
// The failure of that call as a whole comes back as an *Error at the first message.
func (t *KafkaToElasticTransform) TransformBatch(ctx context.Context, msgs []Message) (_ []Outcome, err error) {
	outcomes := make([]Outcome, len(msgs))
	batcher, batches := t.indexer.(BatchIndexer)
	if !batches || len(msgs) == 0 {
		for i, msg := range msgs {
			outcomes[i].Documents, outcomes[i].Err = t.Transform(ctx, msg)
		}
		return outcomes, nil
	}
	defer catch(msgs[0].Position, &err)
	given, err := BatchIndexerFunc(batcher.TransformBatch).TransformBatch(ctx, msgs)
	if err != nil {
		return nil, errorAt(msgs[0].Position, err)
	}
	for i, outcome := range given {
		outcomes[i] = t.complete(msgs[i].Position, outcome)
	}
	return outcomes, nil
}

// complete fills in the default index, or the position of an error.
func (t *KafkaToElasticTransform) complete(at Position, given Outcome) Outcome {
	if given.Err != nil {
		return Outcome{Err: errorAt(at, given.Err)}
	}
	if t.defaultIndex == "" {
		return given
	}
	docs := slices.Clone(given.Documents) // the indexer may share its slice between calls
	for i := range docs {
		if docs[i].Index == "" {
			docs[i].Index = t.defaultIndex
		}
	}
	return Outcome{Documents: docs}
}

func errorAt(at Position, err error) error {
	if _, wrapped := errors.AsType[*Error](err); wrapped { // as it is by a transform within this one
		return err
	}
	return &Error{Position: at, Err: err}
}

// catch, when deferred, turns a panic into an error.
func catch(at Position, err *error) {
	if value := recover(); value != nil {
		*err = &Error{Position: at, Err: fmt.Errorf("panic: %v", value), Stack: string(debug.Stack())}
	}
}

// Indexer returns the indexer that the transform runs, or nil.
func (t *KafkaToElasticTransform) Indexer() CustomEsIndexer { return t.indexer }

// Indices returns the indices that the indexer declares.
func (t *KafkaToElasticTransform) Indices() []Index {
	if declarer, ok := t.indexer.(IndexDeclarer); ok {
		return declarer.Indices()
	}
	return nil
}

// PrepareForIndex returns the bulk payload that stores body in the default index: an action line,
// then the body on one line. A body has no position, so the id is left to the engine.
func (t *KafkaToElasticTransform) PrepareForIndex(body []byte) ([]byte, error) {
	text, _, err := jsonscan.Object(string(body))
	if err != nil {
		return nil, fmt.Errorf("prepare for index %s: the body is %w", t.defaultIndex, err)
	}
	action := bulkline.Action{Verb: string(ActionIndex), Index: t.defaultIndex}
	return append(append(action.Append(nil), text...), '\n'), nil
}

// Error is an indexer's failure on one message.
type Error struct {
	Position Position
	Err      error
	// Stack is the stack trace if the indexer panicked.
	Stack string
}

func (e *Error) Error() string { return fmt.Sprintf("transform %s: %v", e.Position, e.Err) }

// Unwrap returns the indexer's own error.
func (e *Error) Unwrap() error { return e.Err }
