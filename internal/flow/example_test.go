package flow_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// list is a Source that saves its place, as a consumer commits its offset.
type list []string

func (l list) Run(ctx context.Context, intake *flow.Intake) error {
	stream := intake.Open()
	for i, word := range l {
		if !intake.AwaitRoom(ctx) {
			break
		}
		intake.Add(stream, flow.Record{Position: transform.Position{Topic: "words", Offset: int64(i)}, Value: []byte(word)})
	}
	intake.Drain()
	fmt.Println("resume from", stream.Settled())
	return nil
}

// wrapper is a Transformer that makes one document of each word, and drops an empty one.
type wrapper struct{}

func (wrapper) AppendItems(_ context.Context, items []flow.Item, record *flow.Record) []flow.Item {
	if len(record.Value) == 0 {
		return items
	}
	doc := transform.Document{Index: "words", Action: transform.ActionIndex, Body: fmt.Sprintf(`{"word":%q}`, record.Value)}
	return append(items, flow.Item{Document: doc, Record: record})
}

// printer is a Sink that prints.
type printer struct{}

func (printer) Open(context.Context) error { return nil }

func (printer) Write(_ context.Context, items []*flow.Item) {
	for _, item := range items {
		fmt.Println(item.Record.Position, item.Body)
		item.Result.Verdict = pipeline.Stored
	}
}

func newPipeline(source flow.Source, sink flow.Sink) *flow.Pipeline {
	return flow.New(flow.Options{
		Source: source, Transformer: wrapper{}, Sink: sink, Observer: observe.New(slog.New(slog.DiscardHandler)),
		BufferBytes: 1 << 20, RequestBytes: 1 << 20, Concurrency: 1, DrainTimeout: time.Second,
	})
}

func ExamplePipeline() {
	p := newPipeline(list{"one", "", "three"}, printer{})
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	records := p.Stats().Records
	fmt.Println(records[flow.OutcomeStored], "stored,", records[flow.OutcomeDropped], "dropped")
	// Output:
	// words/0@0 {"word":"one"}
	// words/0@2 {"word":"three"}
	// resume from 3
	// 2 stored, 1 dropped
}

// judge is a Sink that asks a function for each item's result.
type judge func(*flow.Item) flow.Result

func (judge) Open(context.Context) error { return nil }

func (j judge) Write(_ context.Context, items []*flow.Item) {
	for _, item := range items {
		item.Result = j(item)
	}
}

// Without dead letters, a rejected item stops the pipeline, and the source resumes from its record.
func ExampleHaltError() {
	p := newPipeline(list{"one", "seventeen"}, judge(func(item *flow.Item) flow.Result {
		if len(item.Record.Value) > 5 {
			return flow.Result{Verdict: pipeline.Rejected, Cause: &pipeline.Cause{Stage: pipeline.StageIndex, Reason: "the word is too long"}}
		}
		return flow.Result{Verdict: pipeline.Stored}
	}))
	if halt, ok := errors.AsType[*pipeline.HaltError](p.Run(context.Background())); ok {
		fmt.Printf("%s failed at the stage %s: %s\n", halt.Position, halt.Cause.Stage, halt.Cause.Reason)
	}
	// Output:
	// resume from 1
	// words/0@1 failed at the stage index: the word is too long
}

// A blocked item is sent again until it is stored. Meanwhile Stats say what waits, and why.
func ExampleStats() {
	var p *flow.Pipeline
	p = newPipeline(list{"one"}, judge(func(*flow.Item) flow.Result {
		stats := p.Stats()
		if len(stats.Stalls) == 0 {
			return flow.Result{Verdict: pipeline.Blocked, Cause: &pipeline.Cause{Stage: pipeline.StageIndex, Reason: "the disk is full"}}
		}
		fmt.Println(stats.Oldest.Position, "waits because", stats.Stalls[0].Reason)
		return flow.Result{Verdict: pipeline.Stored}
	}))
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// words/0@0 waits because the disk is full
	// resume from 1
}
