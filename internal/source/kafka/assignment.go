package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/commitnote"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/lease"
)

// rebalance runs inside Poll and Close. It always assigns for itself: the client's own attempt hangs if it fails.
func (s *session) rebalance(consumer *ck.Consumer, event ck.Event) error {
	defer s.reportRebalance()
	s.rebalanceSteps.Add(1)
	s.commitTimedOut.Store(false)
	defer s.rebalanceSteps.Add(1)
	cooperative := consumer.GetRebalanceProtocol() == "COOPERATIVE"
	var err error
	switch change := event.(type) {
	case ck.AssignedPartitions:
		if !s.leaving.Load() {
			if err := s.take(change.Partitions); err != nil {
				s.end(err)
			}
		}
		if cooperative {
			err = consumer.IncrementalAssign(change.Partitions)
		} else {
			err = consumer.Assign(change.Partitions)
		}
		if !s.leaving.Load() {
			s.seek()
			s.tell(consumer.Resume, change.Partitions) // a pause outlives a revoke
		}
	case ck.RevokedPartitions:
		if !s.leaving.Load() {
			s.revoke(change.Partitions, consumer.AssignmentLost())
		}
		if cooperative {
			err = consumer.IncrementalUnassign(change.Partitions)
		} else {
			err = consumer.Unassign()
		}
	}
	if err != nil {
		s.end(fmt.Errorf("%w: cannot change the assignment: %w", errRejoin, err))
	}
	return nil
}

// take opens a stream for each new partition, and sets in list the offset at which to start it.
func (s *session) take(list []ck.TopicPartition) error {
	wanted := slices.DeleteFunc(slices.Clone(list), func(at ck.TopicPartition) bool { return slices.Contains(s.opts.Exclude, *at.Topic) })
	if len(wanted) == 0 {
		return nil
	}
	commits, err := s.consumer.Committed(wanted, int(requestTimeout.Milliseconds()))
	if err != nil {
		return fmt.Errorf("%w: cannot read the committed offsets: %w", errRejoin, err)
	}
	topics := make(map[string]bool)
	for _, at := range commits {
		topics[*at.Topic] = true
	}
	ids, err := broker.TopicIDs(s.ctx, s.admin, slices.Collect(maps.Keys(topics)))
	if err != nil {
		return fmt.Errorf("%w: cannot look up the topics: %w", errRejoin, err)
	}
	cluster := kafkaread.ClusterID(s.ctx, s.admin)

	taken := make(map[offsets.ID]*partition, len(commits))
	for _, at := range commits {
		id, exists := ids[*at.Topic]
		if !exists || at.Error != nil {
			return fmt.Errorf("%w: %s is not available yet", errRejoin, idOf(at))
		}
		if taken[idOf(at)], err = s.start(at, cluster, id); err != nil {
			return err
		}
	}
	if err := s.pin(taken); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, at := range list {
		if p := taken[idOf(at)]; p != nil {
			if list[i], p.stream = p.at(p.next, p.epoch()), s.intake.Open(); p.next >= 0 {
				s.intake.Advance(p.stream, p.next)
			}
			// The first commit takes the bound out of the note, and comes before any write that needs the lease.
			p.stream.Lease, p.stream.SentBelow, p.note.Sent = p.lease, p.note.Sent, 0
			p.stream.LateBelow, p.stream.Resumed = p.note.Reach, p.committed != commit{}
			s.startEvents(p)
			s.partitions[p.ID] = p
		}
	}
	s.observer.Info("reading partitions", "partitions", describe(slices.Collect(maps.Values(taken))))
	return nil
}

// start decides where to begin a partition, given its commit.
func (s *session) start(at ck.TopicPartition, cluster, topicID string) (*partition, error) {
	p := &partition{ID: idOf(at), position: positionAt(int64(at.Offset), noEpoch), cluster: cluster}
	p.note = commitnote.Note{TopicID: topicID, From: max(p.next, 0), Indexer: s.opts.Indexer}
	earlier, ours := commitnote.Parse(at.Metadata)
	if !ours && p.next < 0 {
		earlier.TopicID = s.topicIDs[p.Topic] // Kafka deletes a topic's commits with it
	}
	if _, known := s.topicIDs[p.Topic]; !known {
		s.topicIDs[p.Topic] = topicID
	}
	switch kin := earlier.KinTo(p.place(p.next)); {
	case kin == commitnote.Recreated:
		s.observer.Folded.Warn("a topic was recreated, and is read from its beginning", p.Topic, "topic", p.Topic)
		p.next, p.note.From = int64(ck.OffsetBeginning), 0
	case kin == commitnote.Mirrored:
		s.observer.Folded.Warn("a topic's offsets were copied from another topic or cluster, and it is read from there", p.Topic, "topic", p.Topic)
		p.note.Inexact = earlier.Inexact
	case p.next >= 0:
		p.position = positionAt(p.next, epochOf(at.LeaderEpoch))
		p.astray = p.epoch() != noEpoch
		if ours {
			p.note.From, p.note.FailedUntil, p.note.Inexact = min(earlier.From, p.next), earlier.FailedUntil, earlier.Inexact
			p.note.Sent, p.note.Reach, p.committed = earlier.Sent, earlier.Reach, commit{p.next, p.epoch(), *at.Metadata}
		}
	case s.startsAtEnd[p.ID]:
		p.next = int64(ck.OffsetEnd)
	case s.opts.Config.offsetReset() == "error":
		return nil, kafkaread.ErrNoCommit(p.ID)
	default:
		p.next = int64(ck.OffsetBeginning)
	}
	p.lease = lease.New(lease.Bounds{Ceiling: earlier.Ceiling, Reach: p.note.Reach}, s.opts.Config.leaseTerm(), s.commitSoon)
	return p, nil
}

