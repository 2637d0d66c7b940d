package bench

import (
	"net/http"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sample"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/client"
)

// Scenario is one workload.
type Scenario struct {
	// Name is "family/case".
	Name string
	// Messages is the number of records in a run.
	Messages int
	// Record makes record number seq. Its document must reach the endpoint with a member
	// "seq", at any depth, whose value is that number, quoted or not.
	Record func(seq int) *kgo.Record
	// Dropped, if set, tells which records must yield no document.
	Dropped func(seq int) bool
	// Configure, if set, adds to the minimal config.
	Configure func(*client.Config)
	// Routes are further http.ServeMux patterns for the endpoint, such as a schema registry's.
	Routes map[string]http.Handler
	// Peer runs rsyslog on the same topic.
	Peer bool
	// Quiet produces one record at a time while the shipper runs, and measures latency and idle
	// CPU. Otherwise the shipper drains a loaded topic.
	Quiet bool
}

// Scenarios lists every family. Each has a file of its own.
func Scenarios() []Scenario {
	return slices.Concat(
		jsonScenarios(),
		formatScenarios(),
		quietScenarios(),
	)
}

const seed = 1

// auditEvents makes JSON records of size bytes.
func auditEvents(size int) func(int) *kgo.Record {
	return func(seq int) *kgo.Record { return kgo.SliceRecord(sample.Event(seed, seq, size)) }
}
