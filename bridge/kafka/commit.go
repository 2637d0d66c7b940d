package kafka

import (
	"time"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/commitnote"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/lease"
)

const (
	commitInterval = 500 * time.Millisecond
	// commitPatience bounds the wait for a last commit, since the client's call has no timeout.
	commitPatience = 2 * time.Second
	// stuckAfter is how long a partition waits under pressure before its commits say so.
	stuckAfter = 5 * time.Second
)

type commit struct {
	offset   int64
	metadata string
}

// commitLoop makes every commit, so that they never overtake each other or hold up polling.
func (s *session) commitLoop() {
	ticker := time.NewTicker(commitInterval)
	defer ticker.Stop()
	for {
		select {
		case done, open := <-s.commits:
			if !open {
				return
			}
			s.commit()
			close(done)
		case <-s.renewals:
			s.commit()
		case <-ticker.C:
			s.commit()
		}
	}
}

// commitSoon is how a write that waits for its lease gets a commit before the next tick.
func (s *session) commitSoon() {
	select {
	case s.renewals <- struct{}{}:
	default:
	}
}

// leaseTerm is well within the time that the group waits for a silent member.
func (s *session) leaseTerm() time.Duration {
	const longest = 10 * time.Second
	return min(time.Duration(s.opts.Config.number("session.timeout.ms", 15_000))*time.Millisecond/2, longest)
}

// commitNow returns false if no answer came in time.
func (s *session) commitNow() bool {
	done, timeout := make(chan struct{}), time.After(commitPatience)
	select {
	case s.commits <- done:
		select {
		case <-done:
			return true
		case <-timeout:
		}
	case <-timeout:
	}
	s.opts.Logger.Warn("Kafka has not confirmed the last commit; the records since the one before will be read again")
	return false
}

func (s *session) commit() {
	s.mu.Lock()
	partitions := s.assigned()
	s.mu.Unlock()
	if !s.report(partitions) {
		return
	}

	var list []ck.TopicPartition
	due := make(map[kafkaread.ID]*partition)
	wanted, proposals := make(map[kafkaread.ID]commit), make(map[kafkaread.ID]lease.Proposal)
	s.mu.Lock()
	for _, p := range partitions {
		proposals[p.ID] = p.lease.Propose()
		p.note.Ceiling = proposals[p.ID].Ceiling
		// A partition may have been revoked while its event was on its way.
		if key, next := p.ID, p.progress(); s.partitions[key] == p && next.offset >= 0 && next != p.committed {
			due[key], wanted[key] = p, next
			list = append(list, ck.TopicPartition{Topic: &p.Topic, Partition: p.Partition, Offset: ck.Offset(next.offset), Metadata: &next.metadata})
		}
	}
	s.mu.Unlock()
	if len(list) == 0 {
		return
	}
	results, err := s.consumer.CommitOffsets(list)
	for _, at := range results {
		if key := idOf(at); at.Error != nil {
			err = at.Error
		} else {
			due[key].committed = wanted[key]
			due[key].lease.Confirm(proposals[key])
		}
	}
	if err != nil {
		s.log.Warn("cannot commit offsets; trying again", err.Error(), "reason", err.Error())
	}
}

func (p *partition) progress() commit {
	offset := p.stream.Settled()
	p.countInexact()
	note := p.note
	if stall, waiting := p.stream.Stall(); waiting && (stall.Blocked || time.Since(stall.Since) >= stuckAfter) {
		note.Stuck = commitnote.Stuck{
			Offset: stall.Position.Offset, Index: stall.Index, Reason: stall.Reason, Remedy: stall.Remedy,
			Since: stall.Since.UTC().Truncate(time.Second),
		}
	}
	if note.FailedUntil = 0; p.trail != nil && offset >= 0 {
		offset, note.FailedUntil = p.trail.Position()
	}
	return commit{offset, note.String()}
}

func (p *partition) countInexact() {
	var added []commitnote.Inexact
	now := time.Now().UTC().Truncate(time.Second)
	for at, count := range p.stream.TakeInexact() {
		added = append(added, commitnote.Inexact{Index: at.Index, Field: at.Field, Flaw: string(at.Flaw), Count: count, Latest: now})
	}
	p.note.Count(added, now)
}
