package broker

import (
	"fmt"
	"regexp"
	"strings"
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
