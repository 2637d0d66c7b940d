package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// UsesConsumerProtocol reports whether the brokers, and not the members, run the group's rebalances.
func (p Properties) UsesConsumerProtocol() bool { return p.settings().usesConsumerProtocol() }

func (s settings) usesConsumerProtocol() bool {
	return strings.EqualFold(s["group.protocol"], "consumer")
}

// SessionMillis is how long the partitions of a killed instance lie idle. Under the consumer protocol
// the brokers decide that, and by default allow no less than 45 seconds.
func (p Properties) SessionMillis() int { return p.settings().sessionMillis() }

func (s settings) sessionMillis() int {
	millis := max(15_000, 3*s.number("heartbeat.interval.ms", 0))
	return s.number("session.timeout.ms", min(millis, s.number("max.poll.interval.ms", millis)))
}

// Number returns a property that is a whole number.
func (p Properties) Number(name string, otherwise int) int {
	return p.settings().number(name, otherwise)
}

func (s settings) number(name string, otherwise int) int {
	if number, err := strconv.Atoi(s[name]); err == nil {
		return number
	}
	return otherwise
}

// MetadataRemedy is for brokers that have no room for the note in a commit.
const MetadataRemedy = "raise the brokers' offset.metadata.max.bytes to its default, 4096"

// leastMetadataBytes is what a commit's note takes when it has nothing to report.
const leastMetadataBytes = 256

// brokerSettings is empty if the login may not see them.
func (p *Producer) brokerSettings(ctx context.Context, id int) settings {
	results, _ := p.Admin.DescribeConfigs(ctx, []kafka.ConfigResource{{Type: kafka.ResourceBroker, Name: strconv.Itoa(id)}})
	values := make(settings)
	for _, result := range results {
		for name, entry := range result.Config {
			values[name] = entry.Value
		}
	}
	return values
}

// fitCoordinator finds what a coordinator with these settings would refuse.
func (s settings) fitCoordinator(coordinator settings) error {
	const protocols = "group.coordinator.rebalance.protocols"
	session, assignor, assignors := s.sessionMillis(), s["group.remote.assignor"], coordinator["group.consumer.assignors"]
	least, most := coordinator.number("group.min.session.timeout.ms", session), coordinator.number("group.max.session.timeout.ms", session)
	switch modern := s.usesConsumerProtocol(); {
	case coordinator.number("offset.metadata.max.bytes", leastMetadataBytes) < leastMetadataBytes:
		return errors.New("the brokers would refuse every commit; " + MetadataRemedy)
	case !modern && (session < least || session > most):
		return fmt.Errorf("the brokers would refuse a session of %d ms; set sourceConfig.session.timeout.ms to between %d and %d, and max.poll.interval.ms to no less",
			session, least, most)
	case modern && coordinator[protocols] != "" && !strings.Contains(strings.ToLower(coordinator[protocols]), "consumer"):
		return errors.New(`the brokers do not offer the consumer protocol; remove sourceConfig.group.protocol, or add "consumer" to their ` + protocols)
	// One that is listed by its class may have any name.
	case modern && assignor != "" && assignors != "" && !strings.Contains(assignors, ".") && !slices.Contains(splitList(assignors), assignor):
		return fmt.Errorf("the brokers have no assignor %q; set sourceConfig.group.remote.assignor to one of %s", assignor, assignors)
	default:
		return nil
	}
}

// fitMembers finds a strategy that keeps a new member out of a running group.
func (s settings) fitMembers(group kafka.ConsumerGroupDescription) error {
	eager := []string{"range", "roundrobin"}
	own, theirs := splitList(cmp.Or(s["partition.assignment.strategy"], strings.Join(eager, ","))), group.PartitionAssignor
	switch {
	case s.usesConsumerProtocol() || group.Type == kafka.ConsumerGroupTypeConsumer || len(group.Members) == 0 || theirs == "":
		return nil
	case slices.Contains(own, theirs), slices.Contains(eager, theirs) && !slices.Contains(own, "cooperative-sticky"): // they may know both
		return nil
	default:
		return fmt.Errorf("its members share partitions by the strategy %q, and would not let this config in; "+
			"stop them all first, or change sourceConfig.partition.assignment.strategy or group.id", theirs)
	}
}
