// Package kafka reads records as a member of a consumer group, and commits an offset only when the
// pipeline has settled every record before it. It also writes dead letters to a topic.
package kafka

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/backoff"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/logfold"
)

// Options are the parts of a KafkaSource.
type Options struct {
	Config Config
	// Exclude lists the bridge's own topics, which no pattern subscribes to.
	Exclude []string
	// Indexer names the CustomEsIndexer in the group's commits.
	Indexer string
	// DrainTimeout bounds the wait for records in hand when their partition is revoked.
	DrainTimeout time.Duration
	Logger       *slog.Logger
}

// KafkaSource is the pipeline's Source for a consumer group.
type KafkaSource struct { //nolint:revive // the name that users know from other bridges
	opts Options
	log  *logfold.Logger
	// topicIDs holds the id under which each topic was last read, across sessions.
	topicIDs map[string]string
}

// NewKafkaSource connects to nothing yet. The config must have been validated.
func NewKafkaSource(opts Options) *KafkaSource {
	opts.Exclude = slices.DeleteFunc(slices.Concat(opts.Exclude, internalTopics()), func(topic string) bool {
		return slices.Contains(opts.Config.Topics, topic)
	})
	return &KafkaSource{opts: opts, log: logfold.New(opts.Logger), topicIDs: make(map[string]string)}
}

// errRejoin ends a session for a reason that a new one gets past.
var errRejoin = errors.New("joining the group again")

// Run waits for Kafka, and reads until ctx is done. It then drains, commits and leaves the group.
func (s *KafkaSource) Run(ctx context.Context, intake *pipeline.Intake) error {
	admin, err := broker.NewProducer(s.opts.Config.Properties, nil, s.opts.Logger)
	if err != nil {
		return err
	}
	defer admin.Close()
	for sessions := 1; ; sessions++ {
		if err := awaitBrokers(ctx, admin, s.log); err != nil {
			return err
		}
		err := s.runSession(ctx, intake, admin.Admin)
		if !errors.Is(err, errRejoin) {
			return err
		}
		s.opts.Logger.Warn(err.Error())
		if err := backoff.Wait(ctx, sessions); err != nil {
			return err
		}
	}
}

func awaitBrokers(ctx context.Context, admin *broker.Producer, log *logfold.Logger) error {
	for failures := 1; ; failures++ {
		_, err := admin.Ping(ctx)
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		log.Warn("waiting for Kafka", "", "reason", err.Error())
		if err := backoff.Wait(ctx, failures); err != nil {
			return err
		}
	}
}

// requestTimeout bounds a call to the cluster.
const requestTimeout = 10 * time.Second

// describeTopics returns the id of each topic that exists. It is "" on a broker too old to have ids.
func describeTopics(ctx context.Context, admin *ck.AdminClient, topics []string) (map[string]string, error) {
	ids := make(map[string]string, len(topics))
	if len(topics) == 0 {
		return ids, nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	described, err := admin.DescribeTopics(ctx, ck.NewTopicCollectionOfTopicNames(topics))
	if err != nil {
		return nil, err
	}
	for _, topic := range described.TopicDescriptions {
		if topic.Error.Code() != ck.ErrNoError {
			continue
		}
		if ids[topic.Name] = ""; topic.TopicID.GetMostSignificantBits()|topic.TopicID.GetLeastSignificantBits() != 0 {
			ids[topic.Name] = topic.TopicID.String()
		}
	}
	return ids, nil
}
