package monitor

import (
	"errors"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// named starts a pipeline on the same monitor, and removes the one without a name.
func (r *rig) named(name string) *rig {
	r.monitor.Remove("")
	other := newRig(r.t)
	other.monitor, other.observer = r.monitor, r.monitor.Pipeline(name, slog.New(slog.DiscardHandler))
	other.start(observe.Limits{})
	return other
}

func TestReadinessNamesAHeldPipelineAndFailsOnlyWithAll(t *testing.T) {
	inBubble(t, func(r *rig) {
		a, b := r.named("a"), r.named("b")
		a.refuse(pipeline.Blocked, 403, "cluster_block_exception")
		a.records <- "x"
		b.records <- "x y"
		r.want("/readyz", green, "ok\npipeline a: orders/3@0 for index logs has waited")
		r.want("/readyz?pipeline=a", red, "pipeline a: orders/3@0")
		r.want("/readyz?pipeline=b", green)
		r.want("/readyz?pipeline=c", http.StatusNotFound, `no pipeline "c"`)
		r.want("/metrics", green, `kebridge_ready{pipeline="a"} 0`, `kebridge_ready{pipeline="b"} 1`, `held_partitions{pipeline="a"} 1`,
			`records_total{outcome="stored",pipeline="a"} 0`, `records_total{outcome="stored",pipeline="b"} 2`)

		b.answer.Store(&flow.Result{Verdict: pipeline.Blocked})
		b.records <- "z"
		r.want("/readyz", red, "pipeline a: orders/3@0", "pipeline b: orders/3@2")
		r.want("/healthz", green)
	})
}

func TestARestartIsAskedForOnlyIfNoPipelineWorks(t *testing.T) {
	inBubble(t, func(r *rig) {
		a, b := r.named("a"), r.named("b")
		defer close(a.release)
		a.records <- "wedge"
		time.Sleep(grace + time.Second)
		r.want("/healthz", green, "ok\npipeline a: the transform of orders/3@0 has not returned")
		b.stop()
		b.observer.Halt(errors.New("no login"))
		r.want("/healthz", red, "pipeline a: ")
	})
}

func TestAHaltStandsUntilTheNextRunOrARemoval(t *testing.T) {
	inBubble(t, func(r *rig) {
		a, _ := r.named("a"), r.named("b")
		halt := func() {
			a.stop()
			a.observer.Halt(&pipeline.HaltError{
				Position: transform.Position{Topic: "orders", Offset: 7},
				Cause:    &pipeline.Cause{Reason: "the indexer failed", Err: &transform.Error{Err: errors.New("quotes a value")}},
			})
		}
		halt()
		r.want("/readyz", green, "pipeline a: halted: orders/0@7: the indexer failed")
		r.want("/healthz?pipeline=a", green) // a restart would only halt again
		r.want("/metrics", green, `kebridge_halted{pipeline="a"} 1`, `kebridge_halted{pipeline="b"} 0`)
		a.start(observe.Limits{})
		r.want("/readyz?pipeline=a", green)
		halt()
		r.monitor.Remove("a")
		r.want("/readyz?pipeline=a", http.StatusNotFound)
	})
}

func TestASlowedPartitionIsNamedAndFailsReadinessOnlyOnceItIsStuck(t *testing.T) {
	inBubble(t, func(r *rig) {
		stall := observe.Stall{Position: transform.Position{Topic: "orders"}, Paused: true, Reason: "slow", Since: time.Now()}
		defer r.observer.Watch(func() observe.Work { return observe.Work{Running: true, Opened: true, Stalls: []observe.Stall{stall}} })()
		r.want("/readyz", green, "ok\norders/0@0 has waited 0s: slow")
		r.want("/metrics", green, "kebridge_held_partitions 1", "kebridge_ready 1")
		time.Sleep(patience)
		r.want("/readyz", red, "orders/0@0 has waited 10s: slow")
	})
}
