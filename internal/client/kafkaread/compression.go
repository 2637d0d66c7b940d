package kafkaread

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"strconv"
	"sync"
	"time"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// The client decompresses a whole fetch at once, and repetitive messages grow a thousandfold. Only
// the size of a fetch bounds that, and it is fixed when a consumer is made. Small fetches suit any
// compressed topic, but slow an uncompressed one. So a reader first looks at a few batches.

const (
	fetchSizeProperty = "fetch.max.bytes"
	smallFetchBytes   = 80 << 10
	samplesPerTopic   = 3
	// SampleTimeout bounds that look.
	SampleTimeout = 2 * time.Second
)

// HasFetchSize reports whether the size of a fetch is settled, by the user or by WithSmallFetches.
func HasFetchSize(props broker.Properties) bool {
	_, set := props.Get(fetchSizeProperty)
	return set
}

// WithSmallFetches returns properties that are safe for compressed topics.
func WithSmallFetches(props broker.Properties) broker.Properties {
	small := broker.Properties{}
	maps.Copy(small, props)
	small[fetchSizeProperty] = []byte(strconv.Itoa(smallFetchBytes))
	return small
}

// fitFetches returns the properties with which to read ranges.
func fitFetches(ctx context.Context, props broker.Properties, ranges []offsets.Range) broker.Properties {
	// Fewer offsets are read sooner than they are sampled.
	const worthSampling = 10_000
	if HasFetchSize(props) {
		return props
	}
	if offsets.Total(ranges) >= worthSampling {
		if compressed, err := Compressed(ctx, props, ranges); err == nil && !compressed {
			return props
		}
	}
	return WithSmallFetches(props)
}

// Compressed reports whether any of a few batches of each topic is, at the starts of the ranges.
func Compressed(ctx context.Context, props broker.Properties, ranges []offsets.Range) (bool, error) {
	s, starts := newSample(ranges)
	if len(starts) == 0 {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, SampleTimeout)
	defer cancel()
	forced := map[string]string{"debug": "msg", "log_level": "7", "isolation.level": "read_uncommitted"}
	consumer, err := newLoneConsumer(WithSmallFetches(props), forced, slog.New(slog.NewTextHandler(s, nil)))
	if err != nil {
		return false, err
	}
	defer func() { go consumer.Close() }() // That takes longer than all the rest.
	if err := consumer.IncrementalAssign(starts); err != nil {
		return false, err
	}
	for ctx.Err() == nil {
		const briefly = 2 // milliseconds, since the log is not among the events
		switch event := consumer.Poll(briefly).(type) {
		case *ck.Message:
			if event.TopicPartition.Error != nil {
				return false, event.TopicPartition.Error
			}
		case ck.Error:
			if lasting(event) {
				return false, event
			}
		}
		if compressed, known := s.verdict(); known {
			return compressed, nil
		}
	}
	return false, fmt.Errorf("no batch came in time: %w", ctx.Err())
}

// sample reads the client's debug log, the only place where it tells a batch's codec.
type sample struct {
	mu         sync.Mutex
	awaited    map[string]bool
	compressed bool
}

func newSample(ranges []offsets.Range) (s *sample, starts []ck.TopicPartition) {
	s = &sample{awaited: make(map[string]bool)}
	taken := make(map[string]int)
	for _, r := range ranges {
		if r.Len() > 0 && taken[r.Topic] < samplesPerTopic && !s.awaited[r.ID.String()] {
			taken[r.Topic]++
			s.awaited[r.ID.String()], starts = true, append(starts, topicPartition(r.ID, r.From))
		}
	}
	return s, starts
}

var fetched = regexp.MustCompile(`Enqueue .*, [1-9]\d* ops\) on (\S+) \[(\d+)\] fetch queue \(.*, (\w+)\)`)

// Write takes a line of the log.
func (s *sample) Write(line []byte) (int, error) {
	if match := fetched.FindStringSubmatch(string(line)); match != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.awaited, match[1]+"/"+match[2])
		s.compressed = s.compressed || match[3] != "uncompressed"
	}
	return len(line), nil
}

func (s *sample) verdict() (compressed, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.compressed, s.compressed || len(s.awaited) == 0
}
