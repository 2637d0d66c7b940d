package flow_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// The tests run on synctest's clock, so waits cost nothing, and a leaked goroutine fails them.

// each answers item by item.
func each(verdict func(*flow.Item) pipeline.Verdict) flow.SinkFunc {
	return func(_ context.Context, items []*flow.Item) {
		for _, it := range items {
			it.Result.Verdict = verdict(it)
		}
	}
}

func storeAll() flow.SinkFunc {
	return each(func(*flow.Item) pipeline.Verdict { return pipeline.Stored })
}

// words makes an item of each word of a value. A record's key is their id.
type words struct{}

func (words) AppendItems(_ context.Context, items []flow.Item, record *flow.Record) []flow.Item {
	for word := range strings.FieldsSeq(string(record.Value)) {
		doc := transform.Document{Index: "i", ID: string(record.Key), Body: word, Action: transform.ActionIndex}
		items = append(items, flow.Item{Document: doc, Ordered: record.Key != nil})
	}
	return items
}

func record(offset int64, value string) flow.Record {
	return flow.Record{Position: transform.Position{Topic: "t", Offset: offset}, Value: []byte(value)}
}

func options(source flow.SourceFunc, sink flow.SinkFunc) flow.Options {
	return flow.Options{
		Source: source, Transformer: words{}, Sink: sink, DeadLetters: storeAll(), Observer: observe.New(slog.New(slog.DiscardHandler)),
		BufferBytes: 16 << 10, RequestBytes: 400, Concurrency: 4, DrainTimeout: time.Second,
	}
}

func run(t *testing.T, opts flow.Options) {
	t.Helper()
	if err := flow.New(opts).Run(t.Context()); err != nil {
		t.Fatal(err)
	}
}

// world is a random workload, and a sink that answers at random.
type world struct {
	mu   sync.Mutex
	rand *rand.Rand
	// owed maps each document that is neither stored nor dead-lettered to its record's offset.
	owed map[string]int64
	// dead marks the documents that the sink rejects, and held is what each id holds.
	dead map[string]bool
	held map[string]string
}

func (w *world) intn(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.rand.IntN(n)
}

func (w *world) write(_ context.Context, items []*flow.Item) {
	time.Sleep(time.Duration(w.intn(20)) * time.Millisecond)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, it := range items {
		switch roll := w.rand.IntN(10); {
		case roll < 3:
			it.Result.Verdict = []pipeline.Verdict{pipeline.Pressure, pipeline.Blocked, pipeline.Resend}[roll]
		case it.Failure == nil && w.dead[it.Body]:
			it.Result.Verdict = pipeline.Rejected
		default:
			it.Result.Verdict = pipeline.Stored
			if delete(w.owed, it.Body); it.Failure == nil && it.Ordered {
				w.held[it.ID] = it.Body
			}
		}
	}
}

func TestSettledNeverPassesAnOwedDocumentAndIDsKeepTheirOrder(t *testing.T) {
	for seed := range uint64(60) {
		synctest.Test(t, func(t *testing.T) {
			w := &world{rand: rand.New(rand.NewPCG(seed, 0)), owed: map[string]int64{}, dead: map[string]bool{}, held: map[string]string{}}
			model, settled, added := map[string]string{}, 0, 0
			source := func(ctx context.Context, in *flow.Intake) error {
				stream, offset, previous := in.Open(), int64(w.intn(1000)), int64(-1)
				stream.OnSettled = func(*flow.Record, flow.Outcome) { settled++ }
				for ; added < 150; added++ {
					offset += 1 + int64(w.intn(3)/2) // with gaps
					r, key := record(offset, ""), w.intn(8)
					if key < 4 {
						r.Key = []byte{byte('a' + key)}
					}
					for n := range w.intn(3) {
						word, dead := fmt.Sprintf("%d.%d", offset, n), w.intn(10) == 0
						w.mu.Lock()
						w.owed[word], w.dead[word], r.Value = offset, dead, fmt.Append(r.Value, word, " ")
						w.mu.Unlock()
						if !dead && r.Key != nil {
							model[string(r.Key)] = word
						}
					}
					in.AwaitRoom(ctx)
					if in.Add(stream, r); w.intn(4) == 0 {
						in.Flush()
						time.Sleep(time.Duration(w.intn(30)) * time.Millisecond)
					}
					at := stream.Settled()
					w.mu.Lock()
					for word, owedAt := range w.owed {
						if owedAt < at {
							t.Errorf("seed %d: settled up to %d while %s is owed", seed, at, word)
						}
					}
					w.mu.Unlock()
					if at < previous {
						t.Errorf("seed %d: settled went back from %d to %d", seed, previous, at)
					}
					previous = at
				}
				if in.Drain(); stream.Settled() != offset+1 {
					t.Errorf("seed %d: settled at %d in the end, want %d", seed, stream.Settled(), offset+1)
				}
				return nil
			}
			opts := options(source, w.write)
			opts.DeadLetters = flow.SinkFunc(w.write)
			run(t, opts)
			if len(w.owed) > 0 || settled != added || fmt.Sprint(w.held) != fmt.Sprint(model) {
				t.Errorf("seed %d: owed %v, settled %d of %d, holds %v, want %v", seed, w.owed, settled, added, w.held, model)
			}
		})
	}
}

