package monitor

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
)

// The values of the label "sink".
const (
	sinkDocuments   = "documents"
	sinkDeadLetters = "dead_letters"
)

// retryCause is the value of the label "cause".
type retryCause string

const (
	causeOverloaded  retryCause = "overloaded"
	causeUnavailable retryCause = "unavailable"
	causeDenied      retryCause = "denied"
	causeBlocked     retryCause = "blocked"
	causeRescue      retryCause = "rescue"
	causeRegistry    retryCause = "registry"
)

// delayBounds are in milliseconds, as a record's timestamp is.
var delayBounds = [...]int64{5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 15_000, 60_000, 300_000, 1_800_000, 7_200_000, 86_400_000}

// delays is a histogram that a request fills with no lock, which a prometheus.Histogram cannot do.
type delays struct {
	// counts has one more bucket, for what is beyond the last bound.
	counts [len(delayBounds) + 1]uint64
	millis float64
}

// writeMetrics are those that each write to a sink adds to.
type writeMetrics struct {
	duration *prometheus.HistogramVec
	inexact  *prometheus.CounterVec

	mu      sync.Mutex
	delays  delays
	retries map[retryCause]int64
}

func newWriteMetrics() *writeMetrics {
	w := &writeMetrics{
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "kebridge_bulk_duration_seconds", Help: "Time that one attempt to write a batch took.",
			Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60},
		}, []string{"sink"}),
		inexact: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "kebridge_inexact_fields_total", Help: "Fields of stored documents that do not hold their record's value exactly.",
		}, []string{"flaw"}),
		retries: map[retryCause]int64{causeOverloaded: 0, causeUnavailable: 0, causeDenied: 0, causeBlocked: 0, causeRescue: 0},
	}
	// A series that begins at 0 shows its first increase.
	for _, flaw := range []flow.Flaw{flow.Cut, flow.Rounded, flow.RoundedWithCopy, flow.NotMillis, flow.Unknown} {
		w.inexact.WithLabelValues(string(flaw))
	}
	return w
}

func (w *writeMetrics) measure(sink flow.Sink, name string) flow.Sink {
	return measuredSink{sink, w, w.duration.WithLabelValues(name)}
}

type measuredSink struct {
	flow.Sink
	metrics  *writeMetrics
	duration prometheus.Observer
}

func (s measuredSink) Write(ctx context.Context, items []*flow.Item) {
	start := time.Now()
	s.Sink.Write(ctx, items)
	if ctx.Err() != nil {
		return // cut short by a stop
	}
	end := time.Now()
	s.duration.Observe(end.Sub(start).Seconds())
	s.metrics.count(items, end.UnixMilli())
}

func (w *writeMetrics) count(items []*flow.Item, nowMillis int64) {
	var (
		added   delays
		retries = make(map[retryCause]int64)
	)
	for _, it := range items {
		switch verdict := it.Result.Verdict; {
		case verdict.IsStored():
			for _, inexact := range it.Result.Inexact {
				w.inexact.WithLabelValues(string(inexact.Flaw)).Inc()
			}
			if produced := it.Record.Timestamp.UnixMilli(); produced > 0 && it.Failure == nil {
				added.add(max(nowMillis-produced, 0)) // a producer's clock may be ahead
			}
		case verdict != pipeline.Rejected || it.Failure != nil: // a dead letter is never given up
			retries[causeOf(it.Result)]++
		}
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.delays.millis += added.millis
	for i, count := range added.counts {
		w.delays.counts[i] += count
	}
	for cause, count := range retries {
		w.retries[cause] += count
	}
}

func (d *delays) add(millis int64) {
	bucket, _ := slices.BinarySearch(delayBounds[:], millis)
	d.counts[bucket]++
	d.millis += float64(millis)
}

func (w *writeMetrics) retryCounts() map[retryCause]int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.retries)
}

func (w *writeMetrics) delayMetric(desc *prometheus.Desc) prometheus.Metric {
	w.mu.Lock()
	defer w.mu.Unlock()
	buckets, total := make(map[float64]uint64), uint64(0)
	for i, count := range w.delays.counts {
		if total += count; i < len(delayBounds) {
			buckets[float64(delayBounds[i])/1000] = total
		}
	}
	return prometheus.MustNewConstHistogram(desc, total, w.delays.millis/1000, buckets)
}

func causeOf(result flow.Result) retryCause {
	refusal := new(engine.Error)
	if result.Cause != nil {
		errors.As(result.Cause.Err, &refusal)
	}
	switch {
	case result.Verdict == pipeline.Resend:
		return causeRescue
	case result.Verdict == pipeline.Pressure && refusal.Status == http.StatusTooManyRequests:
		return causeOverloaded
	case result.Verdict == pipeline.Pressure:
		return causeUnavailable
	case refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden && refusal.Type != "cluster_block_exception":
		return causeDenied
	default:
		return causeBlocked
	}
}
