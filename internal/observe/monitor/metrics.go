package monitor

import (
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe/buildinfo"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe/vitals"
)

// family is a metric, and the way to its samples.
type family struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
	read func(snapshot, emit)
}

type emit func(value float64, labels ...string)

func gauge(name, help string, read func(snapshot, emit), labels ...string) family {
	return family{prometheus.NewDesc(name, help, labels, nil), prometheus.GaugeValue, read}
}

func counter(name, help string, read func(snapshot, emit), labels ...string) family {
	return family{prometheus.NewDesc(name, help, labels, nil), prometheus.CounterValue, read}
}

func (m *Monitor) families() []family {
	build := buildinfo.Read()
	return []family{
		counter("kebridge_records_total", "Records that are settled, by what became of them.",
			func(s snapshot, emit emit) { byOutcome(s.stats.Records, flow.OutcomeSkipped, emit) }, "outcome"),
		counter("kebridge_documents_total", "Documents that are settled, by what became of them.",
			func(s snapshot, emit emit) { byOutcome(s.stats.Documents, flow.OutcomeStored, emit) }, "outcome"),
		counter("kebridge_retries_total", "Times that a document had to be tried again.", m.retries, "cause"),
		gauge("kebridge_buffered_bytes", "Memory held by records that are read and not settled.",
			func(s snapshot, emit emit) { emit(float64(s.stats.BufferedBytes)) }),
		gauge("kebridge_oldest_unsettled_age_seconds", "Time since the oldest record in hand was read, or 0 if there is none.",
			func(s snapshot, emit emit) { emit(s.oldestAge().Seconds()) }),

		gauge("kebridge_partition_lag_records", "Offsets in an assigned partition that are not settled.",
			byPartition(vitals.Partition.Lag), "topic", "partition"),
		gauge("kebridge_partition_headroom_records", "Settled offsets that Kafka still holds. With none left, retention deletes unread records next.",
			byPartition(vitals.Partition.Headroom), "topic", "partition"),
		counter("kebridge_expired_records_total", "Offsets that Kafka deleted before they were read.",
			func(s snapshot, emit emit) { emit(float64(s.consumer.Expired)) }),
		counter("kebridge_rebalances_total", "Times that the group gave this instance partitions, or took some away.",
			func(s snapshot, emit emit) { emit(float64(s.consumer.Rebalances)) }),
		counter("kebridge_commit_failures_total", "Commits of offsets that failed.",
			func(s snapshot, emit emit) { emit(float64(s.consumer.CommitFailures)) }),
		gauge("kebridge_commit_wait_seconds", "Time for which commits have failed or had no answer, or 0 if the last one succeeded.",
			func(s snapshot, emit emit) { emit(s.age(s.consumer.Committing).Seconds()) }),
		gauge("kebridge_paused", "1 while reading is paused because the buffer is full.",
			func(s snapshot, emit emit) { emit(oneIf(s.consumer.Paused)) }),

		gauge("kebridge_ready", "1 while /readyz answers ok.",
			func(s snapshot, emit emit) { emit(oneIf(len(s.obstacles()) == 0)) }),
		counter("kebridge_config_reloads_total", "Reloads that took effect.",
			func(s snapshot, emit emit) { emit(float64(s.reloads)) }),
		gauge("kebridge_config_last_reload_successful", "0 if the last reload failed, so that an older config is in use.",
			func(s snapshot, emit emit) { emit(oneIf(!s.reloadFailed)) }),
		gauge("kebridge_build_info", "Always 1; the labels name the build.",
			func(_ snapshot, emit emit) { emit(1, build.Version, build.Go, build.Librdkafka) }, "version", "goversion", "librdkafka"),
	}
}

func byOutcome(counts flow.Counts, from flow.Outcome, emit emit) {
	for outcome := from; int(outcome) < len(counts); outcome++ {
		emit(float64(counts[outcome]), strings.ReplaceAll(outcome.String(), "-", "_"))
	}
}

func byPartition(value func(vitals.Partition) int64) func(snapshot, emit) {
	return func(s snapshot, emit emit) {
		for _, p := range s.consumer.Partitions {
			emit(float64(value(p)), p.Topic, strconv.Itoa(int(p.Number)))
		}
	}
}

func (m *Monitor) retries(s snapshot, emit emit) {
	emit(float64(s.stats.Retries.Transform), string(causeRegistry))
	for cause, count := range m.writes.retryCounts() {
		emit(float64(count), string(cause))
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// collector makes all the metrics of a scrape from one snapshot.
type collector struct {
	*Monitor
	families []family
	delay    *prometheus.Desc
}

func newCollector(m *Monitor) collector {
	return collector{m, m.families(), prometheus.NewDesc("kebridge_end_to_end_latency_seconds",
		"Time from a record's timestamp until the engine acknowledged its document.", nil, nil)}
}

func (c collector) Describe(descs chan<- *prometheus.Desc) {
	for _, f := range c.families {
		descs <- f.desc
	}
	descs <- c.delay
	c.writes.duration.Describe(descs)
	c.writes.inexact.Describe(descs)
}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	s := c.snapshot()
	for _, f := range c.families {
		f.read(s, func(value float64, labels ...string) {
			metrics <- prometheus.MustNewConstMetric(f.desc, f.kind, value, labels...)
		})
	}
	metrics <- c.writes.delayMetric(c.delay)
	c.writes.duration.Collect(metrics)
	c.writes.inexact.Collect(metrics)
}
