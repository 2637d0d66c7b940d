package kafkaread

import (
	"log/slog"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

func TestCommitsAreReadWhileTheCoordinatorMoves(t *testing.T) {
	stacktest.NeedServers(t)
	t.Parallel()
	const group, offsetsTopic = "moving", "__consumer_offsets"
	ctx := t.Context()
	cluster, err := stack.StartKafkaCluster(ctx, stack.KafkaOptions{})
	must(t, err)
	t.Cleanup(func() { _ = cluster.Close() })
	admin, topic := stacktest.Client(t, cluster.Addr).Admin, stacktest.CreateTopic(t, cluster.Addr, stacktest.Name(t), 1, nil)
	reader, err := New(Options{Properties: broker.Properties{"bootstrap.servers": []byte(strconv.Quote(cluster.Addr))}, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	defer reader.Close()
	id, want := offsets.ID{Topic: topic.Name}, Commit{Offset: 7, Metadata: "a note"}
	stacktest.Eventually(t, func() error { return reader.SetCommits(ctx, group, map[offsets.ID]Commit{id: want}) })
	check := func() {
		t.Helper()
		if commits, err := reader.Commits(ctx, group, []Partition{{ID: id}}); err != nil || commits[id] != want {
			t.Fatalf("the commits are %v (%v)", commits, err)
		}
	}
	check()

	// While it moves, the old coordinator and the new one may both answer that they are none.
	metadata, err := admin.BrokerMetadata(ctx)
	must(t, err)
	brokers := metadata.Brokers.NodeIDs()
	coordinator := func() int32 { return admin.FindGroupCoordinators(ctx, group)[group].NodeID }
	for range 4 {
		before := coordinator()
		var moves kadm.AlterPartitionAssignmentsReq
		topics, err := admin.ListTopicsWithInternal(ctx, offsetsTopic)
		must(t, err)
		for _, p := range topics[offsetsTopic].Partitions {
			moves.Assign(offsetsTopic, p.Partition, slices.DeleteFunc(slices.Clone(brokers), func(node int32) bool { return node == before }))
		}
		moved := make(chan error, 1)
		go func() {
			_, err := admin.AlterPartitionAssignments(ctx, moves)
			for err == nil && coordinator() == before {
				err = ctx.Err()
			}
			moved <- err
		}()
		for len(moved) == 0 {
			check()
		}
		must(t, <-moved)
		check()
	}
}
