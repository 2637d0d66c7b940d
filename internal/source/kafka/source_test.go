package kafka

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/commitnote"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/events"
)

const topic, group, eventTopic = "orders", "g", "events"

// rig runs a Source on a cluster in the test's own process, which injects the faults.
type rig struct {
	*kfake.Cluster
	t    *testing.T
	opts Options
	// write, if set, comes before a write is stored.
	write func(context.Context, []*flow.Item)

	mu sync.Mutex
	// mayRepeat has an entry for each offset that was stored.
	mayRepeat map[int64]bool
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(1, topic, eventTopic), kfake.GroupMinSessionTimeout(time.Second),
		kfake.BrokerConfigs(map[string]string{"group.consumer.heartbeat.interval.ms": "200"}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	r := &rig{Cluster: cluster, t: t, mayRepeat: make(map[int64]bool)}
	r.opts = Options{Config: Config{Topics: []string{topic}, Properties: broker.Properties{}}, DrainTimeout: time.Millisecond, Observer: observe.New(slog.New(slog.DiscardHandler))}
	r.opts.Observer.Monitored = true
	r.set("bootstrap.servers", strings.Join(cluster.ListenAddrs(), ","))
	r.set("group.id", group)
	return r
}

func (r *rig) set(property, value string) {
	r.opts.Config.Properties[property] = []byte(strconv.Quote(value))
}

func (r *rig) produce(count int) {
	r.t.Helper()
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Topic: topic, Value: bytes.Repeat([]byte("x"), 500)}
	}
	if err := stacktest.Client(r.t, r.ListenAddrs()[0]).ProduceSync(r.t.Context(), records...).FirstErr(); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) start() (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		err := flow.New(flow.Options{
			Source: NewSource(r.opts), Transformer: r, Sink: r, Observer: r.opts.Observer,
			BufferBytes: 256 << 10, RequestBytes: 1 << 20, Concurrency: 1, DrainTimeout: r.opts.DrainTimeout,
		}).Run(ctx)
		if err != nil {
			r.t.Error(err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	r.t.Cleanup(stop)
	return stop
}

func (*rig) AppendItems(_ context.Context, items []flow.Item, _ *flow.Record) []flow.Item {
	return append(items, flow.Item{})
}

func (*rig) Open(context.Context) error { return nil }

func (r *rig) Write(ctx context.Context, items []*flow.Item) {
	if r.write != nil {
		r.write(ctx, items)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, it := range items {
		if it.Result.Cause == nil {
			it.Result.Verdict, r.mayRepeat[it.Record.Offset] = pipeline.Stored, it.MayRepeat()
		}
	}
}

func (r *rig) committed() (int64, commitnote.Note) {
	info := r.GroupInfo(group)
	if info == nil {
		return 0, commitnote.Note{}
	}
	commit := info.Commits[topic][0]
	note, _ := commitnote.Parse(&commit.Metadata)
	return commit.Offset, note
}

func (r *rig) await(what string, condition func() bool) {
	r.t.Helper()
	stacktest.Eventually(r.t, func() error {
		if !condition() {
			return fmt.Errorf("still no %s", what)
		}
		return nil
	})
}

func (r *rig) awaitCommit(want int64) {
	r.t.Helper()
	r.await(fmt.Sprint("commit of ", want), func() bool {
		offset, _ := r.committed()
		return offset == want
	})
}

// stampEach has every write take a stamp, and keeps the last one.
func (r *rig) stampEach() *atomic.Int64 {
	last := new(atomic.Int64)
	r.write = func(ctx context.Context, items []*flow.Item) {
		// A version above the ceiling needs a new commit.
		_, note := r.committed()
		if stamp, err := items[0].Lease().Stamp(ctx, 0, note.Ceiling); err == nil {
			last.Store(stamp)
		}
	}
	return last
}

func TestNoStampIsGivenWhileCommitsFail(t *testing.T) {
	r := newRig(t)
	last := r.stampEach()
	refusal := r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.GroupAuthorizationFailed, Count: -1})
	r.produce(1)
	stop := r.start()
	r.await("failures", func() bool { return r.opts.Observer.Snapshot().Consumer.CommitFailures >= 3 })
	if state := r.opts.Observer.Snapshot().Consumer; last.Load() != 0 || state.Committing.IsZero() || state.CommitTrouble.Remedy != readRemedy {
		t.Errorf("the stamp %d in the state %+v", last.Load(), state)
	}
	refusal.Remove()
	r.awaitCommit(1)
	r.await("end of the trouble", func() bool { return r.opts.Observer.Snapshot().Consumer.Committing.IsZero() })
	stop()
	if _, note := r.committed(); note.Ceiling == 0 || note.Ceiling != last.Load() {
		t.Errorf("a stop left the ceiling %d after the stamp %d", note.Ceiling, last.Load())
	}
}

func TestALeaseIsRenewedWhileAnEventWaitsAndTheOffsetIsNot(t *testing.T) {
	r := newRig(t)
	r.opts.Events = events.Options{Config: events.Config{SendInformation: true, Topic: eventTopic}, Properties: r.opts.Config.Properties, Logger: r.opts.Observer.Logger}
	last := r.stampEach()
	refusal := r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: eventTopic, Err: kerr.NotEnoughReplicas, Count: -1})
	r.produce(1)
	r.start()
	r.await("event", func() bool { return refusal.Hits() > 0 })
	first := last.Load()
	r.produce(1)
	r.await("second stamp", func() bool { return last.Load() > first })
	if offset, _ := r.committed(); offset != 0 {
		t.Errorf("offset %d is committed before its event", offset)
	}
	refusal.Remove()
	r.awaitCommit(2)
}

