package recovery

import (
	"context"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe/logfold"
)

// openSink is a sink that outlives its pipelines.
type openSink struct{ flow.Sink }

func (openSink) Open(context.Context) error { return nil }

// failureSink writes the dead letters that are wanted, and logs which it is.
type failureSink struct {
	openSink
	wanted func(*flow.Item) bool
	log    *logfold.Logger
}

func (s failureSink) Write(ctx context.Context, items []*flow.Item) {
	var letters []*flow.Item
	for _, it := range items {
		message := "setting a message aside as a dead letter"
		if s.wanted(it) && s.Sink != nil {
			letters = append(letters, it)
		} else {
			it.Result.Verdict, message = pipeline.Stored, "a message has failed, and gets no new dead letter"
		}
		s.log.Warn(message, it.Failure.Reason,
			"position", it.Record.Position.String(), "index", it.Index, "stage", it.Failure.Stage, "reason", it.Failure.Error())
	}
	if len(letters) > 0 {
		s.Sink.Write(ctx, letters)
	}
}
