package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// groupProtocol is a way to share partitions, and the members of sourceConfig that choose it.
type groupProtocol struct{ name, source string }

// quickClassic has a member of a classic group learn of a rebalance, and of a topic, at once.
const quickClassic = `"heartbeat.interval.ms":200,"topic.metadata.refresh.interval.ms":500`

func groupProtocols() []groupProtocol {
	return []groupProtocol{
		{"eager", quickClassic},
		{"cooperative", quickClassic + `,"partition.assignment.strategy":"cooperative-sticky"`},
		{"consumer", `"group.protocol":"consumer"`},
	}
}

// eachProtocol runs test on a scene of its own under each group protocol.
func eachProtocol(t *testing.T, partitions int32, test func(t *testing.T, s *scene)) {
	t.Helper()
	t.Parallel()
	for _, protocol := range groupProtocols() {
		t.Run(protocol.name, func(t *testing.T) {
			s := newScene(t, partitions)
			s.source = protocol.source
			test(t, s)
		})
	}
}

// deal writes values to a topic's partitions in turn, and returns them.
func deal(topic *stacktest.Topic, partitions int32, values []string) []string {
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Partition: int32(i) % partitions, Value: []byte(value)}
	}
	topic.Produce(records...)
	return values
}

// wantBodies fails unless the index holds each of the values once, and nothing else.
func (s *scene) wantBodies(values ...[]string) {
	s.t.Helper()
	surplus := map[string]int{}
	for _, value := range slices.Concat(values...) {
		surplus[value]--
	}
	for _, source := range s.index.Documents() {
		surplus[source.Raw]++
	}
	var wrong []string
	for body, count := range surplus {
		if count != 0 {
			wrong = append(wrong, fmt.Sprintf("%+d %s", count, body))
		}
	}
	if slices.Sort(wrong); len(wrong) > 0 {
		s.t.Fatalf("%d bodies are missing (-) or surplus (+): %.500s", len(wrong), strings.Join(wrong, ", "))
	}
}

// wantNothingCommitted fails if the group has moved past any record of the topic.
func (s *scene) wantNothingCommitted() {
	s.t.Helper()
	for partition, offset := range s.topic.Committed(s.group) {
		if offset > 0 {
			s.t.Fatalf("partition %d is committed up to %d, and nothing was stored", partition, offset)
		}
	}
}

// sentAgain returns how many items the proxy has seen for an id that it had seen before.
func (s *scene) sentAgain() (repeats int) {
	seen := map[string]bool{}
	for _, exchange := range s.proxy.Seen() {
		for _, item := range exchange.Items {
			if seen[item.ID] {
				repeats++
			}
			seen[item.ID] = true
		}
	}
	return repeats
}

// holdBulks keeps every bulk request from the engine until release is called.
func (s *scene) holdBulks() (release func()) {
	gate := make(chan struct{})
	s.proxy.SetRule(faultproxy.Always(faultproxy.Fault{Hold: gate}))
	return func() { close(gate) }
}

// logged returns the log's entries with this message.
func logged(logs, message string) []gjson.Result {
	return gjson.Get(logs, fmt.Sprintf("..#(msg==%q)#", message)).Array()
}

func wantCleanStop(t *testing.T, bridges ...*stacktest.Process) {
	t.Helper()
	for _, bridge := range bridges {
		if code := bridge.Terminate(); code != 0 {
			t.Fatalf("exit code %d after SIGTERM", code)
		}
	}
}

func TestARebalanceWaitsForWorkInFlight(t *testing.T) {
	eachProtocol(t, 4, func(t *testing.T, s *scene) {
		s.sink = `"bulk":{"drainTimeout":"60s"}`
		release := s.holdBulks()
		before := deal(s.topic, 4, numbered(0, 400))
		first := s.run()
		s.waitBulks(1)
		second := s.run()
		first.WaitLog("giving up partitions")
		s.wantNothingCommitted()
		release()
		second.WaitLog("reading partitions")
		after := deal(s.topic, 4, numbered(400, 400))
		s.topic.WaitCommitted(s.group)
		wantCleanStop(t, first, second)
		s.wantBodies(before, after)
		if repeats := s.sentAgain(); repeats > 0 {
			t.Errorf("%d documents were sent twice in an orderly handover", repeats)
		}
	})
}

