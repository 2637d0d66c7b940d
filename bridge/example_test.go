package bridge_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge"
	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// lines is a Source that reads from memory.
type lines []string

func (l lines) Run(ctx context.Context, intake *pipeline.Intake) error {
	stream := intake.Open()
	for i, line := range l {
		if !intake.AwaitRoom(ctx) {
			return ctx.Err()
		}
		intake.Add(stream, pipeline.Record{Position: transform.Position{Topic: "lines", Offset: int64(i)}, Value: []byte(line)})
	}
	return nil
}

// printer is a Sink that prints.
type printer struct{}

func (printer) Open(context.Context) error { return nil }

func (printer) Write(_ context.Context, items []*pipeline.Item) {
	for _, item := range items {
		fmt.Println(item.Index, item.Record.Position, item.Body)
		item.Result.Verdict = pipeline.Stored
	}
}

func ExampleNew() {
	config, err := bridge.ParseConfig([]byte(`{
		"transformConfig": {"urgent": {"if": "$.priority > 2"}},
		"sinkConfig": {"defaultIndex": "messages", "bulk": {"concurrency": 1}}
	}`))
	if err != nil {
		log.Fatal(err)
	}
	b, err := bridge.New(config, bridge.WithSource(lines{`{"priority":1}`, `{"priority":3}`}), bridge.WithSink(printer{}))
	if err != nil {
		log.Fatal(err)
	}
	if err := b.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// messages lines/0@0 {"priority":1}
	// messages lines/0@1 {"priority":3}
	// urgent lines/0@1 {"priority":3}
}

func ExampleConfigError() {
	config, _ := bridge.ParseConfig([]byte(`{
		"sourceConfig": {"bootstrap.servers": "localhost:9092", "group.id": "g", "topics": ["a b"]},
		"sinkConfig": {"node": "http://localhost:9200", "defaultIndex": "m", "provenence": true}
	}`))
	_, err := bridge.New(config)
	if mistakes, ok := errors.AsType[bridge.ConfigError](err); ok {
		for _, mistake := range mistakes {
			fmt.Printf("%s: %s\n", mistake.Path, mistake.Message)
		}
	}
	// Output:
	// sinkConfig.provenence: unknown setting; did you mean "provenance"?
	// sourceConfig.topics[0]: "a b" is not a topic name, which has up to 249 letters, digits, dots, dashes and underscores; list each topic by itself, and begin a pattern with ^
}

func ExampleWithIndexer() {
	byKind := func(_ context.Context, msg transform.Message) ([]transform.Document, error) {
		doc := transform.Document{Body: msg.Body.Raw}
		if msg.Body.Get("kind").Str == "refund" {
			doc.Index = "refunds"
		}
		return []transform.Document{doc}, nil
	}
	config, err := bridge.ParseConfig([]byte(`{"sinkConfig": {"defaultIndex": "orders", "bulk": {"concurrency": 1}}}`))
	if err != nil {
		log.Fatal(err)
	}
	b, err := bridge.New(config, bridge.WithIndexer(transform.IndexerFunc(byKind)),
		bridge.WithSource(lines{`{"kind":"sale"}`, `{"kind":"refund"}`}), bridge.WithSink(printer{}))
	if err != nil {
		log.Fatal(err)
	}
	if err := b.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// orders lines/0@0 {"kind":"sale"}
	// refunds lines/0@1 {"kind":"refund"}
}
