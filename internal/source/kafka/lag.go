package kafka

import (
	"context"
	"maps"
	"slices"
	"time"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
)

// lagInterval is how often the cluster is asked for offsets. The client's own figures stand still during a pause.
const lagInterval = 2 * time.Second

func (s *session) reportRebalance() {
	s.denied.Store(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.observer.UpdateConsumer(func(state *observe.Consumer) {
		state.Rebalances++
		state.Partitions = slices.DeleteFunc(slices.Clone(state.Partitions), func(p observe.Partition) bool {
			return s.partitions[offsets.ID{Topic: p.Topic, Partition: p.Number}] == nil
		})
	})
}

// watchLag reports offsets, and whether Kafka answers, until the session ends.
func (s *session) watchLag() {
	for answered := time.Now(); backoff.Sleep(s.ctx, lagInterval) == nil; {
		s.mu.Lock()
		assigned := slices.Collect(maps.Keys(s.partitions))
		s.mu.Unlock()
		starts, ends, err := s.askBounds(assigned)
		var trouble *observe.Trouble
		if err == nil {
			answered = time.Now()
		} else if time.Since(answered) >= requestTimeout {
			trouble = &observe.Trouble{Reason: "Kafka does not answer (" + err.Error() + ")", Remedy: "check the brokers, and the network to them"}
		}
		if denied := s.denied.Load(); denied != nil && len(assigned) == 0 {
			trouble = denied
		}
		s.reportLag(starts, ends, trouble)
	}
}

type answers = map[offsets.ID]kafkaread.Answer

// askBounds fails only if Kafka does not answer at all.
func (s *session) askBounds(ids []offsets.ID) (starts, ends answers, err error) {
	ctx, cancel := context.WithTimeout(s.ctx, requestTimeout)
	defer cancel()
	if len(ids) == 0 {
		_, err = s.admin.DescribeCluster(ctx)
		return nil, nil, err
	}
	return s.bounds(ctx, s.admin, ids)
}

// bounds asks where the logs of partitions begin and end.
func (s *Source) bounds(ctx context.Context, admin *ck.AdminClient, ids []offsets.ID) (starts, ends answers, err error) {
	ask := func(spec ck.OffsetSpec) (answers, error) {
		wanted := make(map[offsets.ID]ck.OffsetSpec, len(ids))
		for _, id := range ids {
			wanted[id] = spec
		}
		return kafkaread.ListOffsets(ctx, admin, wanted, s.opts.Config.Properties.Isolation())
	}
	if starts, err = ask(ck.EarliestOffsetSpec); err == nil {
		ends, err = ask(ck.LatestOffsetSpec)
	}
	return starts, ends, err
}

// reportLag keeps the last known bounds of a partition that has no new ones.
func (s *session) reportLag(starts, ends answers, trouble *observe.Trouble) {
	earlier := make(map[offsets.ID]observe.Partition)
	for _, p := range s.observer.Snapshot().Consumer.Partitions {
		earlier[offsets.ID{Topic: p.Topic, Partition: p.Number}] = p
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var report []observe.Partition
	for key, assigned := range s.partitions {
		p, known := earlier[key]
		settled := assigned.stream.Settled()
		if !known || settled != p.Settled || p.Lag() == 0 {
			p.Topic, p.Number, p.Settled, p.Since = key.Topic, key.Partition, settled, time.Now()
		}
		if start, end := starts[key], ends[key]; start.Found && end.Found {
			p.Start, p.End, known = start.Offset, end.Offset, true
		}
		if known {
			report = append(report, p)
		}
	}
	s.observer.UpdateConsumer(func(state *observe.Consumer) { state.Partitions, state.Trouble = report, trouble })
}