func TestARebalanceHandsOnWhatCannotBeWritten(t *testing.T) {
	eachProtocol(t, 4, func(t *testing.T, s *scene) {
		// The buffer holds a fraction of the topic, so the partitions change hands while paused.
		s.sink = `"bulk":{"drainTimeout":"1500ms","bufferBytes":1048576}`
		s.proxy.SetRule(faultproxy.Always(faultproxy.Fault{Refuse: faultproxy.Overloaded().Reply()}))
		values := deal(s.topic, 4, numbered(0, 8000))
		first := s.run()
		first.WaitLog("waiting to write")
		second := s.run()
		second.WaitLog("reading partitions")
		s.wantNothingCommitted()
		s.proxy.SetRule(nil)
		s.topic.WaitCommitted(s.group)
		wantCleanStop(t, first, second)
		s.wantBodies(values)
	})
}

func TestInstancesShareATopicAndTakeOverFromEachOther(t *testing.T) {
	eachProtocol(t, 6, func(t *testing.T, s *scene) {
		var values []string
		produce := func() { values = append(values, deal(s.topic, 6, numbered(len(values), 60))...) }
		var bridges []*stacktest.Process
		for range 3 {
			bridge := s.run()
			bridges = append(bridges, bridge)
			stacktest.Eventually(t, func() error {
				if produce(); !strings.Contains(bridge.Logs(), "reading partitions") {
					return fmt.Errorf("instance %d has no partition", len(bridges))
				}
				return nil
			})
		}
		for _, bridge := range slices.Backward(bridges) {
			produce()
			s.topic.WaitCommitted(s.group)
			wantCleanStop(t, bridge)
			if stops := logged(bridge.Logs(), "stopped"); len(stops) != 1 || stops[0].Get("stored").Int() == 0 {
				t.Error("an instance stored nothing")
			}
		}
		s.wantBodies(values)
	})
}

func TestAFrozenInstanceLosesItsPartitionsAndComesBack(t *testing.T) {
	t.Parallel()
	// Under the consumer protocol the broker sets the session timeout, so the chaos run covers that one.
	for _, protocol := range groupProtocols()[:2] {
		t.Run(protocol.name, func(t *testing.T) {
			s := newScene(t, 2)
			s.source = protocol.source + `,"session.timeout.ms":2000`
			release := s.holdBulks()
			before := deal(s.topic, 2, numbered(0, 200))
			frozen := s.run()
			s.waitBulks(1)
			frozen.Pause()
			s.proxy.SetRule(nil)

			successor := s.run()
			during := deal(s.topic, 2, numbered(200, 200))
			s.topic.WaitCommitted(s.group)
			wantCleanStop(t, successor)
			s.wantBodies(before, during)

			release()
			frozen.Resume()
			frozen.WaitLog("lost partitions")
			after := deal(s.topic, 2, numbered(400, 200))
			s.topic.WaitCommitted(s.group)
			wantCleanStop(t, frozen)
			s.wantBodies(before, during, after)
		})
	}
}

func TestAFencedStaticMemberEndsWithAnError(t *testing.T) {
	s := newScene(t, 1)
	s.source = quickClassic + `,"group.instance.id":"only-one"`
	before := deal(s.topic, 1, numbered(0, 10))
	fenced := s.run()
	s.topic.WaitCommitted(s.group)
	usurper := s.run()
	if code := fenced.Wait(); code != 1 || !strings.Contains(fenced.Logs(), "fenced") {
		t.Fatalf("exit code %d, want 1 and a log that names the cause", code)
	}
	after := deal(s.topic, 1, numbered(10, 10))
	s.topic.WaitCommitted(s.group)
	wantCleanStop(t, usurper)
	s.wantBodies(before, after)
}
