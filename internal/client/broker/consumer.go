package broker

import (
	"log/slog"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// Consumer is a kafka.Consumer that logs in by itself. Read with Poll: ReadMessage drops requests for a token.
type Consumer struct {
	*kafka.Consumer
	session *session
}

// NewConsumer lays defaults under the user's properties and forced over them. One of them must set group.id.
func NewConsumer(props Properties, defaults, forced map[string]string, log *slog.Logger) (*Consumer, error) {
	session := newSession(layer(defaults, props, forced), log)
	config := session.configMap("C")
	consumer, err := kafka.NewConsumer(&config)
	if err := session.start(err); err != nil {
		return nil, err
	}
	return &Consumer{Consumer: consumer, session: session}, nil
}

// Poll returns the next event, or nil. Failures to connect or log in are logged here, once for each
// cause, and are not returned: librdkafka keeps trying.
func (c *Consumer) Poll(timeoutMs int) kafka.Event {
	event := c.Consumer.Poll(timeoutMs)
	switch e := event.(type) {
	case kafka.OAuthBearerTokenRefresh:
		c.session.refreshToken(c.Consumer)
		return nil
	case kafka.Error:
		if c.session.absorb(e) {
			return nil
		}
	}
	return event
}

// Close leaves the group, and gives up after five seconds. The rebalance callback runs on another
// goroutine meanwhile. It may be called more than once.
func (c *Consumer) Close() error { return c.session.close(c.Consumer.Close) }
