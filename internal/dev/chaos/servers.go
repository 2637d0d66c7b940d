package chaos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
)

// offsetsTopic has one partition here, so its leader is the coordinator of every group.
const offsetsTopic = "__consumer_offsets"

// servers are two clusters, or else single nodes.
type servers struct {
	brokers *stack.KafkaCluster
	nodes   *stack.EngineCluster
	single  stack.Stack

	kafkaAddr, engineURL string
	kafka                *client.Kafka
	// whole is locked during an outage.
	whole sync.RWMutex
}

// start leaves what it started for close, even if it fails.
func (s *servers) start(ctx context.Context, opts Options) (err error) {
	session := strconv.FormatInt(sessionTimeout.Milliseconds(), 10)
	kafka := stack.KafkaOptions{Properties: map[string]string{
		"group.consumer.min.session.timeout.ms": session, "group.consumer.session.timeout.ms": session,
	}}
	// The master gives up on a frozen node after three timeouts of a request, and not after 30 seconds.
	engine := stack.EngineOptions{Settings: map[string]string{"cluster.fault_detection.follower_check.timeout": requestTimeout.String()}}
	group, ctx := errgroup.WithContext(ctx)
	if opts.Single {
		s.single.Engines = make([]*stack.Engine, 1)
		group.Go(func() (err error) { s.single.Kafka, err = stack.StartKafka(ctx, kafka); return err })
		group.Go(func() (err error) { s.single.Engines[0], err = stack.StartEngine(ctx, opts.Engine, engine); return err })
	} else {
		group.Go(func() (err error) { s.brokers, err = stack.StartKafkaCluster(ctx, kafka); return err })
		group.Go(func() (err error) { s.nodes, err = stack.StartEngineCluster(ctx, opts.Engine, engine); return err })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if opts.Single {
		s.kafkaAddr, s.engineURL = s.single.Kafka.Addr, s.single.Engines[0].URL
	} else {
		s.kafkaAddr, s.engineURL = s.brokers.Addr, s.nodes.Master.URL
	}
	s.kafka, err = client.NewKafka(s.kafkaAddr, kgo.UnknownTopicRetries(-1))
	return err
}

func (s *servers) close() error {
	if s.kafka != nil {
		s.kafka.Close()
	}
	err := s.single.Close()
	if s.brokers != nil {
		err = errors.Join(err, s.brokers.Close())
	}
	if s.nodes != nil {
		err = errors.Join(err, s.nodes.Close())
	}
	return err
}

// areWhole reports that no outage is on.
func (s *servers) areWhole() bool {
	whole := s.whole.TryRLock()
	if whole {
		s.whole.RUnlock()
	}
	return whole
}

// awaitWhole waits until every replica in both clusters has caught up.
func (r *run) awaitWhole(ctx context.Context) error {
	if r.Single {
		return nil
	}
	return errors.Join(r.servers.nodes.AwaitGreen(ctx), r.awaitPartitions(ctx, "in sync", func(p kadm.PartitionDetail) bool {
		return len(p.ISR) == len(p.Replicas)
	}))
}

func (r *run) awaitPartitions(ctx context.Context, state string, reached func(kadm.PartitionDetail) bool) error {
	return until(ctx, func(ctx context.Context) error {
		topics, err := r.servers.kafka.Admin.ListTopicsWithInternal(ctx)
		topics.EachPartition(func(p kadm.PartitionDetail) {
			if !reached(p) {
				err = fmt.Errorf("%s/%d is not %s", p.Topic, p.Partition, state)
			}
		})
		return err
	})
}

// spreadLeaders gives each broker its share of every topic back.
func spreadLeaders(ctx context.Context, r *run) error {
	if r.Single {
		return nil
	}
	if err := r.awaitWhole(ctx); err != nil {
		return err
	}
	if _, err := r.servers.kafka.Admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, nil); err != nil && !errors.Is(err, kerr.ElectionNotNeeded) {
		return err
	}
	return r.awaitPartitions(ctx, "led by its first replica", func(p kadm.PartitionDetail) bool { return p.Leader == p.Replicas[0] })
}

// broker chooses among the replicas of the offsets, of which spreadLeaders has made the first the coordinator.
func broker(replica int) chooser {
	return func(ctx context.Context, r *run) (victim, error) {
		if r.Single {
			return victim{Server: &r.servers.single.Kafka.Server}, nil
		}
		topics, err := r.servers.kafka.Admin.ListTopicsWithInternal(ctx, offsetsTopic)
		if err = errors.Join(err, topics.Error()); err != nil {
			return victim{}, err
		}
		id := topics[offsetsTopic].Partitions[0].Replicas[replica]
		leaders := func(ctx context.Context, t *trial) (led int, _ error) {
			topics, err := r.servers.kafka.Admin.ListTopics(ctx, t.name)
			topics.EachPartition(func(p kadm.PartitionDetail) {
				if p.Leader == id || p.Leader < 0 {
					led++
				}
			})
			return led, errors.Join(err, topics.Error())
		}
		return victim{Server: &r.servers.brokers.Broker(id).Server, holds: leaders, moved: func(r *Report) *int { return &r.LeadersMoved }}, nil
	}
}

// gatherPrimaries has the first data node hold the primary of every index that is written to.
func gatherPrimaries(ctx context.Context, r *run) error {
	if r.Single {
		return nil
	}
	if err := r.awaitWhole(ctx); err != nil {
		return err
	}
	err := r.each(ctx, func(ctx context.Context, t *trial) error {
		primaries, err := r.servers.nodes.Primaries(ctx, t.name)
		if err != nil {
			return err
		}
		if newest := slices.Max(slices.Collect(maps.Keys(primaries))); primaries[newest] != r.servers.nodes.Data[0] {
			// The replica takes the place of a primary that is cancelled.
			_, err = t.call(ctx, http.MethodPost, "/_cluster/reroute",
				fmt.Sprintf(`{"commands":[{"cancel":{"index":%q,"shard":0,"node":%q,"allow_primary":true}}]}`, newest, primaries[newest].NodeName()))
		}
		return err
	})
	return errors.Join(err, r.awaitWhole(ctx))
}

func dataNode(_ context.Context, r *run) (victim, error) {
	if r.Single {
		return victim{Server: &r.servers.single.Engines[0].Server}, nil
	}
	node := r.servers.nodes.Data[0]
	primaries := func(ctx context.Context, t *trial) (held int, _ error) {
		holders, err := r.servers.nodes.Primaries(ctx, t.name)
		for _, holder := range holders {
			if holder == node {
				held++
			}
		}
		return held, err
	}
	return victim{Server: &node.Server, url: node.URL, holds: primaries, moved: func(r *Report) *int { return &r.PrimariesMoved }}, nil
}
