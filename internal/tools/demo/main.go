// Command demo moves sample events from a real Kafka to a real engine with kebridge, and searches them.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sample"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/proc"
)

const (
	events     = 10_000
	eventSize  = 250
	partitions = 3
	patience   = 2 * time.Minute
	query      = "action:invoice.refund AND outcome:denied AND message:overdue"
)

func main() {
	engine := flag.String("engine", stack.DefaultEngine, "es7, es8, es9, os2 or os3")
	binary := flag.String("binary", "bin/kebridge", "the kebridge to run")
	flag.Parse()
	if err := run(*engine, *binary); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(engine, binary string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Println("1. Starting Kafka and a search engine. The first run downloads them.")
	servers, err := stack.Start(ctx, []string{engine}, stack.EngineOptions{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, servers.Close()) }()
	config := client.Config{Broker: servers.Kafka.Addr, Topic: "audit", Group: "demo", Engine: servers.Engines[0].URL, Index: "audit"}
	fmt.Printf("kafka %s is at %s, and %s at %s.\n", stack.KafkaVersion, config.Broker, servers.Engines[0].Version, config.Engine)

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	fmt.Printf("\n2. Producing %d events to the topic %s.\n", events, config.Topic)
	if err := produce(ctx, config); err != nil {
		return err
	}
	fmt.Printf("\n3. Running kebridge with this config:\n%s\n", config.JSON())
	if err := bridge(ctx, binary, config); err != nil {
		return err
	}
	fmt.Printf("\n4. All %d events are in the index. Searching for %s\n", events, query)
	if err := search(ctx, config); err != nil {
		return err
	}
	fmt.Println("\n5. Stopping the servers. `make stack` starts them and leaves them up.")
	return nil
}

func produce(ctx context.Context, config client.Config) error {
	kafka, err := client.NewKafka(config.Broker)
	if err != nil {
		return err
	}
	defer kafka.Close()
	if err := kafka.CreateTopic(ctx, config.Topic, partitions, nil); err != nil {
		return err
	}
	return kafka.Load(ctx, config.Topic, partitions, events, func(seq int) *kgo.Record {
		return kgo.SliceRecord(sample.Event(1, seq, eventSize))
	})
}

// bridge runs kebridge until every event is searchable, and shows its log.
func bridge(ctx context.Context, binary string, config client.Config) (err error) {
	dir, err := os.MkdirTemp("", "kebridge-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	path := filepath.Join(dir, "config.json")
	if err := os.WriteFile(path, []byte(config.JSON()), 0o600); err != nil {
		return err
	}
	process, err := proc.Start(exec.Command(binary, "run", "--config", path), filepath.Join(dir, "log"))
	if err != nil {
		return err
	}
	defer process.Kill()
	err = process.Await(ctx, func() error {
		_, reply, err := client.Request(ctx, http.MethodGet, config.Engine+"/"+config.Index+"/_count", "")
		if count := reply.Get("count").Int(); err == nil && count != events {
			return fmt.Errorf("the index has %d of %d events", count, events)
		}
		return err
	})
	if err != nil {
		return err
	}
	code := process.Stop(patience)
	fmt.Print(process.Logs())
	if code != 0 {
		return fmt.Errorf("kebridge ended with exit code %d", code)
	}
	return nil
}

func search(ctx context.Context, config client.Config) error {
	body := fmt.Sprintf(`{"size":3,"query":{"query_string":{"query":%q}}}`, query)
	_, reply, err := client.Request(ctx, http.MethodPost, config.Engine+"/"+config.Index+"/_search", body)
	if err != nil {
		return err
	}
	hits := reply.Get("hits.hits").Array()
	if len(hits) == 0 {
		return fmt.Errorf("the search found nothing: %s", reply.Raw)
	}
	fmt.Printf("%d match. The first %d:\n", reply.Get("hits.total.value").Int(), len(hits))
	for _, hit := range hits {
		fmt.Printf("\n_id %s\n%s\n", hit.Get("_id").Str, hit.Get("_source").Raw)
	}
	return nil
}
