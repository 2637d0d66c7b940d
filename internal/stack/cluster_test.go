package stack_test

import (
	"net/http"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/stacktest"
)

func TestKafkaClusterOutlivesALeader(t *testing.T) {
	stacktest.NeedServers(t)
	t.Parallel()
	cluster, err := stack.StartKafkaCluster(t.Context(), stack.KafkaOptions{})
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Close()) })
	topic, kafka := stacktest.NewTopic(t, cluster.Addr, 1), stacktest.Client(t, cluster.Addr)
	produce := func() {
		must(t, kafka.ProduceSync(t.Context(), &kgo.Record{Topic: topic.Name, Value: []byte("kept")}).FirstErr())
	}
	produce()
	topics, err := kafka.Admin.ListTopics(t.Context(), topic.Name)
	must(t, err)
	leader := cluster.Broker(topics[topic.Name].Partitions[0].Leader)

	leader.Kill()
	produce()
	must(t, leader.Restart(t.Context()))
	if records := topic.Records(); len(records) != 2 {
		t.Errorf("after the restart: %v", records)
	}
}

func TestEngineClusterOutlivesAPrimary(t *testing.T) {
	stacktest.NeedServers(t)
	t.Parallel()
	cluster, err := stack.StartEngineCluster(t.Context(), stack.DefaultEngine, stack.EngineOptions{})
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Close()) })
	index := stacktest.NewIndex(t, cluster.Master.URL)
	index.Call(http.MethodPut, "/_doc/1", `{}`)
	must(t, cluster.AwaitGreen(t.Context()))
	first, err := cluster.Primary(t.Context(), index.Name)
	must(t, err)

	first.Kill()
	index.Call(http.MethodPut, "/_doc/2", `{}`)
	index.WaitCount(2)
	if second, err := cluster.Primary(t.Context(), index.Name); err != nil || second == first {
		t.Errorf("the primary has not moved: %v", err)
	}
}
