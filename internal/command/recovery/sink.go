package recovery

import (
	"context"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
)

// openSink is a sink that outlives its pipelines.
type openSink struct{ flow.Sink }

func (openSink) Open(context.Context) error { return nil }

// failureSink writes the dead letters that are wanted.
type failureSink struct {
	openSink
	wanted func(*flow.Item) bool
}

func (s failureSink) Write(ctx context.Context, items []*flow.Item) {
	var letters []*flow.Item
	for _, it := range items {
		if s.wanted(it) && s.Sink != nil {
			letters = append(letters, it)
		} else {
			it.Result = flow.Result{Verdict: pipeline.Stored, Discarded: true}
		}
	}
	if len(letters) > 0 {
		s.Sink.Write(ctx, letters)
	}
}
