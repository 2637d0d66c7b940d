package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// customerService answers the indexer of examples/lookup. It knows the customer "late" only once told to.
type customerService struct {
	calls, asked    atomic.Int64
	knowsLate, down atomic.Bool
}

func (c *customerService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if c.down.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	var ids []string
	if err := json.NewDecoder(r.Body).Decode(&ids); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c.calls.Add(1)
	c.asked.Add(int64(len(ids)))
	found := make(map[string]map[string]string)
	for _, id := range ids {
		if id != "late" || c.knowsLate.Load() {
			found[id] = map[string]string{"name": "Ann " + id}
		}
	}
	_ = json.NewEncoder(w).Encode(found)
}

// start runs the example's bridge against the service, and returns the variable that names that.
func (c *customerService) start(s *scene) (bridge *stacktest.Process, variable string) {
	server := httptest.NewServer(c)
	s.t.Cleanup(server.Close)
	cmd := stacktest.Command(s.t, stacktest.Build(s.t, "examples/lookup"), s.config(), "run")
	variable = "CUSTOMERS_URL=" + server.URL
	cmd.Env = append(cmd.Environ(), variable)
	return stacktest.Start(s.t, cmd), variable
}

func TestStatusSaysThatAnIndexerIsDown(t *testing.T) {
	s, service := newScene(t, 1), new(customerService)
	service.down.Store(true)
	s.topic.ProduceValues(`{"customerId":"c1"}`, `{"customerId":"c2"}`)
	bridge, _ := service.start(s)
	bridge.WaitLog("the indexer is down")
	stacktest.Eventually(t, func() error {
		if status, _, _ := stacktest.Output(t, s.config(), "status"); !strings.Contains(status, "the indexer is down") {
			return fmt.Errorf("the status is\n%s", status)
		}
		return nil
	})
	service.down.Store(false)
	s.topic.WaitCommitted(s.group)
	s.wantCounts(2, 0)
}

func TestEveryCommandWorksWithABatchIndexer(t *testing.T) {
	const orders, late = 600, 100
	s, service := newScene(t, 3), new(customerService)
	var values []string
	for n := range orders {
		customer := fmt.Sprint("c", n)
		if n < late {
			customer = "late"
		}
		values = append(values, fmt.Sprintf(`{"n":%d,"customerId":%q}`, n, customer))
	}
	file := filepath.Join(t.TempDir(), "orders.jsonl")
	if err := os.WriteFile(file, []byte(strings.Join(values, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	s.topic.ProduceValues(values...)
	bridge, variable := service.start(s)
	binary := stacktest.Build(t, "examples/lookup")
	// command checks a figure of the report, and that the service was asked about so many messages in few calls.
	command := func(figure string, want, asked int64, args ...string) {
		t.Helper()
		service.calls.Store(0)
		service.asked.Store(0)
		cmd := stacktest.Command(t, binary, s.config(), append(args, "--json")...)
		cmd.Env = append(cmd.Environ(), variable)
		var stderr strings.Builder
		cmd.Stderr = &stderr
		report, _ := cmd.Output() // the figure says more than the exit code
		if gjson.GetBytes(report, figure).Int() != want || service.asked.Load() != asked || service.calls.Load() > 20 {
			t.Fatalf("%v asked about %d messages in %d calls, want %d; %s should be %d in\n%s%s",
				args, service.asked.Load(), service.calls.Load(), asked, figure, want, report, &stderr)
		}
	}

	s.topic.WaitCommitted(s.group)
	bridge.Terminate()
	if s.wantCounts(orders-late, late); service.calls.Load() > orders/10 || len(phraseHits(s.index, "customer.name", "Ann c555")) != 1 {
		t.Fatalf("%d calls, or an order lacks its customer", service.calls.Load())
	}

	command("indexed", orders-late, orders, "verify")
	command("deadLettered", late, 0, "verify", "--by-position")
	lose(s.index, "n:[300 TO 309]")
	command("missing", 10, 10, "verify", "--by-position")
	command("repaired", 10, 20, "verify", "--by-position", "--repair", "--since", "1h")
	service.knowsLate.Store(true)
	command("stored", late, late, "replay")
	command("stored", orders, 2*orders, "run", "--from", "earliest") // once to plan, and once to write
	s.wantCounts(orders, 0)
	command("stored", orders, orders, "import", file)
	s.wantCounts(2*orders, 0)

	if err := os.WriteFile(file, []byte(values[7]), 0o600); err != nil {
		t.Fatal(err)
	}
	command(`writes.0.document.n`, 7, 1, "preview", file)
	if _, stderr, code := stacktest.Output(t, s.config(), "verify", "--by-position"); code != 2 || !strings.Contains(stderr, "this program has none") {
		t.Errorf("without an indexer: exit code %d, %s", code, stderr)
	}
}
