package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

func (m monitored) reload(config string) {
	m.t.Helper()
	if err := os.WriteFile(m.configPath, []byte(config), 0o600); err != nil {
		m.t.Fatal(err)
	}
	m.Signal(syscall.SIGHUP)
}

func TestReloadLosesNothingAndSurvivesBadConfigs(t *testing.T) {
	s := newScene(t, 2)
	bridge := runMonitored(t, s.config())
	produced := 0
	produce := func() {
		s.topic.ProduceValues(numbered(produced, 100)...)
		produced += 100
	}
	produce()
	s.topic.WaitCommitted(s.group)

	s.sink = `"provenence": true`
	bridge.reload(s.config())
	bridge.WaitLog("sinkConfig.provenence: unknown setting")
	bridge.waitSum("kebridge_config_last_reload_successful", 0)

	refused := stacktest.NewIndex(t, s.index.Engine)
	s.sink = fmt.Sprintf(`"indexMappings": {%q: {"properties": {"n": {"type": "no_such_type"}}}}`, refused.Name)
	produce()
	bridge.reload(s.config())
	bridge.WaitLog("no_such_type")
	produce()
	s.topic.WaitCommitted(s.group)

	s.sink, s.transform = "", `"filters": [{"type": "append", "field": "edition", "value": "second"}]`
	bridge.reload(s.config())
	bridge.waitSum("kebridge_config_reloads_total", 1)
	produce()
	s.topic.WaitCommitted(s.group)

	s.wantCounts(produced, 0)
	if changed := s.index.Search(`{"query":{"match":{"edition":"second"}}}`).Get("hits.total.value").Int(); changed != 100 {
		t.Errorf("%d documents went through the new filter, want 100", changed)
	}
	bridge.waitSum("kebridge_config_last_reload_successful", 1)
	bridge.waitSum("kebridge_records_total", float64(produced))
	if code := bridge.Terminate(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestRotatedPasswordIsTakenUp(t *testing.T) {
	s := newScene(t, 1)
	var accepted atomic.Value
	engine, _ := url.Parse(s.index.Engine)
	forward := httputil.NewSingleHostReverseProxy(engine)
	guard := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != accepted.Load() {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(guard.Close)

	// Kubernetes writes each version of a secret to a new folder, and swaps a link.
	volume := t.TempDir()
	mount := func(password string) {
		version, next := t.TempDir(), filepath.Join(volume, "..data_tmp")
		for _, err := range []error{
			os.WriteFile(filepath.Join(version, "password"), []byte(password+"\n"), 0o600),
			os.Symlink(version, next), os.Rename(next, filepath.Join(volume, "..data")),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	mount("first-secret")
	accepted.Store("first-secret")
	if err := os.Symlink("..data/password", filepath.Join(volume, "password")); err != nil {
		t.Fatal(err)
	}
	s.sink = fmt.Sprintf(`"auth": {"username": "bridge", "password": "${file:%s/password}"}, "bulk": {"drainTimeout": "200ms"}`, volume)
	bridge := runMonitored(t, strings.Replace(s.config(), s.proxy.URL, guard.URL, 1))
	s.topic.ProduceValues(numbered(0, 10)...)
	s.topic.WaitCommitted(s.group)

	accepted.Store("second-secret")
	s.topic.ProduceValues(numbered(10, 10)...)
	bridge.waitFor("/readyz", http.StatusServiceUnavailable, "401")
	mount("second-secret")
	s.topic.WaitCommitted(s.group)
	s.wantCounts(20, 0)
	bridge.waitFor("/readyz", http.StatusOK)
	if logs := bridge.Logs(); strings.Contains(logs, "-secret") || strings.Count(logs, `"msg":"reloaded"`) != 1 {
		t.Errorf("want one reload, and no password in the log:\n%s", logs)
	}
}
