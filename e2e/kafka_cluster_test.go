package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// The cases share one cluster, and one outage, because each start takes seconds.
func TestOnThreeBrokers(t *testing.T) {
	stacktest.NeedServers(t)
	t.Parallel()
	cluster, err := stack.StartKafkaCluster(t.Context(), stack.KafkaOptions{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cluster.Close() })
	admin := stacktest.Client(t, cluster.Addr).Admin

	// The topic has two replicas. The one that leads is on the groups' coordinator.
	coordinator := admin.FindGroupCoordinators(t.Context(), "any")["any"].NodeID
	next := coordinator + 1
	if cluster.Broker(next) == nil {
		next = coordinator - 1
	}
	leader, follower := cluster.Broker(coordinator), cluster.Broker(next)
	topic := stacktest.CreateTopic(t, cluster.Addr, stacktest.Name(t), 1, map[string]string{"min.insync.replicas": "1", "unclean.leader.election.enable": "true"})
	var replicas kadm.AlterPartitionAssignmentsReq
	replicas.Assign(topic.Name, 0, []int32{coordinator, next})
	if moved, err := admin.AlterPartitionAssignments(t.Context(), replicas); err != nil || moved.Error() != nil {
		t.Fatal(err, moved.Error())
	}
	waitPartition(t, topic, func(p kadm.PartitionDetail) bool { return len(p.Replicas) == 2 && len(p.ISR) == 2 })

	newReader := func() *scene {
		s := sceneOnTopic(t, topic)
		s.source = `"session.timeout.ms":120000` // so that the outage causes no rebalance
		return s
	}
	running, stopped := newReader(), newReader()
	running.source += `,"debug":"broker"` // which logs each attempt to connect
	bridge := runMonitored(t, running.config())
	kept := deal(topic, 1, numbered(0, 1000))
	follower.Stop(stacktest.Patience)
	waitPartition(t, topic, func(p kadm.PartitionDetail) bool { return p.Leader == coordinator && len(p.ISR) == 1 })
	cut := deal(topic, 1, numbered(1000, 1000))
	stopped.drain()
	topic.WaitCommitted(running.group)

	leader.Kill()
	bridge.waitFor("/readyz", http.StatusServiceUnavailable)
	if err := follower.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	waitPartition(t, topic, func(p kadm.PartitionDetail) bool { return p.Leader == next })
	if count := strings.Count(bridge.Logs(), "Connecting to ipv4#"+leader.Addr); count == 0 || count > 1000 {
		t.Errorf("%d connections to a broker that is down", count)
	}

	bridge.Pause() // the log has outgrown its old end by the time either bridge looks
	grown := deal(withNewClient(t, topic), 1, numbered(2000, 2000))
	bridge.Resume()
	topic.WaitCommitted(running.group)
	bridge.waitFor("/readyz", http.StatusOK)
	wantCleanStop(t, bridge.Process)
	for name, c := range map[string]struct {
		*scene
		logs string
	}{"running": {running, bridge.Logs()}, "stopped": {stopped, stopped.drain()}} {
		t.Run("a log is cut back under a bridge that is "+name, func(t *testing.T) {
			c.t = t
			c.wantBodies(kept, cut, grown)
			if repeats := c.sentAgain(); repeats > 0 || !strings.Contains(c.logs, `"expected":2000,"from":1000`) {
				t.Errorf("%d documents were sent twice, or the log does not say where the logs part", repeats)
			}
		})
	}
}

func waitPartition(t *testing.T, topic *stacktest.Topic, reached func(kadm.PartitionDetail) bool) {
	t.Helper()
	admin := stacktest.Client(t, topic.Broker, kgo.MetadataMinAge(100*time.Millisecond)).Admin
	stacktest.Eventually(t, func() error {
		topics, err := admin.ListTopics(t.Context(), topic.Name)
		if p := topics[topic.Name].Partitions[0]; err != nil || !reached(p) {
			return errors.Join(err, fmt.Errorf("the partition is %+v", p))
		}
		return nil
	})
}

// withNewClient is for a topic that has changed under its client.
func withNewClient(t *testing.T, topic *stacktest.Topic) *stacktest.Topic {
	t.Helper()
	changed := *topic
	changed.Client = stacktest.Client(t, topic.Broker)
	return &changed
}
