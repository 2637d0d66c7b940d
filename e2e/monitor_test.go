package e2e

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// monitored is a bridge that serves metrics and health.
type monitored struct {
	*stacktest.Process
	t                   *testing.T
	address, configPath string
}

var servedAddress = regexp.MustCompile(`"address":"([^"]+)"`)

func runMonitored(t *testing.T, config string) monitored {
	t.Helper()
	cmd := stacktest.Command(t, stacktest.Build(t, stack.MainPackage), config, "run", "--listen", "127.0.0.1:0")
	process := stacktest.Start(t, cmd)
	process.WaitLog(`"address"`)
	return monitored{process, t, servedAddress.FindStringSubmatch(process.Logs())[1], cmd.Args[len(cmd.Args)-1]}
}

func (m monitored) get(path string) (status int, body string) {
	m.t.Helper()
	reply, err := http.Get("http://" + m.address + path)
	if err != nil {
		m.t.Fatal(err)
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		m.t.Fatal(err)
	}
	return reply.StatusCode, string(text)
}

// waitFor waits until a page has a status and holds some texts.
func (m monitored) waitFor(path string, status int, texts ...string) {
	m.t.Helper()
	stacktest.Eventually(m.t, func() error {
		got, body := m.get(path)
		for _, text := range append(texts, "") {
			if got != status || !strings.Contains(body, text) {
				return fmt.Errorf("%s: want %d with %q, got %d:\n%s", path, status, text, got, body)
			}
		}
		return nil
	})
}

// sum adds up the samples whose name and labels begin with prefix. It is -1 if there are none.
func (m monitored) sum(prefix string) float64 {
	_, body := m.get("/metrics")
	total := -1.0
	for line := range strings.Lines(body) {
		if fields := strings.Fields(line); strings.HasPrefix(line, prefix) {
			value, _ := strconv.ParseFloat(fields[len(fields)-1], 64)
			total = max(total, 0) + value
		}
	}
	return total
}

func (m monitored) waitSum(prefix string, want float64) {
	m.t.Helper()
	stacktest.Eventually(m.t, func() error {
		if got := m.sum(prefix); got != want {
			_, readiness := m.get("/readyz")
			return fmt.Errorf("%s is %v, want %v; /readyz says:\n%s", prefix, got, want, readiness)
		}
		return nil
	})
}

