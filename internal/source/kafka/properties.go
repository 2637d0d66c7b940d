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

// brokerWait is how long a broker gathers records for a fetch, which costs far less than gathering them here.
// Several brokers answer at different times, so they leave half of the linger for their records to meet.
func (c Config) brokerWait(linger time.Duration, brokers int) time.Duration {
	wait := linger / 2
	if brokers == 1 {
		wait = linger - linger/20
	}
	if wait < leastBrokerWait || c.Properties.Number("fetch.min.bytes", gatherBytes) <= 1 {
		return 0
	}
	return time.Duration(c.Properties.Number("fetch.wait.max.ms", int(min(wait, mostBrokerWait).Milliseconds()))) * time.Millisecond
}

const (
	// A shorter wait would have an idle consumer ask all the time, and a longer one holds up a seek or a resumed partition.
	leastBrokerWait, mostBrokerWait = 50 * time.Millisecond, time.Second
	// gatherBytes ends a broker's wait early.
	gatherBytes = 768 << 10
)

func (c Config) groupDefaults(brokerWait time.Duration) map[string]string {
	defaults := kafkaread.FetchDefaults()
	if brokerWait > 0 {
		// A fetch that can never have its least size would wait even in a backlog.
		least := min(gatherBytes, c.Properties.Number("max.partition.fetch.bytes", gatherBytes), c.Properties.Number("fetch.max.bytes", gatherBytes))
		defaults["fetch.min.bytes"], defaults["fetch.wait.max.ms"] = strconv.Itoa(least), strconv.FormatInt(brokerWait.Milliseconds(), 10)
	}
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
