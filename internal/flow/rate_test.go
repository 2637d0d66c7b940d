package flow_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
)

func TestARateIsSharedByStreamsAndSavesNothingUp(t *testing.T) {
	for _, perSecond := range []int{1, 30, 2000} {
		synctest.Test(t, func(t *testing.T) {
			const seconds, quiet = 12, time.Minute
			var stored atomic.Int64
			start := time.Now().Add(quiet)
			opts := options(func(ctx context.Context, in *flow.Intake) error {
				streams := []*flow.Stream{in.Open(), in.Open(), in.Open()}
				time.Sleep(quiet)
				for i := range seconds * perSecond / 2 {
					in.AwaitRoom(ctx)
					in.Add(streams[i%3], record(int64(2*i), "two words"))
					in.Add(streams[i%3], record(int64(2*i+1), "")) // which is dropped, and costs nothing
				}
				return nil
			}, each(func(*flow.Item) pipeline.Verdict {
				if count, due := stored.Add(1), (time.Since(start).Seconds()+0.11)*float64(perSecond)+2; float64(count) > due {
					t.Errorf("%d items after %s at %d a second", count, time.Since(start), perSecond)
				}
				return pipeline.Stored
			}))
			opts.Rate = flow.NewRate(perSecond)
			run(t, opts)
			if took := time.Since(start); stored.Load() != int64(seconds*perSecond) || took > seconds*time.Second {
				t.Errorf("%d items took %s at %d a second", stored.Load(), took, perSecond)
			}
		})
	}
}

func TestAStreamThatIsLeftDoesNotWaitForTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stored atomic.Int64
		opts := options(func(ctx context.Context, in *flow.Intake) error {
			stream := in.Open()
			for offset := range int64(20) {
				in.Add(stream, record(offset, "word"))
			}
			in.Flush()
			time.Sleep(4500 * time.Millisecond)
			in.Pause(stream, true)
			if stall, waits := stream.Stall(); waits {
				t.Errorf("the limit passes for trouble: %+v", stall)
			}
			left := time.Now()
			stream.Leave()
			in.DrainStream(ctx, stream)
			if time.Since(left) > 0 || stream.Settled() != 5 || stored.Load() != 5 {
				t.Errorf("after %s, %d records are stored and %d settled", time.Since(left), stored.Load(), stream.Settled())
			}
			return nil
		}, each(func(*flow.Item) pipeline.Verdict {
			stored.Add(1)
			return pipeline.Stored
		}))
		opts.Rate = flow.NewRate(1)
		run(t, opts)
	})
}
