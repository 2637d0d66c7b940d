package monitor

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// rig is a real pipeline whose source, transformer and sink a test steers, on a simulated clock.
type rig struct {
	t        *testing.T
	monitor  *Monitor
	observer *observe.Observer
	records  chan string
	answer   atomic.Pointer[flow.Result]
	// release ends the transform of a record "wedge", and the write of a record "hang".
	release chan struct{}
	stop    func()
}

func newRig(t *testing.T) *rig {
	m, err := New(prometheus.NewRegistry())
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, monitor: m, observer: m.Pipeline("", slog.New(slog.DiscardHandler)), records: make(chan string), release: make(chan struct{})}
	r.answer.Store(&flow.Result{Verdict: pipeline.Stored})
	return r
}

func (r *rig) start(limits observe.Limits) {
	ctx, cancel := context.WithCancel(r.t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.observer.SetLimits(limits)
		err := flow.New(flow.Options{
			Source: r, Transformer: r, Sink: r, Observer: r.observer,
			BufferBytes: 1 << 20, RequestBytes: 1 << 20, Concurrency: 1, DrainTimeout: time.Second,
		}).Run(ctx)
		if err != nil {
			r.t.Error(err)
		}
	}()
	r.stop = func() {
		cancel()
		<-done
	}
	r.t.Cleanup(r.stop)
}

func (r *rig) Run(ctx context.Context, intake *flow.Intake) error {
	stream := intake.Open()
	for offset := int64(0); ; {
		select {
		case <-ctx.Done():
			return nil
		case values := <-r.records:
			for value := range strings.FieldsSeq(values) {
				intake.Add(stream, flow.Record{
					Position: transform.Position{Topic: "orders", Partition: 3, Offset: offset}, Value: []byte(value), Timestamp: time.Now().Add(-time.Second),
				})
				offset++
			}
			intake.Flush()
		}
	}
}

func (r *rig) AppendItems(_ context.Context, items []flow.Item, record *flow.Record) []flow.Item {
	switch string(record.Value) {
	case "drop":
		return items
	case "wedge":
		<-r.release
	case "schema":
		return append(items, flow.Item{Result: flow.Result{Verdict: pipeline.Blocked, Cause: &pipeline.Cause{Reason: "no registry"}}})
	}
	return append(items, flow.Item{Document: transform.Document{Index: "logs", Body: string(record.Value)}})
}

func (r *rig) Open(context.Context) error { return nil }

func (r *rig) Write(_ context.Context, items []*flow.Item) {
	for _, it := range items {
		if it.Body == "hang" {
			<-r.release
		}
		it.Result = *r.answer.Load()
	}
}

func (r *rig) refuse(verdict pipeline.Verdict, status int, kind string) {
	cause := &pipeline.Cause{Reason: "refused\n" + kind, Remedy: "mend it", Err: &engine.Error{Status: status, Type: kind, Reason: "quotes a value"}}
	r.answer.Store(&flow.Result{Verdict: verdict, Cause: cause})
}

func (r *rig) want(path string, status int, texts ...string) {
	r.t.Helper()
	synctest.Wait()
	reply := httptest.NewRecorder()
	r.monitor.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	body := reply.Body.String()
	if reply.Code != status || strings.Contains(body, "quotes a value") {
		r.t.Fatalf("%s: got %d, want %d:\n%s", path, reply.Code, status, body)
	}
	for _, text := range texts {
		if !strings.Contains(body, text) {
			r.t.Fatalf("%s lacks %q:\n%s", path, text, body)
		}
	}
}

const (
	green = http.StatusOK
	red   = http.StatusServiceUnavailable

	patience, unreadPatience, grace = 10 * time.Second, 30 * time.Second, time.Minute
)

func inBubble(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) { test(newRig(t)) })
}

func TestOutageIsNotReadyButAlive(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.start(observe.Limits{})
		r.refuse(pipeline.Pressure, 429, "busy")
		time.Sleep(time.Hour)
		r.want("/readyz", green) // no work waits
		r.records <- "a"
		time.Sleep(patience - time.Second)
		r.want("/readyz", green)
		time.Sleep(time.Hour - patience + time.Second)
		r.want("/readyz", red, "orders/3@0 for index logs has waited 1h0m0s: refused", "busy; mend it\n")
		r.want("/healthz", green)
		r.want("/metrics", green, "kebridge_ready 0", "kebridge_oldest_unsettled_age_seconds 3600\n")

		r.answer.Store(&flow.Result{Verdict: pipeline.Stored})
		time.Sleep(patience)
		r.want("/readyz", green)
		r.want("/metrics", green, "kebridge_ready 1", "kebridge_oldest_unsettled_age_seconds 0\n", "kebridge_buffered_bytes 0\n",
			`latency_seconds_bucket{le="1800"} 0`, `latency_seconds_bucket{le="7200"} 1`)
	})
}

func TestRetriesAreCountedByCause(t *testing.T) {
	for _, c := range []struct {
		verdict pipeline.Verdict
		status  int
		kind    string
		cause   string
		ready   int
	}{
		{pipeline.Pressure, 429, "circuit_breaking_exception", "overloaded", green},
		{pipeline.Pressure, 503, "", "unavailable", green},
		{pipeline.Blocked, 401, "security_exception", "denied", red},
		{pipeline.Blocked, 403, "cluster_block_exception", "blocked", red},
		{pipeline.Blocked, 429, "cluster_block_exception", "blocked", red},
	} {
		inBubble(t, func(r *rig) {
			r.start(observe.Limits{})
			r.refuse(c.verdict, c.status, c.kind)
			r.records <- "a b"
			r.want("/metrics", green, `kebridge_retries_total{cause="`+c.cause+"\"} 2\n")
			r.want("/readyz", c.ready)
		})
	}
}

