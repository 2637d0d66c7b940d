package kafka

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

// Config is the part of sourceConfig that concerns Kafka.
type Config struct {
	// Topics holds names, and patterns that begin with ^.
	Topics     []string          `json:"topics"`
	Properties broker.Properties `json:",rest"`
}

// Validate returns the mistakes that show without a connection. ownKeys are the bridge's own keys of the section.
func (c Config) Validate(ownKeys []string) error {
	var problems conf.Problems
	problems.Merge("", c.Properties.Validate(ownKeys))
	if c.Properties.GroupID() == "" {
		problems.Add("group.id", `is missing; name the consumer group that all instances of this bridge share, such as "kebridge"`)
	}
	if len(c.Topics) == 0 {
		problems.Add("topics", `is missing; list the topics to read, such as ["orders", "^audit-.*"]`)
	}
	for i, topic := range c.Topics {
		path := fmt.Sprintf("topics[%d]", i)
		if broker.IsPattern(topic) {
			if _, err := regexp.Compile(topic); err != nil {
				problems.Add(path, "%v; correct the pattern", err)
			}
		} else if err := broker.CheckTopicName(topic); err != nil {
			problems.Add(path, "%v; list each topic by itself, and begin a pattern with ^", err)
		}
	}
	return problems.Err()
}

// Reads reports whether a valid config subscribes to a topic. No pattern takes in Kafka's internal topics.
func (c Config) Reads(topic string) bool {
	return slices.ContainsFunc(c.Topics, func(entry string) bool {
		if !broker.IsPattern(entry) {
			return entry == topic
		}
		matches, _ := regexp.MatchString(entry, topic)
		return matches && !slices.Contains(internalTopics(), topic)
	})
}

// internalTopics change with every commit, so reading them would never come to rest.
func internalTopics() []string {
	return []string{"__consumer_offsets", "__transaction_state", "__share_group_state"}
}

// subscription gives patterns the meaning that they have in Reads, under both group protocols.
func (c Config) subscription() []string {
	topics := slices.Clone(c.Topics)
	for i, topic := range topics {
		if broker.IsPattern(topic) {
			topics[i] = portablePattern(topic)
		}
	}
	return topics
}
