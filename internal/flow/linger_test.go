package flow_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
)

const recordBytes = 1000

// feed is a stream whose records come evenly, and are fetched in runs.
type feed struct {
	every    time.Duration
	perFetch int64
}

func TestWritesThatAreNotFullLinger(t *testing.T) {
	const ms, lasts, perWrite = time.Millisecond, 3 * time.Second, 100
	for name, c := range map[string]struct {
		linger, brokerWait time.Duration
		feeds              []feed
		writes             int
	}{
		"no linger":                     {0, 0, []feed{{3 * ms, 1}}, 1000},
		"a trickle":                     {200 * ms, 0, []feed{{3 * ms, 1}}, 16},
		"a broker that gathers":         {200 * ms, 150 * ms, []feed{{3 * ms, 50}}, 20},
		"fetches that overfill a write": {200 * ms, 190 * ms, []feed{{ms / 2, 120}}, 62},
		"a slow broker beside a quick":  {200 * ms, 150 * ms, []feed{{10 * ms, 1}, {50 * ms, 3}}, 23},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var (
					mu      sync.Mutex
					writes  int
					longest time.Duration
				)
				opts := options(func(_ context.Context, in *flow.Intake) error {
					in.HasWaited(c.brokerWait)
					produce(in, c.feeds, lasts)
					start := time.Now()
					if in.Drain(); time.Since(start) > 0 {
						t.Errorf("a drain took %s", time.Since(start))
					}
					return nil
				}, func(ctx context.Context, items []*flow.Item) {
					mu.Lock()
					defer mu.Unlock()
					writes++
					for _, it := range items {
						longest = max(longest, time.Since(it.Record.Timestamp))
					}
					storeAll()(ctx, items)
				})
				opts.Linger, opts.BufferBytes, opts.RequestBytes = c.linger, 1<<20, perWrite*(recordBytes+30)
				run(t, opts)
				if writes > c.writes || longest > c.linger {
					t.Errorf("%d writes, want at most %d, and a record waited %s", writes, c.writes, longest)
				}
			})
		})
	}
}

// produce gives each record the time at which it came to its broker.
func produce(in *flow.Intake, feeds []feed, lasts time.Duration) {
	const tick = 500 * time.Microsecond
	streams, start := make([]*flow.Stream, len(feeds)), time.Now()
	for i := range streams {
		streams[i] = in.Open()
	}
	for now := tick; now <= lasts; now += tick {
		time.Sleep(tick)
		for i, f := range feeds {
			if now%(f.every*time.Duration(f.perFetch)) != 0 {
				continue
			}
			end := int64(now / f.every)
			for offset := end - f.perFetch; offset < end; offset++ {
				r := record(offset, strings.Repeat("x", recordBytes))
				r.Timestamp = start.Add(f.every * time.Duration(offset+1))
				in.Add(streams[i], r)
			}
		}
		in.Flush()
	}
}
