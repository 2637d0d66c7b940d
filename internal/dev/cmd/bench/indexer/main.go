// Command indexer is kebridge with the benchmark's CustomEsIndexer. Besides every kebridge command
// it has "api --config FILE", which runs the bridge as a program with a main of its own does.
// With EDIT_WITH=sjson in its environment, the indexer adds its field with that library.
// With LOOKUP=100ms, it takes batches, and each call waits that long.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/tidwall/sjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge"
	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/cli"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// summarizer reads two fields and adds one.
type summarizer struct {
	set func(body, path string, value any) (string, error)
}

func (s summarizer) Transform(_ context.Context, msg transform.Message) ([]transform.Document, error) {
	body, err := s.set(msg.Body.Raw, "summary", msg.Body.Get("user.role").Str+" "+msg.Body.Get("action").Str)
	return []transform.Document{{Body: body}}, err
}

// afterLookup is the summarizer as an indexer that first has to ask a database.
func (s summarizer) afterLookup(delay time.Duration) transform.BatchIndexerFunc {
	return func(ctx context.Context, msgs []transform.Message) ([]transform.Outcome, error) {
		time.Sleep(delay)
		return transform.NewKafkaToElasticTransform("", s).TransformBatch(ctx, msgs)
	}
}

func main() {
	indexer := summarizer{transform.SetField}
	if os.Getenv("EDIT_WITH") == "sjson" {
		indexer.set = sjson.Set
	}
	if delay, err := time.ParseDuration(os.Getenv("LOOKUP")); err == nil {
		cli.Main(bridge.WithIndexer(indexer.afterLookup(delay)))
		return
	}
	if len(os.Args) != 4 || os.Args[1] != "api" {
		cli.Main(bridge.WithIndexer(indexer))
		return
	}
	if err := runThroughAPI(os.Args[3], indexer); err != nil {
		log.Fatal(err)
	}
}

func runThroughAPI(path string, indexer summarizer) error {
	config, err := bridge.LoadConfig(path)
	if err != nil {
		return err
	}
	b, err := bridge.New(config, bridge.WithIndexer(indexer))
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	return b.Run(ctx)
}