func TestRegistryOutageIsNoWedge(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.start(observe.Limits{})
		r.records <- "schema"
		r.want("/metrics", green, "kebridge_retries_total{cause=\"registry\"} 1\n")
		time.Sleep(time.Hour)
		r.want("/readyz", red, "orders/3@0 has waited 1h0m0s: no registry")
		r.want("/healthz", green)
	})
}

func TestHangingWriteIsNotReady(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.start(observe.Limits{})
		r.records <- "drop hang"
		r.want("/readyz", green)
		time.Sleep(time.Hour)
		r.want("/readyz", red, "orders/3@1 for index logs has waited 1h0m0s: its index answers slowly")
		r.want("/healthz", green)
		close(r.release)
		r.want("/readyz", green)
	})
}

func TestWedgedIndexerFailsLiveness(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.start(observe.Limits{Transform: time.Minute})
		r.records <- "a wedge"
		time.Sleep(time.Minute + grace)
		r.want("/readyz", red, "orders/3@1 has waited 2m0s: its transform has not returned")
		r.want("/healthz", green)
		time.Sleep(time.Second)
		r.want("/healthz", red, "the transform of orders/3@1 has not returned for 2m1s")
		close(r.release)
		r.want("/healthz", green)
	})
}

func TestConsumerHealth(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.start(observe.Limits{Poll: time.Minute})
		r.want("/readyz", red, "starting")
		r.observer.Await("Kafka", "", "no route")
		time.Sleep(time.Hour)
		r.want("/readyz", red, "waiting for Kafka: no route")
		r.want("/healthz", green)

		state := observe.Consumer{Polled: time.Now(), Partitions: []observe.Partition{{Topic: "orders", Number: 3, Start: 10, Settled: 15, End: 40, Since: time.Now()}}}
		r.observer.UpdateConsumer(func(s *observe.Consumer) { *s = state })
		r.want("/readyz", green)
		r.want("/metrics", green, `lag_records{partition="3",topic="orders"} 25`, `headroom_records{partition="3",topic="orders"} 5`)
		time.Sleep(unreadPatience)
		r.want("/readyz", red, "orders/3@15 has waited 30s: Kafka does not deliver it")
		r.observer.UpdateConsumer(func(s *observe.Consumer) { s.Trouble = &observe.Trouble{Reason: "denied", Remedy: "grant it"} })
		r.want("/readyz", red, "cannot read: denied; grant it")
		r.want("/healthz", green)
		time.Sleep(time.Minute + grace)
		r.want("/healthz", red, "Kafka has not been polled for 2m30s")
	})
}

func TestCountersOutliveAPipeline(t *testing.T) {
	inBubble(t, func(r *rig) {
		for range 2 {
			r.start(observe.Limits{})
			r.records <- "a b drop"
			r.want("/readyz", green)
			r.stop()
			r.want("/readyz", red, "not running")
			r.want("/healthz", green)
		}
		r.start(observe.Limits{})
		r.records <- "a"
		r.want("/metrics", green, "records_total{outcome=\"stored\"} 5\n", "records_total{outcome=\"dropped\"} 2\n", "documents_total{outcome=\"stored\"} 5\n",
			`latency_seconds_bucket{le="0.5"} 0`, `latency_seconds_bucket{le="1"} 5`, "latency_seconds_sum 5\n", "bulk_duration_seconds_count{sink=\"documents\"} 3\n")
	})
}

func TestRegistryServesOneBridge(t *testing.T) {
	registry := prometheus.NewRegistry()
	if _, err := New(registry); err != nil {
		t.Fatal(err)
	}
	if _, err := New(registry); err == nil || !strings.Contains(err.Error(), "a registry of its own") {
		t.Errorf("a second monitor: %v", err)
	}
}

func TestCommitsThatKeepFailingAreNotReady(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.start(observe.Limits{})
		r.observer.UpdateConsumer(func(s *observe.Consumer) { s.Committing = time.Now() })
		r.want("/readyz", green)
		time.Sleep(patience)
		r.want("/readyz", red, "offsets have not been committed for 10s: Kafka does not answer")
		r.observer.UpdateConsumer(func(s *observe.Consumer) {
			s.CommitTrouble, s.CommitFailures = &observe.Trouble{Reason: "denied", Remedy: "grant it"}, 2
		})
		r.want("/readyz", red, "denied; grant it")
		r.want("/healthz", green)
		r.want("/metrics", green, "kebridge_commit_wait_seconds 10", "kebridge_commit_failures_total 2")
	})
}

// askingLog is a log that asks about the pipeline for each line, which it could not under the pipeline's lock.
type askingLog struct {
	*rig
	lines chan string
}

func (l askingLog) Write(line []byte) (int, error) {
	l.observer.Snapshot()
	l.lines <- string(line)
	return len(line), nil
}

func TestNothingIsLoggedUnderTheLock(t *testing.T) {
	inBubble(t, func(r *rig) {
		log := askingLog{r, make(chan string, 100)}
		r.observer = observe.New(slog.New(slog.NewTextHandler(log, nil)))
		r.start(observe.Limits{})
		want := func(message string) {
			for line := range log.lines {
				if strings.Contains(line, message) {
					return
				}
			}
		}
		r.refuse(pipeline.Blocked, 403, "cluster_block_exception")
		r.records <- "a"
		want("waiting to write")
		r.answer.Store(&flow.Result{Verdict: pipeline.Stored})
		want("writing again")
		r.records <- "schema"
		want("no registry")
	})
}
