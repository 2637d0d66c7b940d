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
	calls, asked atomic.Int64
	knowsLate    atomic.Bool
}

func (c *customerService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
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

func TestEveryCommandWorksWithABatchIndexer(t *testing.T) {
	const orders, late = 600, 100
	s, service := newScene(t, 3), new(customerService)
	server := httptest.NewServer(service)
	defer server.Close()
	binary := stacktest.Build(t, "examples/lookup")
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
	// command checks a figure of the report, and that the service was asked about so many messages in few calls.
	command := func(figure string, want, asked int64, args ...string) {
		t.Helper()
		service.calls.Store(0)
		service.asked.Store(0)
		cmd := stacktest.Command(t, binary, s.config(), append(args, "--json")...)
		cmd.Env = append(cmd.Environ(), "CUSTOMERS_URL="+server.URL)
		var stderr strings.Builder
		cmd.Stderr = &stderr
		report, _ := cmd.Output() // the figure says more than the exit code
		if gjson.GetBytes(report, figure).Int() != want || service.asked.Load() != asked || service.calls.Load() > 20 {
			t.Fatalf("%v asked about %d messages in %d calls, want %d; %s should be %d in\n%s%s",
				args, service.asked.Load(), service.calls.Load(), asked, figure, want, report, &stderr)
		}
	}

	s.topic.ProduceValues(values...)
	cmd := stacktest.Command(t, binary, s.config(), "run")
	cmd.Env = append(cmd.Environ(), "CUSTOMERS_URL="+server.URL)
	bridge := stacktest.Start(t, cmd)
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
