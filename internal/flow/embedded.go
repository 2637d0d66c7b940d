package flow

import (
	"context"
	"slices"
	"sync"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
)

// FromSource returns an embedder's source as a Source.
func FromSource(source pipeline.Source) Source { return embeddedSource{source} }

type embeddedSource struct{ source pipeline.Source }

func (e embeddedSource) Run(ctx context.Context, in *Intake) error {
	var streams sync.Map // of *Stream by *pipeline.Stream; any goroutine may close one
	return e.source.Run(ctx, &pipeline.Intake{
		Open: func() *pipeline.Stream {
			s := in.Open()
			opened := &pipeline.Stream{Settled: s.Settled}
			opened.Close = func() {
				streams.Delete(opened)
				s.Close()
			}
			streams.Store(opened, s)
			return opened
		},
		Add: func(stream *pipeline.Stream, r pipeline.Record) {
			if s, open := streams.Load(stream); open {
				in.Add(s.(*Stream), RecordOf(r))
			}
		},
		AwaitRoom: in.AwaitRoom, Flush: in.Flush, Drain: in.Drain,
	})
}

// FromSink returns an embedder's sink as a Sink.
func FromSink(sink pipeline.Sink) Sink { return embeddedSink{sink} }

type embeddedSink struct{ pipeline.Sink }

func (e embeddedSink) Write(ctx context.Context, items []*Item) {
	shown := make([]*pipeline.Item, len(items))
	for i, it := range items {
		shown[i] = &pipeline.Item{
			Document: it.Document, Script: it.Script, Unchanged: it.Unchanged, Failure: it.Failure, Memo: it.Memo,
			Record: new(it.Record.Plain()),
		}
	}
	e.Sink.Write(ctx, slices.Clone(shown)) // the sink may reorder its own
	for i, it := range items {
		it.Result, it.Memo = Result{Verdict: shown[i].Result.Verdict, Cause: shown[i].Result.Cause}, shown[i].Memo
		if it.Result.Verdict > pipeline.Rejected {
			it.Result = Result{Verdict: pipeline.Blocked, Cause: &pipeline.Cause{Stage: pipeline.StageIndex, Reason: "the sink gave an unknown verdict", Remedy: "use one of package pipeline's"}}
		}
	}
}
