package bridge_test

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge"
	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
)

// oneRecord is a source and a sink. It calls whileRunning once its record is stored.
type oneRecord struct{ whileRunning func() }

func (o oneRecord) Run(_ context.Context, intake *pipeline.Intake) error {
	intake.Add(intake.Open(), pipeline.Record{Value: []byte(`{"n":1}`)})
	intake.Drain()
	o.whileRunning()
	return nil
}

func (oneRecord) Open(context.Context) error { return nil }

func (oneRecord) Write(_ context.Context, items []*pipeline.Item) {
	for _, it := range items {
		it.Result.Verdict = pipeline.Stored
	}
}

func TestEmbeddersOwnRegistryAndLogger(t *testing.T) {
	config, err := bridge.ParseConfig([]byte(`{"sinkConfig": {"defaultIndex": "orders"}}`))
	if err != nil {
		t.Fatal(err)
	}
	var (
		b     *bridge.Bridge
		pages = httptest.NewRecorder()
		log   bytes.Buffer
	)
	parts := oneRecord{func() {
		for _, path := range []string{"/readyz", "/metrics"} {
			b.Handler().ServeHTTP(pages, httptest.NewRequest(http.MethodGet, path, nil))
		}
	}}
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.NewGauge(prometheus.GaugeOpts{Name: "own_gauge"}))
	b, err = bridge.New(config, bridge.WithSource(parts), bridge.WithSink(parts),
		bridge.WithRegistry(registry), bridge.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	if err == nil {
		err = b.Run(t.Context())
	}
	if err != nil || pages.Code != http.StatusOK {
		t.Fatalf("%v, %d %s", err, pages.Code, pages.Body)
	}
	for _, want := range []string{"own_gauge 0", `kebridge_records_total{outcome="stored"} 1`, "msg=starting", "stored=1"} {
		if all := pages.Body.String() + log.String(); !strings.Contains(all, want) {
			t.Errorf("no %q in\n%s", want, all)
		}
	}
}
