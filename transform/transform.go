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

// KafkaToElasticTransform runs an indexer over messages. It is itself a CustomEsIndexer, and as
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
	defer func() {
		if value := recover(); value != nil {
			docs, err = nil, &Error{Position: msg.Position, Err: fmt.Errorf("panic: %v", value), Stack: string(debug.Stack())}
		}
	}()
	if docs, err = t.indexer.Transform(ctx, msg); err != nil {
		if _, wrapped := errors.AsType[*Error](err); !wrapped { // as it is by a transform within this one
			err = &Error{Position: msg.Position, Err: err}
		}
		return nil, err
	}
	if t.defaultIndex == "" {
		return docs, nil
	}
	docs = slices.Clone(docs) // the indexer may share its slice between calls
	for i := range docs {
		if docs[i].Index == "" {
			docs[i].Index = t.defaultIndex
		}
	}
	return docs, nil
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
