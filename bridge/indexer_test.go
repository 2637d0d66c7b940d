package bridge_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge"
	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// collector is a Sink that notes what became of each record.
type collector struct {
	mu   sync.Mutex
	seen []string
}

func (*collector) Open(context.Context) error { return nil }

func (c *collector) Write(_ context.Context, items []*pipeline.Item) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, item := range items {
		fate := item.Index
		if item.Failure != nil {
			fate = item.Failure.Reason
		}
		c.seen = append(c.seen, fmt.Sprintf("%s: %s", item.Record.Value, fate))
		item.Result.Verdict = pipeline.Stored
	}
}

var errNoCustomer = errors.New("no such customer")

// moody does what each message's field "do" says.
type moody struct{ flakes int }

func (m *moody) Transform(ctx context.Context, msg transform.Message) ([]transform.Document, error) {
	good := transform.Document{Body: msg.Body.Raw}
	switch msg.Body.Get("do").Str {
	case "fail":
		return nil, errNoCustomer
	case "panic":
		panic("boom")
	case "hang":
		<-ctx.Done()
		return nil, ctx.Err()
	case "flake":
		if m.flakes++; m.flakes == 1 {
			return nil, transform.Retryable(errNoCustomer)
		}
	case "stay down":
		return nil, transform.Retryable(errNoCustomer)
	case "drop":
		return nil, nil
	case "garble":
		return []transform.Document{good, {Body: "{}\n{}"}}, nil
	}
	return []transform.Document{good}, nil
}

func runMoody(t *testing.T, onReject string, source lines) ([]string, error) {
	t.Helper()
	config, err := bridge.ParseConfig(fmt.Appendf(nil, `{"sinkConfig":{"defaultIndex":"m","onReject":%q}}`, onReject))
	if err != nil {
		t.Fatal(err)
	}
	var sink collector
	b, err := bridge.New(config, bridge.WithSource(source), bridge.WithSink(&sink), bridge.WithLogger(slog.New(slog.DiscardHandler)),
		bridge.WithIndexer(transform.NewKafkaToElasticTransform("m", &moody{})), bridge.WithIndexerLimits(20*time.Millisecond, 2))
	if err != nil {
		t.Fatal(err)
	}
	err = b.Run(t.Context())
	slices.Sort(sink.seen)
	return sink.seen, err
}

func TestAnIndexersFailuresBecomeDeadLetters(t *testing.T) {
	var source lines
	for _, do := range []string{"fail", "panic", "hang", "flake", "stay down", "drop", "garble", "pass"} {
		source = append(source, fmt.Sprintf(`{"do":%q}`, do))
	}
	const want = `{"do":"fail"}: the indexer failed
{"do":"flake"}: m
{"do":"garble"}: the indexer returned a body that is not JSON
{"do":"hang"}: the indexer failed
{"do":"panic"}: the indexer panicked
{"do":"pass"}: m
{"do":"stay down"}: the indexer failed`
	if seen, err := runMoody(t, "rescue", source); err != nil || strings.Join(seen, "\n") != want {
		t.Errorf("%v\n%s", err, strings.Join(seen, "\n"))
	}
}

func TestUnderHaltRunReturnsTheIndexersError(t *testing.T) {
	_, err := runMoody(t, "halt", lines{`{}`, `{"do":"fail"}`})
	if !errors.Is(err, errNoCustomer) || !strings.HasPrefix(err.Error(), "stopped at lines/0@1: no such customer;") {
		t.Errorf("got %v", err)
	}
}
