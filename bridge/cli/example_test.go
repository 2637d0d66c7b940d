package cli_test

import (
	"context"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge"
	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/cli"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// The program has every command of kebridge, and each document gets the name of its topic.
func ExampleMain() {
	tag := func(_ context.Context, msg transform.Message) ([]transform.Document, error) {
		body, err := transform.SetField(msg.Body.Raw, "topic", msg.Topic)
		return []transform.Document{{Body: body}}, err
	}
	cli.Main(bridge.WithIndexer(transform.IndexerFunc(tag)))
}
