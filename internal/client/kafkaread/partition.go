package kafkaread

import (
	"context"
	"fmt"
	"slices"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/commitnote"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// ErrNoCommit is the error for a partition that must not be read without a commit.
func ErrNoCommit(id offsets.ID) error {
	return fmt.Errorf(`%s has no committed offset, and sourceConfig.auto.offset.reset is "error"; commit one, or remove the setting`, id)
}

func topicPartition(id offsets.ID, offset int64) ck.TopicPartition {
	return ck.TopicPartition{Topic: &id.Topic, Partition: id.Partition, Offset: ck.Offset(offset)}
}

func idOf(at ck.TopicPartition) offsets.ID {
	return offsets.ID{Topic: *at.Topic, Partition: at.Partition}
}

// Partition is what a partition holds, and how far the group has got in it.
type Partition struct {
	offsets.ID
	// TopicID is "" on a broker too old to have ids.
	TopicID string
	// Start is the first offset that Kafka still has. End is the one after the last that can be
	// read: an open transaction holds it back.
	Start, End int64
	// Committed is -1 if the group has no commit, or only one for an earlier topic of the same name.
	Committed int64
	// Note is nil unless the bridge made the commit, for this topic.
	Note *commitnote.Note
}

// All returns the range of everything that the partition holds.
func (p Partition) All() offsets.Range { return offsets.Range{ID: p.ID, From: p.Start, To: p.End} }

// Lag counts the offsets that the group has yet to pass.
func (p Partition) Lag() int64 { return max(p.End-max(p.Committed, p.Start), 0) }

// Topics lists the topics that the bridge reads.
func (r *Reader) Topics(ctx context.Context) (topics []string, err error) {
	metadata, err := r.ping(ctx)
	if err != nil {
		return nil, err
	}
	for name := range metadata.Topics {
		if r.opts.Reads(name) {
			topics = append(topics, name)
		}
	}
	return topics, nil
}

// Partitions lists, in order, the partitions of the named topics or, with none named, of those that
// the bridge reads. A topic that does not exist is left out.
func (r *Reader) Partitions(ctx context.Context, topics ...string) ([]Partition, error) {
	metadata, err := r.ping(ctx)
	if err != nil {
		return nil, err
	}
	var (
		found      []string
		partitions []Partition
	)
	for name, topic := range metadata.Topics {
		if slices.Contains(topics, name) || len(topics) == 0 && r.opts.Reads(name) {
			found = append(found, name)
			for _, partition := range topic.Partitions {
				partitions = append(partitions, Partition{ID: offsets.ID{Topic: name, Partition: partition.ID}, Committed: -1})
			}
		}
	}
	if len(partitions) == 0 {
		return nil, nil
	}
	slices.SortFunc(partitions, func(a, b Partition) int { return a.Compare(b.ID) })
	ids, err := broker.TopicIDs(ctx, r.client.Admin, found)
	if err != nil {
		return nil, fmt.Errorf("cannot look up the topics: %w", err)
	}
	cluster := ClusterID(ctx, r.client.Admin)
	// Commits come first, so that none is ahead of its partition's end.
	commits, err := r.Commits(ctx, r.opts.Properties.GroupID(), partitions)
	if err != nil {
		return nil, err
	}
	starts, err := r.offsets(ctx, partitions, ck.EarliestOffsetSpec)
	if err != nil {
		return nil, err
	}
	ends, err := r.offsets(ctx, partitions, ck.LatestOffsetSpec)
	if err != nil {
		return nil, err
	}
	for i := range partitions {
		p := &partitions[i]
		p.TopicID, p.Start, p.End = ids[p.Topic], starts[p.ID], ends[p.ID]
		commit, committed := commits[p.ID]
		note, ours := commitnote.Parse(&commit.Metadata)
		kin := note.KinTo(commitnote.Place{Cluster: cluster, Topic: p.Topic, TopicID: p.TopicID, Offset: commit.Offset})
		if committed && kin != commitnote.Recreated {
			if p.Committed = commit.Offset; ours && kin == commitnote.Same {
				p.Note = &note
			}
		}
	}
	return partitions, nil
}
