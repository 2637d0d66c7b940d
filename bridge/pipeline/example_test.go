package pipeline_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// list is a Source that saves its place, as a consumer commits its offset.
type list []string

func (l list) Run(ctx context.Context, intake *pipeline.Intake) error {
	stream := intake.Open()
	for i, word := range l {
		if !intake.AwaitRoom(ctx) {
			break
		}
		intake.Add(stream, pipeline.Record{Position: transform.Position{Topic: "words", Offset: int64(i)}, Value: []byte(word)})
	}
	intake.Drain()
	fmt.Println("resume from", stream.Settled())
	return nil
}

// wrapper is a Transformer that makes one document of each word, and drops an empty one.
type wrapper struct{}

func (wrapper) AppendItems(_ context.Context, items []pipeline.Item, record *pipeline.Record) []pipeline.Item {
	if len(record.Value) == 0 {
		return items
	}
	doc := transform.Document{Index: "words", Action: transform.ActionIndex, Body: fmt.Sprintf(`{"word":%q}`, record.Value)}
	return append(items, pipeline.Item{Document: doc, Record: record})
}

// printer is a Sink that prints.
type printer struct{}

func (printer) Open(context.Context) error { return nil }

func (printer) Write(_ context.Context, items []*pipeline.Item) {
	for _, item := range items {
		fmt.Println(item.Record.Position, item.Body)
		item.Result.Verdict = pipeline.Stored
	}
}

func ExamplePipeline() {
	p := pipeline.New(pipeline.Options{
		Source: list{"one", "", "three"}, Transformer: wrapper{}, Sink: printer{}, Logger: slog.Default(),
		BufferBytes: 1 << 20, RequestBytes: 1 << 20, Concurrency: 1, DrainTimeout: time.Second,
	})
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	records := p.Stats().Records
	fmt.Println(records[pipeline.OutcomeStored], "stored,", records[pipeline.OutcomeDropped], "dropped")
	// Output:
	// words/0@0 {"word":"one"}
	// words/0@2 {"word":"three"}
	// resume from 3
	// 2 stored, 1 dropped
}
