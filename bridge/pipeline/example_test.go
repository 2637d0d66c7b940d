package pipeline_test

import (
	"context"
	"fmt"
	"log"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge"
	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// journal is a Source that goes on where it stopped. A real one would keep its place on disk.
type journal struct {
	entries []string
	place   int64
}

func (j *journal) Run(ctx context.Context, intake *pipeline.Intake) error {
	stream := intake.Open()
	for offset := j.place; offset < int64(len(j.entries)) && intake.AwaitRoom(ctx); offset++ {
		intake.Add(stream, pipeline.Record{Position: transform.Position{Topic: "journal", Offset: offset}, Value: []byte(j.entries[offset])})
	}
	intake.Drain()
	j.place = max(j.place, stream.Settled()) // what was read, but not stored, is read again next time
	return nil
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

func ExampleSource() {
	config, err := bridge.ParseConfig([]byte(`{"sinkConfig": {"defaultIndex": "journal", "bulk": {"concurrency": 1}}}`))
	if err != nil {
		log.Fatal(err)
	}
	source := new(journal)
	b, err := bridge.New(config, bridge.WithSource(source), bridge.WithSink(printer{}))
	if err != nil {
		log.Fatal(err)
	}
	for _, entry := range []string{`{"door":"open"}`, `{"door":"shut"}`} {
		source.entries = append(source.entries, entry)
		if err := b.Run(context.Background()); err != nil {
			log.Fatal(err)
		}
		fmt.Println("next time from", source.place)
	}
	// Output:
	// journal/0@0 {"door":"open"}
	// next time from 1
	// journal/0@1 {"door":"shut"}
	// next time from 2
}
