package broker

import (
	"log/slog"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// Producer is an idempotent kafka.Producer that logs in by itself and reads its own Events. Pass
// Produce a channel to learn of a delivery.
type Producer struct {
	*kafka.Producer
	// Admin shares the producer's connections, and is closed with it.
	Admin   *kafka.AdminClient
	session *session
}

// NewProducer lays forced over the user's properties, and drops those that only consumers have.
// Its login must be allowed to write to some topic, or the client fails for good: to Ping or to use
// Admin only, call NewAdmin.
func NewProducer(props Properties, forced map[string]string, log *slog.Logger) (*Producer, error) {
	safe := map[string]string{"enable.idempotence": "true", "acks": "all", "max.in.flight": "5", "retries": "2147483647"}
	values := layer(nil, props, safe)
	values.put(forced)
	return newProducer(values, log, slog.LevelWarn)
}

// NewAdmin returns a client for Ping and Admin. It is not idempotent, so it needs no right to write.
// It leaves the reporting of failures to connect to the caller of Ping.
func NewAdmin(props Properties, log *slog.Logger) (*Producer, error) {
	return newProducer(layer(nil, props, map[string]string{
		"enable.idempotence": "false",
		// Nothing else tells this client that a leader or the controller has moved.
		"metadata.max.age.ms": "5000", "topic.metadata.refresh.interval.ms": "5000",
	}), log, slog.LevelDebug)
}

func newProducer(values settings, log *slog.Logger, failureLevel slog.Level) (*Producer, error) {
	for _, name := range []string{"transactional.id", "delivery.report.only.error", "enable.gapless.guarantee"} {
		delete(values, name)
	}
	// With connections on demand, a request of Admin's that waits for a broker that is down resets
	// the backoff at each failure, and so connects in a busy loop.
	values["enable.sparse.connections"] = "false"

	session := newSession(values, log)
	session.failureLevel = failureLevel
	config := session.configMap("P")
	// The default channels have a million slots each.
	config["go.events.channel.size"], config["go.produce.channel.size"] = 256, 1
	producer, err := kafka.NewProducer(&config)
	if err := session.start(err); err != nil {
		return nil, err
	}
	p := &Producer{Producer: producer, session: session}
	session.background.Go(p.drain)
	if p.Admin, err = kafka.NewAdminClientFromProducer(producer); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Producer) drain() {
	for {
		select {
		case <-p.session.ctx.Done():
			return
		case event := <-p.Events():
			switch e := event.(type) {
			case kafka.OAuthBearerTokenRefresh:
				p.session.refreshToken(p.Producer)
			case kafka.Error:
				if e.IsFatal() && e.Code() == kafka.ErrClusterAuthorizationFailed {
					p.session.report(slog.LevelError, "this login may not write to any topic; grant it Write on the topics that the bridge writes to, then restart")
				} else if !p.session.absorb(e) {
					p.session.report(slog.LevelWarn, e.Error())
				}
			case *kafka.Message:
				if err := e.TopicPartition.Error; err != nil {
					p.session.report(slog.LevelWarn, "a message for "+*e.TopicPartition.Topic+" was not delivered: "+err.Error())
				}
			}
		}
	}
}

// Close drops what has not been delivered, so Flush first. It gives up after five seconds, and may be
// called more than once.
func (p *Producer) Close() {
	err := p.session.close(func() error {
		p.Producer.Close()
		return nil
	})
	if err != nil {
		p.session.report(slog.LevelWarn, err.Error())
	}
}