func TestTheLastCommitOutlastsAChangeOfEpoch(t *testing.T) {
	r := newRig(t)
	r.set("group.protocol", "consumer")
	r.produce(3)
	stop := r.start()
	r.awaitCommit(3)
	refusal := r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.StaleMemberEpoch, Count: 2})
	stop()
	if _, note := r.committed(); note.Sent != 3 || refusal.Hits() != 2 {
		t.Errorf("the note is %+v after %d refusals", note, refusal.Hits())
	}
}

func TestAnOrderlyHandOverSaysWhatWasNeverSent(t *testing.T) {
	r := newRig(t)
	r.produce(2)
	stop := r.start()
	r.awaitCommit(2)
	stop()
	r.produce(2)
	r.start()
	r.awaitCommit(4)
	r.mu.Lock()
	defer r.mu.Unlock()
	// Nothing is known of what came before the group.
	if got, want := fmt.Sprint(r.mayRepeat), "map[0:true 1:true 2:false 3:false]"; got != want {
		t.Errorf("may repeat: %s, want %s", got, want)
	}
	if _, note := r.committed(); note.Sent != 0 {
		t.Errorf("a running owner's note says %d, which a crash would leave untrue", note.Sent)
	}
}

func TestANoteThatIsTooLongDoesNotHoldUpCommits(t *testing.T) {
	r := newRig(t)
	r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.OffsetMetadataTooLarge, Count: -1, When: func(request kmsg.Request) bool {
		return len(*request.(*kmsg.OffsetCommitRequest).Topics[0].Partitions[0].Metadata) > 256
	}})
	r.write = func(_ context.Context, items []*flow.Item) {
		for _, it := range items {
			if it.Record.Offset == 1 {
				it.Result = flow.Result{Verdict: pipeline.Blocked, Cause: &pipeline.Cause{Reason: strings.Repeat("why ", 100)}}
			}
		}
	}
	r.produce(2)
	r.start()
	r.await("refusal", func() bool { return r.opts.Observer.Snapshot().Consumer.CommitFailures > 0 })
	r.await("commit after it", func() bool { return r.opts.Observer.Snapshot().Consumer.CommitTrouble == nil })
}

