package bridge_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge"
	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// These tests run on synctest's clock, with the default deadline and number of calls.

// directory is an indexer whose look-up takes 100 ms. A message's field "do" says how that goes wrong.
type directory struct {
	t         *testing.T
	downUntil time.Time
	// wholeCalls has an outage fail the call, and not each of its messages.
	wholeCalls bool
	calls      int
	flaked     bool
}

func (d *directory) TransformBatch(_ context.Context, msgs []transform.Message) ([]transform.Outcome, error) {
	d.calls++
	time.Sleep(100 * time.Millisecond)
	if len(msgs) > 1000 || !slices.IsSortedFunc(msgs, func(a, b transform.Message) int { return int(a.Offset - b.Offset) }) {
		d.t.Errorf("a batch of %d is too large or out of order", len(msgs))
	}
	down, later := time.Now().Before(d.downUntil), transform.Retryable(errNoCustomer)
	outcomes := make([]transform.Outcome, len(msgs))
	for i, msg := range msgs {
		switch do := msg.Body.Get("do").Str; {
		case down && d.wholeCalls, do == "delay the call":
			return nil, later
		case down, do == "delay":
			outcomes[i].Err = later
		case do == "flake" && !d.flaked:
			outcomes[i].Err, d.flaked = later, true
		case do == "fail":
			outcomes[i].Err = errNoCustomer
		case do == "fail the call":
			return nil, errNoCustomer
		case do == "panic":
			panic("boom")
		case do == "miscount":
			return outcomes[1:], nil
		case do != "drop":
			outcomes[i].Documents = []transform.Document{{Body: fmt.Sprintf(`{"saw":%s}`, msg.Body.Get("n"))}}
		}
	}
	return outcomes, nil
}

func (d *directory) batching() transform.CustomEsIndexer {
	return transform.NewKafkaToElasticTransform("m", transform.BatchIndexerFunc(d.TransformBatch))
}

func (d *directory) oneByOne() transform.CustomEsIndexer {
	return transform.IndexerFunc(transform.BatchIndexerFunc(d.TransformBatch).Transform)
}

// journal is a Sink that keeps the bodies in the order written, and the offsets of the dead letters.
type journal struct {
	mu      sync.Mutex
	bodies  []string
	letters []int64
}

func (*journal) Open(context.Context) error { return nil }

func (j *journal) Write(_ context.Context, items []*pipeline.Item) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, item := range items {
		if item.Result.Verdict = pipeline.Stored; item.Failure != nil {
			j.letters = append(j.letters, item.Record.Offset)
		} else {
			j.bodies = append(j.bodies, item.Body)
		}
	}
}

// want fails unless the messages below count were stored in order, but for those left out.
func (j *journal) want(t *testing.T, count int64, letters []int64, dropped ...int64) {
	t.Helper()
	var bodies []string
	for n := range count {
		if !slices.Contains(letters, n) && !slices.Contains(dropped, n) {
			bodies = append(bodies, fmt.Sprintf(`{"saw":%d}`, n))
		}
	}
	if !slices.Equal(j.bodies, bodies) || !slices.Equal(j.letters, letters) {
		t.Errorf("%d documents %.200s and the letters %v; want %d and %v", len(j.bodies), strings.Join(j.bodies, ""), j.letters, len(bodies), letters)
	}
}

func numbered(count int, do map[int]string) (source lines) {
	for n := range count {
		source = append(source, fmt.Sprintf(`{"n":%d,"do":%q}`, n, do[n]))
	}
	return source
}

func lookupBridge(t *testing.T, filters, sink string, source lines, indexer transform.CustomEsIndexer) (*bridge.Bridge, *journal) {
	t.Helper()
	config, err := bridge.ParseConfig(fmt.Appendf(nil, `{"transformConfig":{"filters":[%s]},"sinkConfig":{%s"defaultIndex":"m","bulk":{"concurrency":1}}}`, filters, sink))
	if err != nil {
		t.Fatal(err)
	}
	stored := new(journal)
	b, err := bridge.New(config, bridge.WithSource(source), bridge.WithSink(stored), bridge.WithIndexer(indexer), bridge.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		t.Fatal(err)
	}
	return b, stored
}

