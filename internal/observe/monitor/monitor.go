// Package monitor serves the metrics and the health of a bridge. Almost all of it is worked out when
// it is asked for; the rest is counted once for each request to the engine.
package monitor

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe/vitals"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

// Monitor watches one pipeline after another, so its counters outlive a reload. It is safe for concurrent use.
type Monitor struct {
	gatherer prometheus.Gatherer
	consumer vitals.Board
	writes   *writeMetrics

	mu sync.Mutex
	// current is nil between two runs.
	current *run
	// earlier holds the counts of the runs that have ended.
	earlier      flow.Stats
	warning      string
	reloads      int
	reloadFailed bool
}

// run is the life of one pipeline.
type run struct {
	*flow.Pipeline
	limits Limits
	ctx    context.Context
}

// Limits say how long parts of a healthy bridge can be busy with one thing.
type Limits struct {
	// Transform is for one record, and Poll for one turn of the poll loop.
	Transform, Poll time.Duration
}

// New adds the metrics to an embedder's registry, or, if that is nil, to one that also has those of the process.
func New(registry *prometheus.Registry) (*Monitor, error) {
	if registry == nil {
		registry = prometheus.NewRegistry()
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	}
	m := &Monitor{gatherer: registry, writes: newWriteMetrics()}
	if err := registry.Register(newCollector(m)); err != nil {
		return nil, fmt.Errorf("register the metrics: %w; give each bridge a registry of its own", err)
	}
	return m, nil
}

// Run runs a pipeline under watch, and returns its last Stats.
func (m *Monitor) Run(ctx context.Context, opts flow.Options, limits Limits) (flow.Stats, error) {
	opts.Sink = m.writes.measure(opts.Sink, sinkDocuments)
	if opts.DeadLetters != nil {
		opts.DeadLetters = m.writes.measure(opts.DeadLetters, sinkDeadLetters)
	}
	p := flow.New(opts)
	m.mu.Lock()
	m.current, m.warning = &run{p, limits, ctx}, ""
	m.mu.Unlock()

	err := p.Run(vitals.WithBoard(ctx, &m.consumer))

	last := p.Stats()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.current, m.earlier = nil, withCounts(flow.Stats{}, last, m.earlier)
	return last, err
}

// withCounts adds the counters of others to those of stats.
func withCounts(stats flow.Stats, others ...flow.Stats) flow.Stats {
	for _, other := range others {
		for outcome := range stats.Records {
			stats.Records[outcome] += other.Records[outcome]
			stats.Documents[outcome] += other.Documents[outcome]
		}
		stats.Retries.Transform += other.Retries.Transform
	}
	return stats
}

// Reloaded notes whether a reload took effect, and whether the latest config is in use.
func (m *Monitor) Reloaded(applied, current bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.reloadFailed = !current; applied {
		m.reloads++
	}
}

// snapshot is all that is known at one moment.
type snapshot struct {
	now time.Time
	// run is nil between two runs.
	run          *run
	stats        flow.Stats
	consumer     vitals.State
	warning      string
	reloads      int
	reloadFailed bool
}

// snapshot takes the pipeline's lock, so a deadlock there fails the probes by their timeout.
func (m *Monitor) snapshot() snapshot {
	m.mu.Lock()
	s := snapshot{run: m.current, stats: m.earlier, warning: m.warning, reloads: m.reloads, reloadFailed: m.reloadFailed}
	m.mu.Unlock()
	if s.run != nil {
		s.stats = withCounts(s.run.Stats(), s.stats)
	}
	s.consumer, s.now = m.consumer.Read(), time.Now()
	return s
}

// Handler serves /metrics, /healthz and /readyz.
func (m *Monitor) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.gatherer, promhttp.HandlerOpts{}))
	mux.Handle("GET /healthz", m.probe(snapshot.wedged))
	mux.Handle("GET /readyz", m.probe(snapshot.obstacles))
	return mux
}

// probe answers "ok", or 503 with a line for each finding.
func (m *Monitor) probe(check func(snapshot) []string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		findings := check(m.snapshot())
		if len(findings) == 0 {
			findings = []string{"ok"}
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		for _, finding := range findings {
			fmt.Fprintln(w, terminal.Line(finding))
		}
	}
}

// Logger returns a logger that writes to log, and lets the monitor know why a server is awaited.
func (m *Monitor) Logger(log *slog.Logger) *slog.Logger {
	return slog.New(warningTap{log.Handler(), m})
}
