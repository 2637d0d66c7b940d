package kafkaread

import (
	"context"
	"errors"
	"fmt"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// Commit is a group's place in a partition.
type Commit struct {
	Offset   int64
	Metadata string
}

// Commits returns a group's commit for each of the partitions that has one.
func (r *Reader) Commits(ctx context.Context, group string, partitions []Partition) (map[offsets.ID]Commit, error) {
	commits := make(map[offsets.ID]Commit)
	if len(partitions) == 0 {
		return commits, nil
	}
	request := ck.ConsumerGroupTopicPartitions{Group: group}
	for _, p := range partitions {
		request.Partitions = append(request.Partitions, topicPartition(p.ID, 0))
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result, err := r.client.Admin.ListConsumerGroupOffsets(ctx, []ck.ConsumerGroupTopicPartitions{request})
	answers, err := partitionsOf(result.ConsumerGroupsTopicPartitions, err)
	if err != nil {
		return nil, fmt.Errorf("cannot read the offsets of group %s: %w", group, err)
	}
	for _, at := range answers {
		commit := Commit{Offset: int64(at.Offset)}
		if at.Metadata != nil {
			commit.Metadata = *at.Metadata
		}
		if commit.Offset >= 0 {
			commits[idOf(at)] = commit
		}
	}
	return commits, nil
}

// SetCommits keeps a command's own place, under a group that has no members.
func (r *Reader) SetCommits(ctx context.Context, group string, commits map[offsets.ID]Commit) error {
	if group == r.opts.Properties.GroupID() {
		return errors.New("only a running bridge moves the offsets of its group")
	}
	if len(commits) == 0 {
		return nil
	}
	request := ck.ConsumerGroupTopicPartitions{Group: group}
	for id, commit := range commits {
		at := topicPartition(id, commit.Offset)
		at.Metadata = &commit.Metadata
		request.Partitions = append(request.Partitions, at)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result, err := r.client.Admin.AlterConsumerGroupOffsets(ctx, []ck.ConsumerGroupTopicPartitions{request})
	_, err = partitionsOf(result.ConsumerGroupsTopicPartitions, err)
	return err
}

// partitionsOf opens an answer, which may fail for one partition alone.
func partitionsOf(groups []ck.ConsumerGroupTopicPartitions, err error) ([]ck.TopicPartition, error) {
	if err != nil || len(groups) == 0 {
		return nil, err
	}
	for _, at := range groups[0].Partitions {
		if at.Error != nil {
			return nil, fmt.Errorf("%s: %w", idOf(at), at.Error)
		}
	}
	return groups[0].Partitions, nil
}
