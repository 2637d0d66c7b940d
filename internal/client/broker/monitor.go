package broker

import (
	"context"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const (
	repeatInterval = 5 * time.Minute
	maxRemembered  = 256
)

// monitor passes librdkafka's log on without repeats, and remembers why connections fail.
type monitor struct {
	values   settings
	scrubber *strings.Replacer
	log      *slog.Logger
	// failureLevel is that of a failure to connect.
	failureLevel slog.Level

	mu       sync.Mutex
	reported map[string]time.Time
	failures map[string]*ConnectError
}

func newMonitor(values settings, log *slog.Logger) *monitor {
	return &monitor{
		values: values, scrubber: values.scrubber(), log: log, failureLevel: slog.LevelWarn,
		reported: make(map[string]time.Time), failures: make(map[string]*ConnectError),
	}
}

// The levels of syslog, which librdkafka uses.
const (
	syslogWarning = 4
	syslogDebug   = 7
)

func (m *monitor) logged(event kafka.LogEvent) {
	switch {
	case event.Level == syslogDebug: // Only the debug property turns these on.
		m.log.Info("kafka: "+m.scrubber.Replace(event.Message), "tag", event.Tag)
	case event.Tag == "FAIL":
		if failure := m.values.diagnose(event.Message); failure != nil {
			m.failed(failure)
		}
	case event.Level <= syslogWarning && !slices.Contains([]string{"FATAL", "OIDC", "REQTMOUT"}, event.Tag): // These come as events too.
		m.report(slog.LevelWarn, event.Message)
	default:
		m.report(slog.LevelDebug, event.Message)
	}
}

// absorb reports whether an error event is about a connection, and so is dealt with here.
func (m *monitor) absorb(err kafka.Error) bool {
	switch err.Code() {
	case kafka.ErrAuthentication:
		if _, cause, found := strings.Cut(err.Error(), "Failed to acquire SASL OAUTHBEARER token: "); found {
			m.failed(m.values.noToken(strings.Join(strings.Fields(cause), " ")))
		}
		return true
	case kafka.ErrTransport, kafka.ErrResolve, kafka.ErrSsl, kafka.ErrAllBrokersDown:
		return !err.IsFatal()
	default:
		return false
	}
}

func (m *monitor) failed(failure *ConnectError) {
	failure.Detail = m.scrubber.Replace(failure.Detail)
	m.mu.Lock()
	m.failures[failure.Broker] = failure
	m.mu.Unlock()
	if m.due(failure.Broker + string(failure.Cause)) {
		m.log.Log(context.Background(), m.failureLevel, "kafka: "+failure.Error())
	}
}

// latestFailures has one failure for each broker since the last success.
func (m *monitor) latestFailures() []*ConnectError {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.SortedFunc(maps.Values(m.failures), func(a, b *ConnectError) int { return strings.Compare(a.Broker, b.Broker) })
}

func (m *monitor) connected() {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.failures)
}

var digits = regexp.MustCompile(`\d+`)

// report logs a text unless one that differs only in its numbers was logged lately.
func (m *monitor) report(level slog.Level, text string) {
	if m.log.Enabled(context.Background(), level) && m.due(digits.ReplaceAllString(text, "")) {
		m.log.Log(context.Background(), level, "kafka: "+m.scrubber.Replace(text))
	}
}

func (m *monitor) due(key string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if last, seen := m.reported[key]; seen && time.Since(last) < repeatInterval {
		return false
	}
	if len(m.reported) >= maxRemembered {
		clear(m.reported)
	}
	m.reported[key] = time.Now()
	return true
}
