package kafka_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge"
	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/kafka"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

func ExampleConfig_Reads() {
	config := kafka.Config{Topics: []string{"orders", "^audit-.*"}}
	fmt.Println(config.Reads("orders"), config.Reads("orders-old"), config.Reads("audit-2026"))
	// Output: true false true
}

// The source takes the place of the one that sourceConfig would describe. It needs a broker to run.
func ExampleKafkaSource() {
	source := kafka.NewKafkaSource(kafka.Options{
		Config: kafka.Config{
			Topics:     []string{"orders"},
			Properties: map[string]json.RawMessage{"bootstrap.servers": []byte(`"localhost:9092"`), "group.id": []byte(`"search"`)},
		},
		DrainTimeout: 5 * time.Second,
		Logger:       slog.Default(),
	})
	config, err := bridge.ParseConfig([]byte(`{"sinkConfig": {"node": "http://localhost:9200", "defaultIndex": "orders"}}`))
	if err != nil {
		log.Fatal(err)
	}
	b, err := bridge.New(config, bridge.WithSource(source))
	if err != nil {
		log.Fatal(err)
	}
	if err := b.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// A pipeline that has this sink as its DeadLetters makes these calls itself. It needs a broker to run.
func ExampleDeadLetterTopic() {
	config := kafka.Config{Properties: map[string]json.RawMessage{"bootstrap.servers": []byte(`"localhost:9092"`), "group.id": []byte(`"search"`)}}
	letters := kafka.NewDeadLetterTopic(config, "orders-failed", slog.Default())
	defer letters.Close()
	if err := letters.Open(context.Background()); err != nil {
		fmt.Println(err)
		return
	}
	failed := &pipeline.Item{
		Record:  &pipeline.Record{Position: transform.Position{Topic: "orders", Offset: 1842}, Value: []byte("<order/>")},
		Failure: &pipeline.Cause{Stage: pipeline.StageDecode, Reason: "the message is not JSON"},
	}
	letters.Write(context.Background(), []*pipeline.Item{failed})
	fmt.Println("kept:", failed.Result.Verdict == pipeline.Stored)
}
