package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// deepBacklog is, in messages, more than ten times the buffer of a street.
const deepBacklog = 6000

// street is one pipeline with two topics, each of which has an index of its own name. The scene's topic is the one in
// trouble, and only in its partitions 0 and 1: partition 2 feeds the neighbour's index.
type street struct {
	*scene
	neighbour      *stacktest.Topic
	neighbourIndex *stacktest.Index
}

func newStreet(t *testing.T) *street {
	s := &street{scene: newScene(t, 3)}
	s.neighbour = stacktest.NewTopic(t, s.topic.Broker, 2)
	s.neighbourIndex = stacktest.NamedIndex(t, s.index.Engine, s.index.Name+"-well")
	s.index = stacktest.NamedIndex(t, s.index.Engine, s.index.Name+"-ill")
	s.sink = `"bulk": {"bufferBytes": 262144, "maxBytes": 32768}`
	return s
}

func (s *street) config() string {
	return strings.NewReplacer(
		fmt.Sprintf("[%q]", s.topic.Name), fmt.Sprintf("[%q, %q]", s.topic.Name, s.neighbour.Name),
		s.index.Name, strings.TrimSuffix(s.index.Name, "ill")+"{{ $.to }}",
	).Replace(s.scene.config())
}

// fill gives some partitions a deep backlog between them.
func fill(topic *stacktest.Topic, value string, partitions ...int32) {
	records := make([]*kgo.Record, deepBacklog)
	for i := range records {
		records[i] = &kgo.Record{Partition: partitions[i%len(partitions)], Value: []byte(value)}
	}
	topic.Produce(records...)
}

// wantIsolated starts a bridge on a backlog of value, which gets stuck for a cause. Healthy partitions must pass it,
// and only the held ones must be named.
func (s *street) wantIsolated(value string, readiness int, cause ...string) monitored {
	t := s.t
	t.Helper()
	fill(s.topic, value, 0, 1)
	bridge := runMonitored(t, s.config())
	held := []string{s.topic.Name + "/0", s.topic.Name + "/1"}
	bridge.waitFor("/readyz", readiness, append(cause, held[0]+"@", held[1]+"@")...)

	fill(s.topic, `{"to":"well"}`, 2)
	fill(s.neighbour, `{"to":"well"}`, 0, 1)
	s.neighbour.WaitCommitted(s.group)
	s.neighbourIndex.WaitCount(2 * deepBacklog)
	if at := s.topic.Committed(s.group); at[0]+at[1] > deepBacklog/2 {
		t.Fatalf("the healthy partitions were not done before the held ones were at %v", at)
	}
	if buffered := bridge.sum("kebridge_buffered_bytes"); buffered > 3*262144 {
		t.Errorf("%v bytes are buffered", buffered)
	}

	bridge.waitSum("kebridge_held_partitions", 2)
	bridge.waitFor("/readyz", readiness, append(cause, held[0]+"@", held[1]+"@")...)
	stacktest.Eventually(t, func() error {
		status, _, _ := stacktest.Output(t, s.config(), "status", "--json")
		var named []string
		for _, p := range gjson.Get(status, "kafka.partitions.#(stuck)#").Array() {
			if strings.Contains(p.Get("stuck").Raw, cause[0]) {
				named = append(named, p.Get("topic").Str+"/"+p.Get("partition").Raw)
			} else {
				named = append(named, p.Raw)
			}
		}
		if !slices.Equal(named, held) {
			return fmt.Errorf("status names %q, want %q with %q", named, held, cause[0])
		}
		return nil
	})
	return bridge
}

// wantRecovery is for after the cause is gone.
func (s *street) wantRecovery(bridge monitored, documents, deadLetters int) {
	s.t.Helper()
	bridge.waitSum("kebridge_partition_lag_records", 0)
	s.topic.WaitCommitted(s.group)
	s.wantCounts(documents, deadLetters)
	bridge.waitFor("/readyz", http.StatusOK)
	answer(s.t, s.config(), []string{"status"}, 0, "lag 0")
}

func TestABlockedIndexHoldsOnlyItsPartitions(t *testing.T) {
	s := newStreet(t)
	s.index.Call(http.MethodPut, "", `{"settings":{"index.blocks.write":true}}`)
	bridge := s.wantIsolated(`{"to":"ill"}`, http.StatusServiceUnavailable, "cluster_block_exception", "for index "+s.index.Name)
	answer(t, s.config(), []string{"status"}, 1, "at offset 0, for "+s.index.Name, "lift the block")

	b := newBrowser(t)
	b.open(servePage(t, s.config()))
	for _, text := range []string{s.topic.Name + "/0@0", s.topic.Name + "/1@0", s.index.Name, "lift the block"} {
		b.see(".notice.bad", text)
	}

	s.index.Call(http.MethodPut, "/_settings", `{"index.blocks.write":false}`)
	s.wantRecovery(bridge, deepBacklog, 0)
}

func TestAClosedIndexHoldsOnlyItsPartitions(t *testing.T) {
	s := newStreet(t)
	s.index.Call(http.MethodPut, "", "")
	s.index.Call(http.MethodPost, "/_close", "")
	bridge := s.wantIsolated(`{"to":"ill"}`, http.StatusServiceUnavailable, "closed", "for index "+s.index.Name)
	s.index.Call(http.MethodPost, "/_open", "")
	s.wantRecovery(bridge, deepBacklog, 0)
}

func TestBlockedDeadLettersHoldOnlyTheirPartitions(t *testing.T) {
	s := newStreet(t)
	s.topic.Produce(&kgo.Record{Partition: 2, Value: []byte("no JSON")})
	first := stacktest.Run(t, s.config()) // to make the index for dead letters
	s.letters.WaitCount(1)
	first.Terminate()
	s.letters.Call(http.MethodPut, "/_settings", `{"index.blocks.write":true}`)
	bridge := s.wantIsolated("no JSON", http.StatusServiceUnavailable, "dead letter cannot be written", "cluster_block_exception")
	s.letters.Call(http.MethodPut, "/_settings", `{"index.blocks.write":false}`)
	s.wantRecovery(bridge, 0, deepBacklog+1)
}

func TestASlowIndexHoldsOnlyItsPartitions(t *testing.T) {
	s := newStreet(t)
	s.proxy.SetRule(func(bulk faultproxy.Bulk) (fault faultproxy.Fault) {
		if slices.ContainsFunc(bulk.Items, func(item faultproxy.Item) bool { return item.Index == s.index.Name }) {
			fault.Delay = 5 * time.Second
		}
		return fault
	})
	bridge := s.wantIsolated(`{"to":"ill"}`, http.StatusOK, "slowly", "for index "+s.index.Name)
	s.proxy.SetRule(nil)
	s.wantRecovery(bridge, deepBacklog, 0)
}
