package kafka

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
)

func (c Config) usesConsumerProtocol() bool {
	protocol, _ := c.Properties.Get("group.protocol")
	return strings.EqualFold(protocol, "consumer")
}

func (c Config) offsetReset() string {
	reset, _ := c.Properties.Get("auto.offset.reset")
	return strings.ToLower(reset)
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
