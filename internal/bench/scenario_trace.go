package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sample"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/proc"
)

const (
	traceOn          = `"trace": true`
	messagesPerOrder = 5
	tracesTimed      = 50
)

// TraceScenarios pass the same records through with and without trace.
func TraceScenarios() []Scenario {
	on := func(c *client.Config) { c.Sink = traceOn }
	return []Scenario{
		{Name: "trace/200B-off", Messages: 1_000_000, Record: orderEvents(200)},
		{Name: "trace/200B-on", Messages: 1_000_000, Record: orderEvents(200), Configure: on},
		{Name: "trace/1KB-off", Messages: 500_000, Record: orderEvents(1000)},
		{Name: "trace/1KB-on", Messages: 500_000, Record: orderEvents(1000), Configure: on},
	}
}

func orderKey(order int) string { return fmt.Sprint("order-", order) }

// orderEvents makes audit events with a key and a traceparent, which a few in a row share.
func orderEvents(size int) func(int) *kgo.Record {
	return func(seq int) *kgo.Record {
		order := seq / messagesPerOrder
		random := rand.New(rand.NewPCG(seed, uint64(order)))
		return &kgo.Record{Key: []byte(orderKey(order)), Value: sample.Event(seed, seq, size), Headers: []kgo.RecordHeader{
			{Key: "traceparent", Value: fmt.Appendf(nil, "00-%016x%016x-%016x-01", random.Uint64(), random.Uint64(), seq+1)},
		}}
	}
}

// TimeTrace has the bridge fill a real engine, a million documents unless options say otherwise,
// and times kebridge trace from its start to its exit. Each run asks for another id.
func TimeTrace(ctx context.Context, engine string, options Options, report io.Writer) (err error) {
	orders := max(cmp.Or(options.Messages, 1_000_000)/messagesPerOrder, 1)
	servers, err := stack.Start(ctx, []string{engine}, stack.EngineOptions{Sustained: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, servers.Close()) }()
	dir, err := os.MkdirTemp("", "kebridge-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	config := client.Config{Broker: servers.Kafka.Addr, Topic: "orders", Group: "bench", Engine: servers.Engines[0].URL, Index: "bench", Sink: traceOn}
	fmt.Fprintf(options.Progress, "indexing %d documents\n", orders*messagesPerOrder)
	if err := indexOrders(ctx, options.Binary, dir, config, orders*messagesPerOrder); err != nil {
		return err
	}

	var millis []float64
	for _, order := range rand.New(rand.NewPCG(seed, 0)).Perm(orders)[:min(orders, tracesTimed)] {
		began := time.Now()
		output, err := exec.CommandContext(ctx, options.Binary, "trace", orderKey(order), "--config", filepath.Join(dir, "config.json")).CombinedOutput()
		millis = append(millis, time.Since(began).Seconds()*1000)
		if want := fmt.Sprintf("%s: %d messages", orderKey(order), messagesPerOrder); err != nil || !strings.HasPrefix(string(output), want) {
			return errors.Join(fmt.Errorf("want %q, but trace printed:\n%s", want, output), err)
		}
	}
	first := millis[0]
	_, err = fmt.Fprintf(report, "trace in %d documents on %s, %d ids: first %.0f ms, median %.0f ms, 95th percentile %.0f ms\n",
		orders*messagesPerOrder, servers.Engines[0].Version, len(millis), first, percentile(millis, 0.5), percentile(millis, 0.95))
	return err
}

// indexOrders returns when the bridge has made that many messages searchable.
func indexOrders(ctx context.Context, binary, dir string, config client.Config, messages int) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	kafka, err := client.NewKafka(config.Broker)
	if err != nil {
		return err
	}
	defer kafka.Close()
	if err := kafka.CreateTopic(ctx, config.Topic, partitions, nil); err != nil {
		return err
	}
	if err := kafka.Load(ctx, config.Topic, partitions, messages, orderEvents(200)); err != nil {
		return err
	}
	cmd, err := kebridge(binary).command(dir, config)
	if err != nil {
		return err
	}
	process, err := proc.Start(cmd, filepath.Join(dir, "log"))
	if err != nil {
		return err
	}
	defer process.Stop(stopGrace)
	return process.Await(ctx, func() error {
		_, reply, err := client.Request(ctx, http.MethodGet, config.Engine+"/"+config.Index+"/_count", "")
		if count := int(reply.Get("count").Int()); err == nil && count != messages {
			return fmt.Errorf("the index has %d of %d documents", count, messages)
		}
		return err
	})
}
