package kafkaread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

const (
	pollMillis = 100
	// A read that brings nothing asks after pingAfter whether Kafka is still there, and gives up after giveUpAfter.
	pingAfter   = 5 * time.Second
	giveUpAfter = time.Minute
	// seekGap is the distance between two ranges above which a new fetch is cheaper than reading on.
	seekGap = 2000
)

// Read calls visit, on the caller's goroutine, for each record in the ranges: once, and in order
// within a partition. The record may be kept. Read passes over offsets without a record, does not
// wait for those yet to be written, and ends with the first error of visit or of ctx.
func (r *Reader) Read(ctx context.Context, ranges []offsets.Range, visit func(flow.Record) error) error {
	return r.scan(ctx, ranges, &scan{visit: visit, passed: func(int64) {}, idle: func() {}})
}

// IsDenied reports whether an error says that the login may not read a topic or a group.
func IsDenied(err error) bool {
	return broker.CodeOf(err) == ck.ErrTopicAuthorizationFailed || broker.CodeOf(err) == ck.ErrGroupAuthorizationFailed
}

// ErrGone means that an offset holds no record.
var ErrGone = errors.New("no record in Kafka: it was deleted, compacted away or never committed")

// Record returns one record, or an error that wraps ErrGone.
func (r *Reader) Record(ctx context.Context, position transform.Position) (record flow.Record, err error) {
	partitions, err := r.Partitions(ctx, position.Topic)
	if err != nil {
		return record, err
	}
	if slices.ContainsFunc(partitions, func(p Partition) bool { return p.All().Has(position) }) {
		err = r.Read(ctx, []offsets.Range{offsets.RangeAt(position)}, func(found flow.Record) error {
			record = found
			return nil
		})
	}
	if err == nil && record.Position != position {
		err = fmt.Errorf("%s: %w", position, ErrGone)
	}
	return record, err
}

// scan is one read.
type scan struct {
	visit func(flow.Record) error
	// passed is told how many more offsets of the ranges are behind.
	passed func(count int64)
	// idle is called before each wait.
	idle func()

	consumer *broker.Consumer
	// left has what is still to be read.
	left map[offsets.ID][]offsets.Range
}

// newLoneConsumer returns a consumer that joins no group, with more properties over the user's.
func newLoneConsumer(props broker.Properties, more map[string]string, log *slog.Logger) (*broker.Consumer, error) {
	defaults := FetchDefaults()
	defaults["group.id"] = "kebridge" // a client needs one all the same
	forced := map[string]string{
		"enable.auto.commit": "false", "enable.auto.offset.store": "false", "allow.auto.create.topics": "false",
		"enable.partition.eof": "true", "auto.offset.reset": "earliest",
		"fetch.min.bytes": "1", "fetch.wait.max.ms": "20", // a seek waits for the fetch before it
	}
	maps.Copy(forced, more)
	return broker.NewConsumer(props, defaults, forced, log)
}

func (r *Reader) scan(ctx context.Context, ranges []offsets.Range, s *scan) (err error) {
	if s.left = offsets.ByPartition(ranges); len(s.left) == 0 {
		return nil
	}
	select {
	case s.consumer = <-r.spare:
	default:
		if s.consumer, err = newLoneConsumer(fitFetches(ctx, r.opts.Properties, ranges), nil, r.opts.Logger); err != nil {
			return err
		}
	}
	defer func() { r.putAway(s.consumer, err == nil) }()
	var starts []ck.TopicPartition
	for id, left := range s.left {
		starts = append(starts, topicPartition(id, left[0].From))
	}
	if err := s.consumer.IncrementalAssign(starts); err != nil {
		return fmt.Errorf("cannot read from Kafka: %w", err)
	}
	for len(s.left) > 0 {
		event := s.consumer.Poll(0)
		if event == nil {
			s.idle()
			if event, err = r.await(ctx, s.consumer); err != nil {
				return err
			}
		}
		if err := cmp.Or(ctx.Err(), s.handle(event)); err != nil {
			return err
		}
	}
	return nil
}

// putAway closes a consumer, unless it has finished with all its partitions and is wanted again.
func (r *Reader) putAway(consumer *broker.Consumer, finished bool) {
	if finished {
		select {
		case r.spare <- consumer:
			return
		default:
		}
	}
	consumer.Close()
}

// await returns the next event, other than an error that the client gets past by itself.
func (r *Reader) await(ctx context.Context, consumer *broker.Consumer) (ck.Event, error) {
	cause := "no answer"
	for began, pinged := time.Now(), time.Now(); time.Since(began) < giveUpAfter; {
		event := consumer.Poll(pollMillis)
		if failure, ok := event.(ck.Error); ok && !lasting(failure) {
			cause = failure.Error()
		} else if event != nil || ctx.Err() != nil {
			return event, ctx.Err()
		}
		if time.Since(pinged) >= pingAfter {
			if _, err := r.ping(ctx); err != nil {
				return nil, err
			}
			pinged = time.Now()
		}
	}
	return nil, fmt.Errorf("cannot read from Kafka for %s: %s; check that every partition has a leader", giveUpAfter, cause)
}

// lasting is true of an error that waiting does not cure, or after which the client skips records.
func lasting(failure ck.Error) bool {
	return failure.IsFatal() || slices.Contains([]ck.ErrorCode{
		ck.ErrBadMsg, ck.ErrBadCompression, ck.ErrNotImplemented, ck.ErrTopicAuthorizationFailed,
		ck.ErrUnknownTopicOrPart, ck.ErrUnknownTopic, ck.ErrUnknownPartition,
	}, failure.Code())
}

func (s *scan) handle(event ck.Event) error {
	switch e := event.(type) {
	case *ck.Message:
		if err := e.TopicPartition.Error; err != nil {
			return fmt.Errorf("cannot read %s: %w", idOf(e.TopicPartition), err)
		}
		return s.take(e)
	case ck.PartitionEOF:
		if id := idOf(ck.TopicPartition(e)); s.left[id] != nil {
			s.passed(offsets.Total(s.left[id]))
			return s.finish(id)
		}
	case ck.Error:
		if lasting(e) {
			return fmt.Errorf("cannot read from Kafka: %w", e)
		}
	}
	return nil
}

func (s *scan) take(message *ck.Message) error {
	id, offset := idOf(message.TopicPartition), int64(message.TopicPartition.Offset)
	left, passed := offsets.From(s.left[id], offset)
	if len(left) > 0 && left[0].From == offset {
		if err := s.visit(RecordOf(message)); err != nil {
			return err
		}
		left, _ = offsets.From(left, offset+1)
		passed++
	}
	if passed == 0 {
		return nil
	}
	s.passed(passed)
	if s.left[id] = left; len(left) == 0 {
		return s.finish(id)
	}
	if next := left[0].From; next-offset > seekGap {
		if _, err := s.consumer.SeekPartitions([]ck.TopicPartition{topicPartition(id, next)}); err != nil {
			return fmt.Errorf("cannot move to %s@%d: %w", id, next, err)
		}
	}
	return nil
}

func (s *scan) finish(id offsets.ID) error {
	delete(s.left, id)
	return s.consumer.IncrementalUnassign([]ck.TopicPartition{topicPartition(id, 0)})
}
