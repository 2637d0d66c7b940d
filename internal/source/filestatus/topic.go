package filestatus

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

const noteHeader = "kebridge"

// Options say where the statuses are. Each group.id has its own, and there need be none.
type Options struct {
	Properties broker.Properties
	Topic      string
	Logger     *slog.Logger
}

// keyStart is what the keys of one group begin with.
func (o Options) keyStart() string { return "connect-file-pulse" + o.Properties.GroupID() + `.{"uri":` }

func (o Options) key(path string) string {
	return fmt.Sprintf("%s%q}", o.keyStart(), &url.URL{Scheme: "file", Path: path})
}

// Read returns the latest status of each file, by path. It creates nothing.
func Read(ctx context.Context, opts Options) (map[string]Status, error) {
	reader, err := kafkaread.New(kafkaread.Options{Properties: opts.Properties, Logger: opts.Logger})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	partitions, err := reader.Partitions(ctx, opts.Topic)
	if err != nil {
		return nil, err
	}
	var ranges []offsets.Range
	for _, p := range partitions {
		ranges = append(ranges, p.All())
	}
	byKey, keyStart := make(map[string]Status), opts.keyStart()
	err = reader.Read(ctx, ranges, func(record flow.Record) error {
		key := string(record.Key)
		if status, ok := parse(record); ok && strings.HasPrefix(key, keyStart) {
			byKey[key] = status
		} else {
			delete(byKey, key)
		}
		return nil
	})
	byPath := make(map[string]Status, len(byKey))
	for _, status := range byKey {
		byPath[status.Metadata.Path] = status
	}
	return byPath, err
}

// parse returns false for a tombstone, and for whatever else others have written.
func parse(record flow.Record) (status Status, ok bool) {
	for _, header := range record.Headers {
		if header.Key == noteHeader && json.Unmarshal(header.Value, &status.Note) != nil {
			return status, false
		}
	}
	ok = json.Unmarshal(record.Value, &status) == nil
	return status, ok && status.State != ""
}

// Topic publishes statuses.
type Topic struct {
	opts     Options
	hostname string
	outbox   *broker.Outbox
}

// Open creates the topic, compacted, if it is missing. The caller closes it.
func Open(ctx context.Context, opts Options) (*Topic, error) {
	hostname, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	box, err := broker.OpenOutbox(ctx, broker.OutboxOptions{Properties: opts.Properties, Topic: opts.Topic, Compacted: true, Logger: opts.Logger})
	if err != nil {
		return nil, err
	}
	return &Topic{opts: opts, hostname: hostname, outbox: box}, nil
}

// Publish fills in the host and the time, and returns nil once Kafka has all the statuses.
func (t *Topic) Publish(ctx context.Context, statuses ...Status) error {
	messages := make([]*ck.Message, len(statuses))
	for i, status := range statuses {
		status.Hostname, status.Offset.Timestamp = t.hostname, time.Now().UnixMilli()
		value, err := json.Marshal(status)
		if err != nil {
			return err
		}
		note, err := json.Marshal(status.Note)
		if err != nil {
			return err
		}
		messages[i] = &ck.Message{Key: []byte(t.opts.key(status.Metadata.Path)), Value: value, Headers: []ck.Header{{Key: noteHeader, Value: note}}}
	}
	if err := t.outbox.Send(ctx, messages...); err != nil {
		return fmt.Errorf("cannot publish a file's status: %w", err)
	}
	return nil
}

// Close releases the connections.
func (t *Topic) Close() { t.outbox.Close() }