// answerEpochs has the cluster say where an epoch ends, in a version of the request that the client knows.
func (r *rig) answerEpochs(endOf func(epoch int32) (int32, int64)) {
	r.t.Helper()
	versions, err := kmsg.NewPtrApiVersionsRequest().RequestWith(r.t.Context(), stacktest.Client(r.t, r.ListenAddrs()[0]))
	if err != nil {
		r.t.Fatal(err)
	}
	for i, key := range versions.ApiKeys {
		if key.ApiKey == int16(kmsg.OffsetForLeaderEpoch) {
			versions.ApiKeys[i].MinVersion = 0
		}
	}
	r.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.KeepControl()
		switch response := request.ResponseKind().(type) {
		case *kmsg.ApiVersionsResponse:
			response.ApiKeys = versions.ApiKeys
			return response, nil, true
		case *kmsg.OffsetForLeaderEpochResponse:
			var answer kmsg.OffsetForLeaderEpochResponseTopicPartition
			answer.LeaderEpoch, answer.EndOffset = endOf(request.(*kmsg.OffsetForLeaderEpochRequest).Topics[0].Partitions[0].LeaderEpoch)
			response.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{Topic: topic, Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{answer}}}
			return response, nil, true
		default:
			return nil, nil, false
		}
	})
}

func TestWhatWasFetchedBeforeACutIsNotDropped(t *testing.T) {
	const cut, end = 10_000, 11_000
	r := newRig(t)
	r.set("queued.min.messages", "100000")
	r.set("queued.max.messages.kbytes", "100000")
	r.set("fetch.max.bytes", "1048576") // so that no sample of the topic fetches at its end
	elect := func() {
		if err := r.MoveTopicPartition(topic, 0, 1-r.LeaderFor(topic, 0)); err != nil {
			t.Fatal(err)
		}
	}
	r.produce(cut)
	elect()
	r.produce(end - cut)
	fetchedAll := r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Observe: true, Count: -1, When: func(request kmsg.Request) bool {
		return slices.ContainsFunc(request.(*kmsg.FetchRequest).Topics, func(t kmsg.FetchRequestTopic) bool { return t.Partitions[0].FetchOffset == end })
	}})
	// The next leader says that the logs part at the cut, and has the same records after it.
	var parted atomic.Bool
	r.answerEpochs(func(epoch int32) (int32, int64) {
		if epoch == 0 || fetchedAll.Hits() > 0 && parted.CompareAndSwap(false, true) {
			return 0, cut
		}
		return 1, end
	})
	r.write = func(context.Context, []*flow.Item) {
		if !parted.Load() {
			time.Sleep(holdOff / 4) // a slow engine, but not so slow that a pause drops what was fetched
		}
	}
	r.start()
	r.await("fetch at the end", func() bool { return fetchedAll.Hits() > 0 })
	elect()
	r.await("check of the log", parted.Load)
	r.awaitCommit(end)
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.mayRepeat) != end {
		t.Errorf("%d of %d records were written", len(r.mayRepeat), end)
	}
}

func TestAMemberThatHasMissedAnAssignmentJoinsAgain(t *testing.T) {
	r := newRig(t)
	r.set("group.protocol", "consumer")
	r.produce(1)
	r.start()
	r.awaitCommit(1)
	joined := r.opts.Observer.Snapshot().Consumer.Rebalances
	r.ControlKey(kmsg.ConsumerGroupDescribe.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.KeepControl()
		reply, described := request.ResponseKind().(*kmsg.ConsumerGroupDescribeResponse), kmsg.NewConsumerGroupDescribeResponseGroup()
		described.Group, described.State, described.Members = group, "Stable", []kmsg.ConsumerGroupDescribeResponseGroupMember{{MemberID: "without partitions"}}
		reply.Groups = append(reply.Groups, described)
		return reply, nil, true
	})
	r.await("new assignment", func() bool { return r.opts.Observer.Snapshot().Consumer.Rebalances > joined })
}