// health runs the health command, as the image's health check does.
func (m monitored) health(args ...string) (string, int) {
	cmd := stacktest.Command(m.t, stacktest.Build(m.t, stack.MainPackage), "", append([]string{"health"}, args...)...)
	cmd.Env = append(cmd.Env, "KEBRIDGE_LISTEN="+m.address)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func TestMetricsCountEachOutcome(t *testing.T) {
	s := newScene(t, 2)
	s.transform = `"filters": [{"type": "drop", "if": "$.n == 7"}]`
	s.sink = fmt.Sprintf(`"indexMappings": {%q: {"properties": {"n": {"type": "long"}}}}`, s.index.Name)
	s.proxy.SetRule(faultproxy.RefuseItems(faultproxy.Refusal{Status: 400, Type: "document_source_missing_exception"},
		func(item faultproxy.Item) bool {
			return item.Index == s.index.Name && strings.Contains(item.Source, "hopeless")
		}))
	s.topic.ProduceValues(append(numbered(0, 10), `{"n":"confidential"}`, `{"hopeless":"confidential"}`)...)
	s.topic.Produce(&kgo.Record{Key: []byte("gone")})

	bridge := runMonitored(t, s.config())
	s.topic.WaitCommitted(s.group)
	for prefix, want := range map[string]float64{
		`kebridge_records_total{outcome="stored"}`:        9,
		`kebridge_records_total{outcome="dropped"}`:       1,
		`kebridge_records_total{outcome="rescued"}`:       1,
		`kebridge_records_total{outcome="dead_lettered"}`: 1,
		`kebridge_records_total{outcome="skipped"}`:       1,
		`kebridge_documents_total`:                        11,
		`kebridge_end_to_end_latency_seconds_count`:       10,
		`kebridge_bulk_duration_seconds_count{sink="dead`: 1,
		`kebridge_partition_lag_records`:                  0,
		`kebridge_partition_headroom_records`:             13,
		`kebridge_rebalances_total`:                       1,
		`kebridge_buffered_bytes`:                         0,
		`kebridge_build_info`:                             1,
	} {
		bridge.waitSum(prefix, want)
	}
	if _, page := bridge.get("/metrics"); strings.Contains(page, "confidential") {
		t.Errorf("a message shows in the metrics:\n%s", page)
	}
	if out, code := bridge.health("--ready"); out != "ok\n" || code != 0 {
		t.Errorf("health --ready: %d %s", code, out)
	}
	if out, code := bridge.health("--pipeline", "other"); code != 1 || !strings.Contains(out, `no pipeline "other"`) {
		t.Errorf("health of an unknown pipeline: %d %s", code, out)
	}
	if bridge.Terminate() != 0 {
		t.Error("no clean stop")
	}
	if out, code := bridge.health(); code != 1 || !strings.Contains(out, "no answer") {
		t.Errorf("health of a stopped bridge: %d %s", code, out)
	}
}

func TestLagGrowsWhilePausedAndRetentionShows(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"bulk": {"bufferBytes": 2048}`
	s.topic.ProduceValues(numbered(0, 20)...)
	bridge := runMonitored(t, s.config())
	s.topic.WaitCommitted(s.group)

	s.index.Call(http.MethodPut, "/_settings", `{"index.blocks.write": true}`)
	s.topic.ProduceValues(numbered(20, 30)...)
	bridge.waitSum("kebridge_paused", 1)
	s.topic.ProduceValues(numbered(50, 50)...)
	bridge.waitSum("kebridge_partition_lag_records", 80)
	bridge.waitSum("kebridge_partition_headroom_records", 20)
	bridge.waitFor("/readyz", http.StatusServiceUnavailable, s.topic.Name+"/0@20 for index "+s.index.Name, "cluster_block_exception", "lift the block")
	if out, code := bridge.health("--ready"); code != 1 || !strings.Contains(out, "lift the block") {
		t.Errorf("health --ready: %d %s", code, out)
	}
	if out, code := bridge.health(); code != 0 {
		t.Errorf("health: %d %s", code, out)
	}
	if age, retries := bridge.sum("kebridge_oldest_unsettled_age_seconds"), bridge.sum(`kebridge_retries_total{cause="blocked"}`); age <= 0 || retries < 1 {
		t.Errorf("oldest record %v s, %v retries", age, retries)
	}

	var cut kadm.Offsets
	cut.AddOffset(s.topic.Name, 0, 90, -1)
	if _, err := stacktest.Client(t, s.topic.Broker).Admin.DeleteRecords(t.Context(), cut); err != nil {
		t.Fatal(err)
	}
	bridge.waitSum("kebridge_partition_headroom_records", 0)
	s.index.Call(http.MethodPut, "/_settings", `{"index.blocks.write": false}`)
	s.topic.WaitCommitted(s.group)
	bridge.waitSum("kebridge_expired_records_total", float64(100-s.index.Count()))
	bridge.waitSum("kebridge_partition_lag_records", 0)
	bridge.waitFor("/readyz", http.StatusOK)
}

func TestReadinessNamesTheServerThatIsAwaited(t *testing.T) {
	s := newScene(t, 1)
	s.proxy.RefuseAll(&faultproxy.Reply{Status: http.StatusUnauthorized})
	bridge := runMonitored(t, s.config())
	bridge.waitFor("/readyz", http.StatusServiceUnavailable, "waiting for the engine", "401", "check the login")
	bridge.waitFor("/healthz", http.StatusOK)
	s.proxy.SetOutage(false)
	bridge.waitFor("/readyz", http.StatusOK)

	_, logs, code := stacktest.Output(t, s.config(), "run", "--listen", bridge.address)
	if code != 1 || !strings.Contains(logs, "--listen") {
		t.Errorf("a port in use: %d %s", code, logs)
	}
	if _, logs, code = stacktest.Output(t, s.config(), "run", "--listen", "9464"); code != 2 || !strings.Contains(logs, ":9464") {
		t.Errorf("a bare port: %d %s", code, logs)
	}
}

func TestLagFollowsThePartitions(t *testing.T) {
	s := newScene(t, 2)
	s.source = `"heartbeat.interval.ms": 200`
	first := runMonitored(t, s.config())
	first.waitFor("/metrics", http.StatusOK, `lag_records{partition="0"`, `lag_records{partition="1"`)
	second := runMonitored(t, s.config())
	stacktest.Eventually(t, func() error {
		for _, bridge := range []monitored{first, second} {
			if _, page := bridge.get("/metrics"); strings.Count(page, "lag_records{") != 1 {
				return fmt.Errorf("want the lag of one partition:\n%s", page)
			}
		}
		return nil
	})
}

func TestKafkaOutageIsNotReadyButAlive(t *testing.T) {
	s := newScene(t, 1)
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, s.topic.Name))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	broker := cluster.ListenAddrs()[0]
	config := strings.Replace(s.config(), s.topic.Broker, broker, 1)
	bridge := runMonitored(t, config)
	bridge.waitSum("kebridge_partition_lag_records", 0)
	cluster.Close()

	runMonitored(t, config).waitFor("/readyz", http.StatusServiceUnavailable, "waiting for Kafka", broker)
	bridge.waitFor("/readyz", http.StatusServiceUnavailable, "Kafka does not answer")
	bridge.waitFor("/healthz", http.StatusOK)
	if code := bridge.Terminate(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}
