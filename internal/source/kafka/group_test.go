package kafka

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// stored returns the offsets that were stored.
func (r *rig) stored() []int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.mayRepeat))
}

// block refuses the record at an offset until lift is called.
func (r *rig) block(offset int64) (lift func()) {
	var lifted atomic.Bool
	r.write = func(_ context.Context, items []*flow.Item) {
		for _, it := range items {
			if it.Record.Offset == offset && !lifted.Load() {
				it.Result = flow.Result{Verdict: pipeline.Blocked, Cause: &pipeline.Cause{Reason: "read-only"}}
			}
		}
	}
	return func() { lifted.Store(true) }
}

func TestACommitStopsAtTheFirstRecordThatIsNotStored(t *testing.T) {
	r := newRig(t)
	lift := r.block(2)
	r.produce(5)
	stop := r.start()
	r.await("other four records", func() bool { return len(r.stored()) == 4 })
	r.await("report of the wait", func() bool {
		_, note := r.committed()
		return note.Stuck.Offset == 2 && note.Stuck.Reason == "read-only"
	})
	stop()
	if offset, _ := r.committed(); offset != 2 {
		t.Fatalf("a stop committed %d, with the offsets %v stored", offset, r.stored())
	}

	lift()
	clear(r.mayRepeat)
	r.start()
	r.awaitCommit(5)
	if got := r.stored(); !slices.Equal(got, []int64{2, 3, 4}) {
		t.Errorf("the next owner wrote the offsets %v", got)
	}
}

func TestLatestSkipsOnlyWhatWasThereAtTheFirstStart(t *testing.T) {
	r := newRig(t)
	r.set("auto.offset.reset", "latest")
	// Unlike Kafka, this cluster gives no offsets for a group that has never had a member.
	member := stacktest.Client(t, r.ListenAddrs()[0], kgo.ConsumerGroup(group), kgo.ConsumeTopics(eventTopic))
	r.await("group", func() bool { return r.GroupInfo(group) != nil })
	member.LeaveGroup()
	r.produce(3)
	stop := r.start()
	r.awaitCommit(3)
	stop()
	r.produce(2)
	r.start()
	r.awaitCommit(5)
	if got := r.stored(); !slices.Equal(got, []int64{3, 4}) {
		t.Errorf("wrote the offsets %v", got)
	}
}

func TestAMemberThatIsExpelledReadsAgainWhatItHadNotCommitted(t *testing.T) {
	r := newRig(t)
	r.set("heartbeat.interval.ms", "50")
	r.produce(1)
	var writes atomic.Int32
	r.write = func(_ context.Context, items []*flow.Item) { writes.Add(int32(len(items))) }
	r.start()
	r.awaitCommit(1)
	refusal := r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.GroupAuthorizationFailed, Count: -1})
	r.produce(2)
	r.await("writes", func() bool { return writes.Load() == 3 })
	r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.IllegalGeneration, Count: 1})
	r.await("second write of both", func() bool { return writes.Load() >= 5 })
	refusal.Remove()
	r.awaitCommit(3)
	if got := writes.Load(); got != 5 {
		t.Errorf("%d writes, want the committed record once and the others twice", got)
	}
}

// A second member joins while the first has a request in flight for both partitions.
func TestARebalanceHandsOverEachRecordOnce(t *testing.T) {
	const wide, each = "wide", 10
	for name, settings := range map[string]map[string]string{
		"eager":       {"partition.assignment.strategy": "range", "heartbeat.interval.ms": "50"},
		"cooperative": {"partition.assignment.strategy": "cooperative-sticky", "heartbeat.interval.ms": "50"},
		"consumer":    {"group.protocol": "consumer"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			if err := r.CreateTopic(wide, 2, nil); err != nil {
				t.Fatal(err)
			}
			for property, value := range settings {
				r.set(property, value)
			}
			giving := make(chan struct{})
			r.opts.Config.Topics, r.opts.DrainTimeout = []string{wide}, stacktest.Patience
			r.opts.Observer = observe.New(onLog("giving up partitions", sync.OnceFunc(func() { close(giving) })))
			producer := stacktest.Client(t, r.ListenAddrs()[0], kgo.RecordPartitioner(kgo.ManualPartitioner()))
			produce := func() {
				for i := range int32(2 * each) {
					if err := producer.ProduceSync(t.Context(), &kgo.Record{Topic: wide, Partition: i % 2, Value: []byte("x")}).FirstErr(); err != nil {
						t.Fatal(err)
					}
				}
			}
			var (
				writing atomic.Bool
				writes  = make(map[transform.Position]int)
			)
			r.write = func(ctx context.Context, items []*flow.Item) {
				writing.Store(true)
				select {
				case <-giving:
				case <-ctx.Done():
				}
				r.mu.Lock()
				defer r.mu.Unlock()
				for _, it := range items {
					writes[it.Record.Position]++
				}
			}
			awaitCommits := func(want int64) {
				r.await("commit of both partitions", func() bool {
					commits := r.GroupInfo(group).Commits[wide]
					return commits[0].Offset == want && commits[1].Offset == want
				})
			}

			produce()
			r.start()
			r.await("request", writing.Load)
			r.start()
			awaitCommits(each)
			produce()
			awaitCommits(2 * each)

			r.mu.Lock()
			defer r.mu.Unlock()
			maps.DeleteFunc(writes, func(_ transform.Position, count int) bool { return count != 1 })
			if len(writes) != 2*2*each {
				t.Errorf("%d of %d records were written exactly once", len(writes), 2*2*each)
			}
		})
	}
}

// onLog returns a logger that calls then for each line with the message.
func onLog(message string, then func()) *slog.Logger {
	return slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.MessageKey && attr.Value.String() == message {
			then()
		}
		return attr
	}}))
}