// pin turns a start at the beginning or the end into an offset, which is then committed. A restart
// before the first record thus skips nothing, and notices what retention has removed.
func (s *session) pin(partitions map[offsets.ID]*partition) error {
	wanted := make(map[offsets.ID]ck.OffsetSpec)
	for _, p := range partitions {
		if p.next == int64(ck.OffsetEnd) {
			wanted[p.ID] = ck.LatestOffsetSpec
		} else if p.next < 0 {
			wanted[p.ID] = ck.EarliestOffsetSpec
		}
	}
	// A partition without a leader must not hold up the others: its beginning needs no number.
	answers, _ := kafkaread.ListOffsets(s.ctx, s.admin, wanted, ck.SetAdminIsolationLevel(ck.IsolationLevelReadCommitted))
	for _, p := range partitions {
		if answer := answers[p.ID]; answer.Found {
			p.position, p.note.From = positionAt(answer.Offset, epochOf(answer.Epoch)), answer.Offset
		} else if p.next == int64(ck.OffsetEnd) {
			return fmt.Errorf("%w: cannot find the end of %s", errRejoin, p)
		}
	}
	return nil
}

func (s *session) revoke(list []ck.TopicPartition, lost bool) {
	var revoked []*partition
	for _, at := range list {
		if p := s.partitions[idOf(at)]; p != nil {
			revoked = append(revoked, p)
		}
	}
	if len(revoked) == 0 {
		return
	}
	if lost {
		s.observer.Warn("lost partitions; their next owner reads again what was not committed", "partitions", describe(revoked))
	} else {
		s.observer.Info("giving up partitions", "partitions", describe(revoked))
	}
	s.release(revoked, !lost)
}

// release ends the assignment of partitions. While they are still owned, it first drains and commits
// them, each for a bounded time. It returns false if the commit has not come back.
func (s *session) release(partitions []*partition, owned bool) bool {
	s.intake.Flush()
	if owned {
		s.drain(partitions)
	}
	s.mu.Lock()
	for _, p := range partitions {
		p.stream.Close()
		p.lease.End()
		p.note.Sent = p.sentBelow()
		p.released.Store(true)
	}
	s.mu.Unlock()
	answered := !owned || s.commitNow()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range partitions {
		if delete(s.partitions, p.ID); p.paused {
			s.paused--
		}
	}
	s.latest = nil
	return answered
}

// lastAnswers bounds the wait of a rebalance for requests in flight, since the whole group may be waiting too.
const lastAnswers = time.Minute

// drain writes what is in hand until the drain timeout. It then starts no more requests, and waits for those in flight.
// Both end well before the group would go on without this member.
func (s *session) drain(partitions []*partition) {
	timeout := min(s.opts.DrainTimeout, s.pollInterval/2)
	answering, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), min(timeout+lastAnswers, s.pollInterval*3/4))
	defer cancel()
	draining, cancel := context.WithTimeout(answering, timeout)
	defer cancel()
	for _, p := range partitions {
		p.stream.Leave()
	}
	for _, p := range partitions {
		s.intake.DrainStream(draining, p.stream)
	}
	var writing []*partition
	for _, p := range partitions {
		if p.stream.Stop() {
			writing = append(writing, p)
		}
		p.lease.End() // which frees a write that still waits for its stamp
	}
	if len(writing) == 0 {
		return
	}
	s.observer.Info("waiting for requests in flight", "partitions", describe(writing))
	writing = slices.DeleteFunc(writing, func(p *partition) bool { return s.intake.AwaitWrites(answering, p.stream) })
	if len(writing) > 0 {
		s.observer.Warn("requests have had no answer; the next owner writes their records again", "partitions", describe(writing))
	}
}
