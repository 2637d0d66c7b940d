package kafka

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
)

// Config is the part of sourceConfig that concerns Kafka.
type Config struct {
	// Topics holds names, and patterns that begin with ^.
	Topics     []string          `json:"topics"`
	Properties broker.Properties `json:",rest"`
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// CheckTopicName says why Kafka would refuse a name.
func CheckTopicName(name string) error {
	if !topicName.MatchString(name) {
		return fmt.Errorf("%q is not a topic name, which has up to 249 letters, digits, dots, dashes and underscores", name)
	}
	return nil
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
		if isPattern(topic) {
			if _, err := regexp.Compile(topic); err != nil {
				problems.Add(path, "%v; correct the pattern", err)
			}
		} else if err := CheckTopicName(topic); err != nil {
			problems.Add(path, "%v; list each topic by itself, and begin a pattern with ^", err)
		}
	}
	return problems.Err()
}

func isPattern(topic string) bool { return strings.HasPrefix(topic, "^") }

// Reads reports whether a valid config subscribes to a topic. No pattern takes in Kafka's internal topics.
func (c Config) Reads(topic string) bool {
	return slices.ContainsFunc(c.Topics, func(entry string) bool {
		if !isPattern(entry) {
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

func (c Config) usesConsumerProtocol() bool {
	protocol, _ := c.Properties.Get("group.protocol")
	return strings.EqualFold(protocol, "consumer")
}

func (c Config) offsetReset() string {
	reset, _ := c.Properties.Get("auto.offset.reset")
	return strings.ToLower(reset)
}

// subscription gives patterns the meaning that they have in Reads, under both group protocols.
func (c Config) subscription() []string {
	topics := slices.Clone(c.Topics)
	for i, topic := range topics {
		if isPattern(topic) {
			topics[i] = portablePattern(topic)
		}
	}
	return topics
}

func (c Config) number(property string, otherwise int) int {
	text, _ := c.Properties.Get(property)
	if number, err := strconv.Atoi(text); err == nil {
		return number
	}
	return otherwise
}

func (c Config) groupDefaults() map[string]string {
	defaults := kafkaread.FetchDefaults(c.Properties)
	defaults["topic.metadata.refresh.interval.ms"] = "10000" // how soon a new topic is found
	defaults["metadata.max.age.ms"] = "900000"
	if !c.usesConsumerProtocol() {
		// How long the partitions of a killed instance lie idle.
		const sessionMillis = 15_000
		session := max(sessionMillis, 3*c.number("heartbeat.interval.ms", 0))
		defaults["session.timeout.ms"] = strconv.Itoa(min(session, c.number("max.poll.interval.ms", session)))
	}
	return defaults
}

// groupOverrides are what the delivery guarantee rests on.
func (c Config) groupOverrides(excluded []string) map[string]string {
	var blacklist []string
	if own, ok := c.Properties.Get("topic.blacklist"); ok && own != "" {
		blacklist = append(blacklist, own)
	}
	for _, topic := range excluded {
		blacklist = append(blacklist, "^"+regexp.QuoteMeta(topic)+"$")
	}
	overrides := map[string]string{
		"enable.auto.commit":       "false",
		"enable.auto.offset.store": "false",
		// The user's choice is for a new group only. An offset out of range must never jump to the end.
		"auto.offset.reset": "earliest",
	}
	if blacklist != nil {
		overrides["topic.blacklist"] = strings.Join(blacklist, ",")
	}
	return overrides
}
