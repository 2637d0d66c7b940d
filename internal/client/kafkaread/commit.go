package kafkaread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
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
	if group == "" || len(partitions) == 0 {
		return commits, nil
	}
	list := make([]ck.TopicPartition, len(partitions))
	for i, p := range partitions {
		list[i] = topicPartition(p.ID, 0)
	}
	answers, err := r.committed(ctx, group, list)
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

// committed asks through a consumer of the group, which never joins it. The admin client's own call
// crashes the process if the group's coordinator is moving.
func (r *Reader) committed(ctx context.Context, group string, list []ck.TopicPartition) ([]ck.TopicPartition, error) {
	consumer, err := r.outsiderOf(group)
	if err != nil {
		return nil, err
	}
	// The call cannot be cancelled, and a login waits for a poll, so the first attempts are short.
	for attempt, began := 1, time.Now(); ; attempt++ {
		consumer.Poll(0)
		answers, err := consumer.Committed(list, 100<<min(attempt, 5))
		if err == nil {
			return answers, firstError(answers)
		}
		for event := consumer.Poll(0); event != nil; event = consumer.Poll(0) {
			if failure, ok := event.(ck.Error); ok && IsDenied(failure) {
				err = failure
			}
		}
		if IsDenied(err) || time.Since(began) >= requestTimeout || backoff.Wait(ctx, attempt) != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
	}
}

func (r *Reader) outsiderOf(group string) (*broker.Consumer, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.outsiders[group] == nil {
		consumer, err := newLoneConsumer(r.opts.Properties, map[string]string{"group.id": group}, r.opts.Logger)
		if err != nil {
			return nil, err
		}
		r.outsiders[group] = consumer
	}
	return r.outsiders[group], nil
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
	if err != nil || len(result.ConsumerGroupsTopicPartitions) == 0 {
		return err
	}
	return firstError(result.ConsumerGroupsTopicPartitions[0].Partitions)
}

// firstError is for an answer, which may fail for one partition alone.
func firstError(answers []ck.TopicPartition) error {
	for _, at := range answers {
		if at.Error != nil {
			return fmt.Errorf("%s: %w", idOf(at), at.Error)
		}
	}
	return nil
}
