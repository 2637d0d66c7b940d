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

// Handler serves /metrics, /healthz and /readyz.
func (m *Monitor) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.gatherer, promhttp.HandlerOpts{}))
	mux.Handle("GET /healthz", m.probe(observe.Snapshot.Wedged))
	mux.Handle("GET /readyz", m.probe(observe.Snapshot.Obstacles))
	return mux
}

// probe answers with a line for each finding. It fails only if no pipeline is well, since what
// follows from a failure, such as a restart, befalls them all. The parameter "pipeline" asks about one.
func (m *Monitor) probe(check func(observe.Snapshot) []string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		observers := m.observers()
		if name := r.URL.Query().Get("pipeline"); name != "" {
			if observers[name] == nil {
				http.Error(w, fmt.Sprintf("there is no pipeline %q", name), http.StatusNotFound)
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

// examine returns the findings, and whether some pipeline has none and has not halted.
func examine(observers map[string]*observe.Observer, check func(observe.Snapshot) []string) (lines []string, well bool) {
	if len(observers) == 0 {
		return check(observe.Snapshot{}), false
	}
	for _, name := range slices.Sorted(maps.Keys(observers)) {
		snapshot := observers[name].Snapshot()
		findings := check(snapshot)
		well = well || len(findings) == 0 && snapshot.Halted == ""
		for _, finding := range findings {
			if name != "" {
				finding = "pipeline " + name + ": " + finding
			}
			lines = append(lines, finding)
		}
	}
	return lines, well
}