// finish runs a bridge to the end of its source, which a wait without end keeps it from.
func finish(t *testing.T, b *bridge.Bridge) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Hour)
	defer cancel()
	if err := b.Run(ctx); err != nil || ctx.Err() != nil {
		t.Error(err, ctx.Err())
	}
}

func TestABatchIndexerGetsFewCallsAndKeepsTheOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &directory{t: t}
		b, stored := lookupBridge(t, "", `"deadLetter":{"skip":["lines/0@20-22"]},`,
			numbered(5000, map[int]string{3: "drop", 5: "fail", 7: "flake", 21: "panic"}), d.batching())
		finish(t, b)
		if stored.want(t, 5000, []int64{5, 20, 21, 22}, 3); d.calls > 10 {
			t.Errorf("%d calls", d.calls)
		}
	})
}

func TestABatchHasTheMessagesThatFiltersAndRecordsSplitOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &directory{t: t}
		source := lines{`{"n":[0,1]}`, `{"n":[-1,-2],"do":"fail"}` + "\n" + `{"n":[2,3]}`, `{"n":[4]}`}
		b, stored := lookupBridge(t, `{"type":"explode","source":"n"}`, "", source, d.batching())
		finish(t, b)
		if got, want := fmt.Sprint(stored.bodies, stored.letters, d.calls), `[{"saw":0} {"saw":1} {"saw":2} {"saw":3} {"saw":4}] [1] 1`; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
}

func TestOnlyTheMessageThatKeepsFailingIsSetAside(t *testing.T) {
	for _, do := range []string{"delay", "delay the call", "fail the call", "panic", "miscount"} {
		for _, bad := range [][]int64{{0}, {120}, {199}, {50, 51, 52}} {
			for kind, indexer := range map[string]func(*directory) transform.CustomEsIndexer{"batch": (*directory).batching, "single": (*directory).oneByOne} {
				t.Run(fmt.Sprint(do, bad, kind), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) {
						d, marked := &directory{t: t}, make(map[int]string)
						for _, n := range bad {
							marked[int(n)] = do
						}
						b, stored := lookupBridge(t, "", "", numbered(200, marked), indexer(d))
						finish(t, b)
						if stored.want(t, 200, bad); kind == "batch" && d.calls > 100 {
							t.Errorf("%d calls", d.calls)
						}
					})
				})
			}
		}
	}
}

func TestAnIndexersOutageIsWaitedOut(t *testing.T) {
	for _, kind := range []string{"single", "batch", "whole calls", "one record"} {
		t.Run(kind, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := &directory{t: t, downUntil: time.Now().Add(time.Hour), wholeCalls: kind == "whole calls"}
				indexer, source := d.batching(), numbered(300, nil)
				switch kind {
				case "single":
					indexer = d.oneByOne()
				case "one record":
					source = lines{strings.Join(source, "\n")}
				}
				b, stored := lookupBridge(t, "", "", source, indexer)
				var running sync.WaitGroup
				running.Go(func() { finish(t, b) })

				time.Sleep(30 * time.Minute)
				for path, want := range map[string]string{"/readyz": "lines/0@0 has waited 29m", "/healthz": "ok"} {
					reply := httptest.NewRecorder()
					b.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
					if text := reply.Body.String(); !strings.Contains(text, want) || path == "/readyz" && !strings.Contains(text, "the indexer is down") {
						t.Errorf("%s: %s", path, text)
					}
				}
				running.Wait()
				if stored.want(t, 300, nil); kind != "single" && time.Since(d.downUntil) > 10*time.Second {
					t.Errorf("catching up took %s", time.Since(d.downUntil))
				}
			})
		})
	}
}