func TestAHungWriteHoldsBackOnlyItsOwnStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		sink := each(func(it *flow.Item) pipeline.Verdict {
			if it.Body == "hang" {
				<-release
			}
			return pipeline.Stored
		})
		run(t, options(func(_ context.Context, in *flow.Intake) error {
			hung, other := in.Open(), in.Open()
			for offset, value := range []string{"a", "b", "hang", "d"} {
				in.Add(hung, record(int64(offset), value))
				in.Flush()
				synctest.Wait()
				in.Add(other, record(int64(offset), "x"))
				in.Flush()
				synctest.Wait()
			}
			if hung.Settled() != 2 || other.Settled() != 4 {
				t.Errorf("settled at %d and %d, want 2 and 4", hung.Settled(), other.Settled())
			}
			hung.Close()
			close(release)
			if synctest.Wait(); hung.Settled() != 2 {
				t.Errorf("a late outcome moved a closed stream to %d", hung.Settled())
			}
			return nil
		}, sink))
	})
}

func TestAnOutageKeepsToTheBudgetAndAStopIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		added, start := 0, time.Now()
		var stream *flow.Stream
		opts := options(func(ctx context.Context, in *flow.Intake) error {
			for stream = in.Open(); in.AwaitRoom(ctx); added++ {
				in.Add(stream, record(int64(added), strings.Repeat("x", 512)))
				in.Flush()
			}
			return ctx.Err()
		}, func(context.Context, []*flow.Item) {})
		observer := opts.Observer
		observer.Monitored = true
		p := flow.New(opts)
		if err := p.Run(ctx); err != nil || added != 16 || time.Since(start) != time.Minute+time.Second {
			t.Errorf("added %d records and took %s: %v", added, time.Since(start), err)
		}
		if stats := p.Stats(); stream.Settled() != 0 || len(stats.Stalls) != 1 || stats.Stalls[0].Position.Offset != 0 || observer.Snapshot().Writes.Retries[observe.Unavailable] > 100 {
			t.Errorf("settled at %d, with %+v", stream.Settled(), stats)
		}
	})
}

func TestATrickleThatWaitsBesideABusyStreamKeepsToTheBudget(t *testing.T) {
	heap := func() int {
		runtime.GC()
		runtime.GC() // the second empties the pools
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	synctest.Test(t, func(t *testing.T) {
		const budget = 1 << 20
		opts := options(func(ctx context.Context, in *flow.Intake) error {
			busy, quiet, before := in.Open(), in.Open(), heap()
			defer quiet.Close()
			for round := range int64(200) {
				for i := range int64(500) {
					in.Add(busy, record(round*500+i, "x"))
				}
				in.DrainStream(ctx, busy)
				in.Add(quiet, record(round, "blocked"))
				in.Flush()
			}
			if held := heap() - before; held > budget {
				t.Errorf("200 small records hold %d KiB", held>>10)
			}
			return nil
		}, each(func(it *flow.Item) pipeline.Verdict {
			if it.Body == "blocked" {
				return pipeline.Blocked
			}
			return pipeline.Stored
		}))
		opts.BufferBytes, opts.RequestBytes = budget, budget
		run(t, opts)
	})
}

func TestWritesShrinkUnderPressureAndRecover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			mu    sync.Mutex
			sizes []int
		)
		opts := options(func(ctx context.Context, in *flow.Intake) error {
			stream := in.Open()
			for offset := range int64(20_000) {
				in.AwaitRoom(ctx)
				in.Add(stream, record(offset, strings.Repeat("x", 1000)))
			}
			return nil
		}, func(_ context.Context, items []*flow.Item) {
			time.Sleep(10 * time.Millisecond)
			mu.Lock()
			defer mu.Unlock()
			if sizes = append(sizes, len(items)); len(sizes) > 10 {
				storeAll()(context.Background(), items)
			}
		})
		opts.BufferBytes, opts.RequestBytes = 8<<20, 1<<20
		run(t, opts)
		if sizes[9] > 100 || slices.Max(sizes[10:]) < 1000 {
			t.Errorf("sizes of writes: %v", sizes)
		}
	})
}

func TestWithoutDeadLettersAFailureHalts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stream *flow.Stream
		opts := options(func(ctx context.Context, in *flow.Intake) error {
			stream = in.Open()
			for offset, value := range []string{"a", "bad", "c"} {
				in.Add(stream, record(int64(offset), value))
			}
			in.Flush()
			<-ctx.Done()
			return nil
		}, each(func(it *flow.Item) pipeline.Verdict {
			if it.Body == "bad" {
				return pipeline.Rejected
			}
			return pipeline.Stored
		}))
		opts.DeadLetters = nil
		halt, ok := errors.AsType[*pipeline.HaltError](flow.New(opts).Run(t.Context()))
		if !ok || halt.Position.Offset != 1 || stream.Settled() != 1 {
			t.Errorf("halted with %v, settled at %d", halt, stream.Settled())
		}
	})
}

func TestABacklogBehindABlockWaitsOutTheLimitOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := options(func(ctx context.Context, in *flow.Intake) error {
			stream := in.Open()
			for offset := range int64(1000) {
				in.AwaitRoom(ctx)
				in.Add(stream, record(offset, "x"))
				in.Flush()
			}
			return nil
		}, each(func(*flow.Item) pipeline.Verdict { return pipeline.Blocked }))
		opts.StuckAfter = time.Hour
		p, start := flow.New(opts), time.Now()
		err := p.Run(t.Context())
		if took := time.Since(start); err != nil || took < time.Hour || took > time.Hour+time.Minute || p.Stats().Records[flow.OutcomeDeadLettered] != 1000 {
			t.Errorf("took %s, with %+v: %v", took, p.Stats(), err)
		}
	})
}
