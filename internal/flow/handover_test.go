package flow_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
)

func TestAStopAwaitsAWriteInFlightAndStartsNoOther(t *testing.T) {
	for name, c := range map[string]struct {
		answerAfter, stopsAfter time.Duration
		settled                 int64
	}{
		"a late answer": {answerAfter: 8 * time.Second, stopsAfter: 8 * time.Second, settled: 1},
		"no answer":     {answerAfter: time.Hour, stopsAfter: 16 * time.Second, settled: 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				var writes atomic.Int64
				opts := options(func(_ context.Context, in *flow.Intake) error {
					stream := in.Open()
					for offset := range int64(3) {
						in.Add(stream, record(offset, strings.Repeat("x", 500))) // a request each
					}
					stop()
					in.DrainStream(t.Context(), stream)
					if answered := in.AwaitWrites(t.Context(), stream); answered != (c.settled > 0) || stream.Settled() != c.settled {
						t.Errorf("answered is %v, and settled %d", answered, stream.Settled())
					}
					return nil
				}, func(ctx context.Context, items []*flow.Item) {
					writes.Add(1)
					select {
					case <-time.After(c.answerAfter):
						storeAll()(ctx, items)
					case <-ctx.Done():
					}
				})
				opts.Concurrency = 1
				start := time.Now()
				if err := flow.New(opts).Run(ctx); err != nil || writes.Load() != 1 || time.Since(start) != c.stopsAfter {
					t.Errorf("%d writes in %s (%v)", writes.Load(), time.Since(start), err)
				}
			})
		})
	}
}
