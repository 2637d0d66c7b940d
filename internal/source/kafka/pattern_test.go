package kafka

import (
	"regexp"
	"testing"
)

func TestAPortablePatternMatchesTheSameTopics(t *testing.T) {
	topics := []string{"orders", "orders-12", "orders-d", "ORDERS.eu", "orders.eu", "ordersXeu", "my-orders", "audit_log", "log"}
	for _, pattern := range []string{
		`^.*`, `^orders`, `^orders$`, `^orders-\d+`, `^orders-\d{2,3}\z`, `^(?i)orders\.`, `^(?:my-)?orders$`, `^orders|log$`,
		`^\w+$`, `^[^o].*?s`, `^orders(|-d)$`, `^\Qorders.eu\E`, `^(?P<kind>[a-z]+)[._-]`, `^é`,
	} {
		rewritten := portablePattern(pattern)
		posix, err := regexp.CompilePOSIX(rewritten + "$")
		if err != nil {
			t.Errorf("%s became %s: %v", pattern, rewritten, err)
			continue
		}
		for _, topic := range topics {
			if want := regexp.MustCompile(pattern).MatchString(topic); posix.MatchString(topic) != want {
				t.Errorf("%s became %s, whose match of %s is not %t", pattern, rewritten, topic, want)
			}
		}
	}
}
