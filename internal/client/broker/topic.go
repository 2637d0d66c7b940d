package broker

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// IsPattern reports whether an entry of a subscription is a regular expression, and not a topic's name.
func IsPattern(entry string) bool { return strings.HasPrefix(entry, "^") }

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// CheckTopicName says why Kafka would refuse a name.
func CheckTopicName(name string) error {
	if !topicName.MatchString(name) {
		return fmt.Errorf("%q is not a topic name, which has up to 249 letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

// TopicIDs returns the id of each topic that exists. It is "" on a broker too old to have ids.
func TopicIDs(ctx context.Context, admin *kafka.AdminClient, topics []string) (map[string]string, error) {
	ids := make(map[string]string, len(topics))
	if len(topics) == 0 {
		return ids, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	described, err := admin.DescribeTopics(ctx, kafka.NewTopicCollectionOfTopicNames(topics))
	if err != nil {
		return nil, err
	}
	for _, topic := range described.TopicDescriptions {
		if topic.Error.Code() != kafka.ErrNoError {
			continue
		}
		if ids[topic.Name] = ""; topic.TopicID.GetMostSignificantBits()|topic.TopicID.GetLeastSignificantBits() != 0 {
			ids[topic.Name] = topic.TopicID.String()
		}
	}
	return ids, nil
}
