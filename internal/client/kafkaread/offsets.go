package kafkaread

import (
	"context"
	"fmt"
	"time"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// Answer is what Kafka says of one partition. The zero Answer is none.
type Answer struct {
	// Found is set if Offset is a place in the partition. A time past the last record has none.
	Found  bool
	Offset int64
	// Epoch is the leader epoch at Offset, or nil.
	Epoch *int32
	Err   error
}

// ListOffsets asks for one offset of each partition. Its error is that of the whole request.
func ListOffsets(ctx context.Context, admin *ck.AdminClient, wanted map[offsets.ID]ck.OffsetSpec, isolation ck.AdminOptionIsolationLevel) (map[offsets.ID]Answer, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	request := make(map[ck.TopicPartition]ck.OffsetSpec, len(wanted))
	for id, spec := range wanted {
		request[topicPartition(id, 0)] = spec
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result, err := admin.ListOffsets(ctx, request, isolation)
	answers := make(map[offsets.ID]Answer, len(wanted))
	for at, info := range result.ResultInfos {
		answer := Answer{Found: info.Offset >= 0, Offset: int64(info.Offset), Epoch: info.LeaderEpoch}
		if info.Error.Code() != ck.ErrNoError {
			answer.Found, answer.Err = false, info.Error
		}
		answers[idOf(at)] = answer
	}
	return answers, err
}

// OffsetsAt returns for each partition the first offset whose record is not older than t, or its End.
func (r *Reader) OffsetsAt(ctx context.Context, partitions []Partition, t time.Time) (map[offsets.ID]int64, error) {
	found, err := r.offsets(ctx, partitions, ck.NewOffsetSpecForTimestamp(max(t.UnixMilli(), 0)))
	if err != nil {
		return nil, err
	}
	for _, p := range partitions {
		if offset := found[p.ID]; offset < 0 || offset > p.End {
			found[p.ID] = p.End
		}
	}
	return found, nil
}

// offsets fails unless every partition answers.
func (r *Reader) offsets(ctx context.Context, partitions []Partition, spec ck.OffsetSpec) (map[offsets.ID]int64, error) {
	wanted := make(map[offsets.ID]ck.OffsetSpec, len(partitions))
	for _, p := range partitions {
		wanted[p.ID] = spec
	}
	answers, err := ListOffsets(ctx, r.client.Admin, wanted, r.opts.Properties.Isolation())
	if err != nil {
		return nil, fmt.Errorf("cannot read the partitions' offsets: %w", err)
	}
	found := make(map[offsets.ID]int64, len(answers))
	for id, answer := range answers {
		if answer.Err != nil {
			return nil, fmt.Errorf("cannot read the offsets of %s: %w", id, answer.Err)
		}
		found[id] = answer.Offset
	}
	return found, nil
}
