// Package monitor serves the metrics and the health of a process's pipelines, from their Observers.
package monitor

import (
	"fmt"
	"log/slog"
	"maps"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
)

// Monitor is safe for concurrent use.
type Monitor struct {
	gatherer prometheus.Gatherer

	reloads       prometheus.Counter
	configCurrent prometheus.Gauge

	mu        sync.Mutex
	pipelines map[string]*observe.Observer
}

// New adds the metrics to an embedder's registry, or, if that is nil, to one that also has those of the process.
func New(registry *prometheus.Registry) (*Monitor, error) {
	if registry == nil {
		registry = prometheus.NewRegistry()
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	}
	m := &Monitor{
		gatherer: registry, pipelines: make(map[string]*observe.Observer),
		reloads: prometheus.NewCounter(prometheus.CounterOpts{Name: "kebridge_config_reloads_total", Help: "Reloads that took effect."}),
		configCurrent: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "kebridge_config_last_reload_successful", Help: "0 if the last reload failed, so that an older config is in use.",
		}),
	}
	m.configCurrent.Set(1)
	for _, c := range []prometheus.Collector{buildMetric(), m.reloads, m.configCurrent, collector{m}} {
		if err := registry.Register(c); err != nil {
			return nil, fmt.Errorf("register the metrics: %w; give each bridge a registry of its own", err)
		}
	}
	return m, nil
}

// Pipeline returns the Observer of a pipeline, and from then on reports on it. A name keeps its first
// Observer, so that counts outlive a reload. The one pipeline of a config without `pipelines` has the empty name.
// A nil Monitor gives an Observer that only logs.
func (m *Monitor) Pipeline(name string, log *slog.Logger) *observe.Observer {
	if m == nil {
		return observe.New(log)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pipelines[name] == nil {
		m.pipelines[name] = observe.New(log)
		m.pipelines[name].Monitored = true
	}
	return m.pipelines[name]
}

// Remove forgets a pipeline that the config no longer has.
func (m *Monitor) Remove(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.pipelines, name)
}

func (m *Monitor) observers() map[string]*observe.Observer {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.pipelines)
}

// Reloaded notes whether a reload took effect, and whether the latest config is in use.
func (m *Monitor) Reloaded(applied, current bool) {
	m.reloads.Add(oneIf(applied))
	m.configCurrent.Set(oneIf(current))
}
