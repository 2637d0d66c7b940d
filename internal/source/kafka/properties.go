package kafka

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
)

func (c Config) offsetReset() string {
	reset, _ := c.Properties.Get("auto.offset.reset")
	return strings.ToLower(reset)
}

// leaseTerm is well within the time that the group waits for a silent member.
func (c Config) leaseTerm() time.Duration {
	const longest = 10 * time.Second
	return min(time.Duration(c.Properties.SessionMillis())*time.Millisecond/2, longest)
}

func (c Config) groupDefaults() map[string]string {
	defaults := kafkaread.FetchDefaults(c.Properties)
	defaults["topic.metadata.refresh.interval.ms"] = "10000" // how soon a new topic is found
	defaults["metadata.max.age.ms"] = "900000"
	if !c.Properties.UsesConsumerProtocol() {
		defaults["session.timeout.ms"] = strconv.Itoa(c.Properties.SessionMillis())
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
