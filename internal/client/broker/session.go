package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// closeTimeout bounds Close, which librdkafka never finishes after a fatal error.
const closeTimeout = 5 * time.Second

// librdkafka's least and default message.max.bytes.
const leastMessageBytes, defaultMessageBytes = 1000, 1_000_000

// layer puts defaults under the user's properties and forced over them.
func layer(defaults map[string]string, props Properties, forced map[string]string) settings {
	// librdkafka would wait up to ten seconds before it notices that a broker is back.
	values := settings{"reconnect.backoff.max.ms": "2000"}
	if _, set := props.Get("reconnect.backoff.ms"); set {
		clear(values)
	}
	values.put(defaults)
	values.put(props.settings())
	values.put(forced)
	return values
}

func (s settings) put(more map[string]string) {
	for key, value := range more {
		name, _ := trueName(key)
		s[name] = value
	}
}

// native keeps what librdkafka takes, without a warning, for a client in this role.
func (s settings) native(role string) settings {
	kept := maps.Clone(s)
	maps.DeleteFunc(kept, func(name, _ string) bool {
		entry, listed := catalog()[name]
		return listed && entry.role != "*" && entry.role != role
	})
	for _, name := range awsProperties() {
		delete(kept, name)
	}
	// librdkafka wants a fetch to be at least this size, though a consumer gets a larger batch whole anyway.
	if fetchBytes := kept.number("fetch.max.bytes", math.MaxInt); fetchBytes < kept.number("message.max.bytes", defaultMessageBytes) {
		kept["message.max.bytes"] = strconv.Itoa(max(fetchBytes, leastMessageBytes))
	}
	if kept[mechanismProperty] == mskIAM {
		kept[mechanismProperty] = "OAUTHBEARER"
	}
	if kept.usesOIDC() && kept["https.ca.pem"] == "" && !isFile("https.ca.location", kept["https.ca.location"]) {
		kept["https.ca.location"] = systemAuthorities()
	}
	return kept
}

// systemAuthorities finds the file for the bundled curl, which fails where Red Hat's is missing, even when told to probe.
func systemAuthorities() string {
	for _, path := range []string{os.Getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"} {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return "probe"
}

// session is what consumers and producers share: the log, the login, and a bounded end.
type session struct {
	*monitor
	tokens tokenSource
	logs   chan kafka.LogEvent

	ctx        context.Context //nolint:containedctx // It is the client's lifetime.
	cancel     context.CancelFunc
	background sync.WaitGroup
	closing    sync.Once
	closeErr   error
}

func newSession(values settings, log *slog.Logger) *session {
	s := &session{monitor: newMonitor(values, log), tokens: values.tokenSource(), logs: make(chan kafka.LogEvent, 64)}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

func (s *session) configMap(role string) kafka.ConfigMap {
	config := kafka.ConfigMap{"go.logs.channel.enable": true, "go.logs.channel": s.logs, "log.thread.name": false}
	for name, value := range s.values.native(role) {
		config[name] = value
	}
	return config
}

// start follows the making of a client, and is given its error.
func (s *session) start(err error) error {
	if err != nil {
		s.cancel()
		return fmt.Errorf("sourceConfig: %s", s.scrubber.Replace(err.Error()))
	}
	s.background.Go(func() {
		for {
			select {
			case event := <-s.logs:
				s.logged(event)
			case <-s.ctx.Done():
				return
			}
		}
	})
	return nil
}

// refreshToken works in the background, as finding credentials can take seconds. After a failure
// librdkafka asks again.
func (s *session) refreshToken(client kafka.Handle) {
	if s.tokens == nil || s.ctx.Err() != nil {
		return
	}
	s.background.Go(func() {
		token, err := s.tokens(s.ctx)
		if err == nil {
			err = client.SetOAuthBearerToken(token)
		}
		if err != nil && s.ctx.Err() == nil {
			_ = client.SetOAuthBearerTokenFailure(err.Error()) // It fails only if the mechanism is another.
		}
	})
}

func (s *session) close(closeClient func() error) error {
	s.closing.Do(func() {
		s.cancel()
		done := make(chan error, 1)
		go func() {
			s.background.Wait()
			done <- closeClient()
		}()
		select {
		case s.closeErr = <-done:
		case <-time.After(closeTimeout):
			s.closeErr = errors.New("the Kafka client did not close within " + closeTimeout.String() + ", and was left behind")
		}
	})
	return s.closeErr
}
