package kafka

import (
	"cmp"
	"sync"
	"time"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/commitnote"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/lease"
)

const (
	commitInterval = 500 * time.Millisecond
	// commitPatience bounds the wait for a last commit, since the client's call has no timeout.
	commitPatience = 2 * time.Second
	lastAttempts   = 5
	// stuckAfter is how long a partition waits under pressure before its commits say so.
	stuckAfter = 5 * time.Second
)

const readRemedy = "grant this login Read on the topics and on the group"

type commit struct {
	offset   int64
	epoch    int32
	metadata string
}

// commitLoop commits at each tick and on request, so that no commit holds up polling.
func (s *session) commitLoop() {
	var renewer sync.WaitGroup
	defer renewer.Wait()
	ended := make(chan struct{})
	defer close(ended)
	renewer.Go(func() { s.renewLoop(ended) })

	ticker := time.NewTicker(commitInterval)
	defer ticker.Stop()
	for {
		select {
		case answer, open := <-s.commits:
			if !open {
				return
			}
			answer <- s.reportAndCommit()
		case <-ticker.C:
			_ = s.reportAndCommit() // the next tick tries again
		}
	}
}

func (s *session) reportAndCommit() error {
	if !s.report() {
		return nil
	}
	return s.commit()
}

// renewLoop commits for a write that waits for its lease, which thus waits for neither a tick nor a logging event.
func (s *session) renewLoop(ended <-chan struct{}) {
	for {
		select {
		case <-ended:
			return
		case <-s.renewals:
			_ = s.commit()
		}
	}
}

func (s *session) commitSoon() {
	select {
	case s.renewals <- struct{}{}:
	default:
	}
}

// commitNow makes the last commit for some partitions. It returns false if no answer came in time.
func (s *session) commitNow() bool {
	const unconfirmed = "Kafka has not confirmed the last commit; the records since the one before will be read again"
	answer, timeout := make(chan error, 1), time.After(commitPatience)
	for attempt, requests := 1, s.commits; ; {
		select {
		case requests <- answer:
			requests = nil
		case err := <-answer:
			if err == nil {
				return true
			}
			// The group has moved on by a step, which the client is about to learn.
			if code := broker.CodeOf(err); code != ck.ErrStaleMemberEpoch && code != ck.ErrRebalanceInProgress || attempt == lastAttempts {
				s.observer.Warn(unconfirmed)
				return true
			}
			time.Sleep(commitPatience / lastAttempts / 2)
			attempt, requests = attempt+1, s.commits
		case <-timeout:
			s.observer.Warn(unconfirmed)
			return false
		}
	}
}

// offer is a commit that is on its way.
type offer struct {
	commit
	partition *partition
	proposal  lease.Proposal
}

func (s *session) commit() error {
	s.committing.Lock()
	defer s.committing.Unlock()
	// A client that has lost its place commits as an outsider, which a group without members accepts.
	if s.consumer.AssignmentLost() {
		return nil
	}
	var list []ck.TopicPartition
	offers := make(map[offsets.ID]offer)
	s.mu.Lock()
	for _, p := range s.partitions {
		proposal := p.lease.Propose()
		p.note.Ceiling, p.note.Reach = proposal.Ceiling, proposal.Reach
		if next := p.progress(s.terse); next.offset >= 0 && next != p.committed {
			at := p.at(next.offset, next.epoch)
			at.Metadata = &next.metadata
			list, offers[p.ID] = append(list, at), offer{next, p, proposal}
		}
	}
	s.mu.Unlock()
	if len(list) == 0 {
		s.reportCommit(nil)
		return nil
	}
	s.observer.UpdateConsumer(func(state *observe.Consumer) { state.Committing = cmp.Or(state.Committing, time.Now()) })
	results, err := s.consumer.CommitOffsets(list)
	for _, at := range results {
		if made := offers[idOf(at)]; at.Error != nil {
			err = at.Error
		} else {
			made.partition.committed = made.commit
			made.partition.lease.Confirm(made.proposal)
		}
	}
	s.reportCommit(err)
	return err
}

// reportCommit tells the log and the monitor how a commit went.
func (s *session) reportCommit(err error) {
	if err == nil {
		s.observer.UpdateConsumer(func(state *observe.Consumer) { state.Committing, state.CommitTrouble = time.Time{}, nil })
		return
	}
	trouble := &observe.Trouble{Reason: err.Error(), Remedy: "check the group's coordinator, and the replicas of __consumer_offsets"}
	switch broker.CodeOf(err) {
	case ck.ErrTimedOut, ck.ErrRequestTimedOut, ck.ErrTransport:
		s.commitTimedOut.Store(true)
	case ck.ErrOffsetMetadataTooLarge:
		trouble.Remedy, s.terse = broker.MetadataRemedy, true
	case ck.ErrGroupAuthorizationFailed, ck.ErrTopicAuthorizationFailed:
		trouble.Remedy = readRemedy
	case ck.ErrRebalanceInProgress, ck.ErrIllegalGeneration, ck.ErrStaleMemberEpoch, ck.ErrUnknownMemberID:
		trouble.Remedy = "if this lasts, find out why the group keeps changing"
	default:
	}
	s.observer.Folded.Warn("cannot commit offsets; trying again", trouble.Reason, "reason", trouble.Reason, "remedy", trouble.Remedy)
	s.observer.UpdateConsumer(func(state *observe.Consumer) {
		state.CommitTrouble = trouble
		state.CommitFailures++
	})
}

func (p *partition) progress(terse bool) commit {
	offset := p.stream.Settled()
	p.countInexact()
	note := p.note
	if stall, waiting := p.stream.Stall(); waiting && (stall.Blocked || time.Since(stall.Since) >= stuckAfter || stall.Paused && time.Since(stall.Since) >= stuckAfter/2) {
		note.Stuck = commitnote.Stuck{
			Offset: stall.Position.Offset, Index: stall.Index, Reason: stall.Reason, Remedy: stall.Remedy,
			Since: stall.Since.UTC().Truncate(time.Second),
		}
	}
	if note.FailedUntil = 0; p.cutter != nil && offset >= p.reported {
		offset, note.FailedUntil = p.reported, p.failedUntil
	}
	if terse {
		note.Stuck, note.Inexact = commitnote.Stuck{}, nil // or a report would keep the lease from being renewed
	}
	note.Origin = p.place(offset).Origin()
	return commit{offset, p.epochBefore(offset), note.String()}
}

func (p *partition) countInexact() {
	var added []commitnote.Inexact
	now := time.Now().UTC().Truncate(time.Second)
	for at, count := range p.stream.TakeInexact() {
		added = append(added, commitnote.Inexact{Index: at.Index, Field: at.Field, Flaw: string(at.Flaw), Count: count, Latest: now})
	}
	p.note.Count(added, now)
}
