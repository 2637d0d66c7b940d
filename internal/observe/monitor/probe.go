package monitor

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

const noPipeline = "there is no pipeline"

// Handler serves /metrics, /healthz and /readyz.
func (m *Monitor) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.gatherer, promhttp.HandlerOpts{}))
	mux.Handle("GET /healthz", m.probe(liveness))
	mux.Handle("GET /readyz", m.probe(readiness))
	return mux
}

// check returns what fails a probe, and what it only tells of.
type check func(observe.Snapshot) (failures, notes []string)

func liveness(s observe.Snapshot) (failures, notes []string) { return s.Wedged(), nil }

func readiness(s observe.Snapshot) (failures, notes []string) {
	_, slowed := s.HeldBack()
	return s.Obstacles(), slowed
}

// probe answers with a line for each finding. It fails only if no pipeline is well, since what
// follows from a failure, such as a restart, befalls them all. The parameter "pipeline" asks about one.
func (m *Monitor) probe(check check) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		observers := m.observers()
		if name := r.URL.Query().Get("pipeline"); name != "" {
			if observers[name] == nil {
				http.Error(w, fmt.Sprintf("%s %q", noPipeline, name), http.StatusNotFound)
				return
			}
			observers = map[string]*observe.Observer{name: observers[name]}
		}
		lines, well := examine(observers, check)
		if len(lines) == 0 || well {
			lines = slices.Insert(lines, 0, "ok")
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		for _, line := range lines {
			fmt.Fprintln(w, terminal.Line(line))
		}
	}
}

// examine returns the findings, and whether some pipeline passes and has not halted.
func examine(observers map[string]*observe.Observer, check check) (lines []string, well bool) {
	if len(observers) == 0 {
		lines, _ = check(observe.Snapshot{})
		return lines, false
	}
	for _, name := range slices.Sorted(maps.Keys(observers)) {
		snapshot := observers[name].Snapshot()
		failures, notes := check(snapshot)
		well = well || len(failures) == 0 && snapshot.Halted == ""
		for _, finding := range append(failures, notes...) {
			if name != "" {
				finding = "pipeline " + name + ": " + finding
			}
			lines = append(lines, finding)
		}
	}
	return lines, well
}
