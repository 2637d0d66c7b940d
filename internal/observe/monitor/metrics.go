package monitor

import (
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
)

func buildMetric() prometheus.Collector {
	build := ReadBuild()
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "kebridge_build_info", Help: "Always 1; the labels name the build.",
		ConstLabels: prometheus.Labels{"version": build.Version, "goversion": build.Go, "librdkafka": build.Librdkafka},
	}, func() float64 { return 1 })
}

// collector makes all the metrics of a pipeline from one snapshot.
type collector struct{ *Monitor }

// Describe names nothing, since the label "pipeline" comes and goes with the config.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	for name, observer := range c.observers() {
		scrape{metrics, name}.report(observer.Snapshot())
	}
}

// scrape sends the metrics of one pipeline.
type scrape struct {
	metrics  chan<- prometheus.Metric
	pipeline string
}

func (m scrape) report(s observe.Snapshot) {
	for outcome, count := range s.Records {
		m.counter("records_total", "Records that are settled, by what became of them.", count, "outcome", strings.ReplaceAll(outcome, "-", "_"))
	}
	for outcome, count := range s.Documents {
		m.counter("documents_total", "Documents that are settled, by what became of them.", count, "outcome", strings.ReplaceAll(outcome, "-", "_"))
	}
	for cause, count := range s.Writes.Retries {
		m.counter("retries_total", "Times that a document had to be tried again.", count, "cause", observe.RetryCause(cause).String())
	}
	for flaw, count := range s.Writes.Inexact {
		m.counter("inexact_fields_total", "Fields of stored documents that do not hold their record's value exactly.", count, "flaw", flaw)
	}
	for sink, took := range map[string]observe.Histogram{"documents": s.Writes.Documents, "dead_letters": s.Writes.DeadLetters} {
		m.histogram("bulk_duration_seconds", "Time that one attempt to write a batch took.", took, "sink", sink)
	}
	m.histogram("end_to_end_latency_seconds", "Time from a record's timestamp until the engine acknowledged its document.", s.Writes.Latency)
	m.gauge("buffered_bytes", "Memory held by records that are read and not settled.", float64(s.BufferedBytes))
	m.gauge("oldest_unsettled_age_seconds", "Time since the oldest record in hand was read, or 0 if there is none.", s.Age(s.Oldest.Since).Seconds())

	for _, p := range s.Consumer.Partitions {
		labels := []string{"topic", p.Topic, "partition", strconv.Itoa(int(p.Number))}
		m.gauge("partition_lag_records", "Offsets in an assigned partition that are not settled.", float64(p.Lag()), labels...)
		m.gauge("partition_headroom_records", "Settled offsets that Kafka still holds. With none left, retention deletes unread records next.",
			float64(p.Headroom()), labels...)
	}
	m.counter("expired_records_total", "Offsets that Kafka deleted before they were read.", s.Consumer.Expired)
	m.counter("rebalances_total", "Times that the group gave this instance partitions, or took some away.", s.Consumer.Rebalances)
	m.counter("commit_failures_total", "Commits of offsets that failed.", s.Consumer.CommitFailures)
	m.gauge("commit_wait_seconds", "Time for which commits have failed or had no answer, or 0 if the last one succeeded.", s.Age(s.Consumer.Committing).Seconds())
	m.gauge("paused", "1 while the reading of some partition is paused because its records wait.", oneIf(s.Consumer.Paused))
	stuck, slowed := s.HeldBack()
	m.gauge("held_partitions", "Partitions that /readyz names as waiting.", float64(len(stuck)+len(slowed)))

	m.gauge("ready", "1 while the pipeline is ready.", oneIf(len(s.Obstacles()) == 0))
	m.gauge("halted", "1 if the pipeline has ended by itself.", oneIf(s.Halted != ""))
}

func (m scrape) counter(name, help string, value int64, labels ...string) {
	m.metrics <- prometheus.MustNewConstMetric(m.describe(name, help, labels), prometheus.CounterValue, float64(value))
}

func (m scrape) gauge(name, help string, value float64, labels ...string) {
	m.metrics <- prometheus.MustNewConstMetric(m.describe(name, help, labels), prometheus.GaugeValue, value)
}

func (m scrape) histogram(name, help string, h observe.Histogram, labels ...string) {
	buckets, total := h.Buckets()
	m.metrics <- prometheus.MustNewConstHistogram(m.describe(name, help, labels), total, h.Seconds, buckets)
}

// describe takes labels as pairs of a name and a value.
func (m scrape) describe(name, help string, pairs []string) *prometheus.Desc {
	labels := make(prometheus.Labels)
	if m.pipeline != "" {
		labels["pipeline"] = m.pipeline
	}
	for pair := range slices.Chunk(pairs, 2) {
		labels[pair[0]] = pair[1]
	}
	return prometheus.NewDesc("kebridge_"+name, help, nil, labels)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
