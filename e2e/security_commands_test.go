package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// servers is a set of those that a command talks to, or that a config cannot use.
type servers int

const (
	toKafka servers = 1 << iota
	toEngine
)

// outage is what is wrong with a config's servers, and the words that show a command has met it.
type outage struct {
	of    servers
	cause string
}

// wantNoSecretFromCommands runs the commands side by side, each to its end or until it has met the outage.
func wantNoSecretFromCommands(t *testing.T, config, topic string, down outage) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "messages.jsonl")
	if err := os.WriteFile(file, []byte(`{"n":3}`), 0o600); err != nil {
		t.Fatal(err)
	}
	commands := []struct {
		needs servers
		args  []string
		// result is part of the output when all is well.
		result string
	}{
		{toKafka | toEngine, []string{"status"}, "Dead letters: 1"},
		{toKafka | toEngine, []string{"status", "--json"}, `"committed":3`},
		{toEngine, []string{"search", "--json"}, "dead-lettered"},
		{toEngine, []string{"trace", "2"}, "n=2"},
		{toKafka, []string{"trace", "--json", topic + "/0/2"}, "dead-lettered"},
		{toKafka | toEngine, []string{"verify"}, "records verified"},
		{toKafka | toEngine, []string{"replay"}, "still failing"},
		{toKafka, []string{"preview", "--last", "3", "--explain", "--json"}, "with a dead letter: 1"},
		{toEngine, []string{"import", file}, "1 stored"},
		{toKafka | toEngine, []string{"run", "--until", "end"}, "2 stored"},
	}
	processes := make([]*stacktest.Process, len(commands))
	for i, command := range commands {
		processes[i] = keepRunning(t, config, command.args...)
	}
	wantNoSecretFromPage(t, config, down)
	for i, process := range processes {
		switch {
		case down.of == 0:
			process.WaitLog(commands[i].result)
			process.Wait()
		case commands[i].needs&down.of != 0:
			process.WaitLog(down.cause)
			process.Terminate()
		default:
			process.Wait()
		}
		wantNoSecret(t, process.Logs())
	}
}

// wantNoSecretFromPage asks for all that the page shows, with a token that is a secret too.
func wantNoSecretFromPage(t *testing.T, config string, down outage) {
	t.Helper()
	const token = secretMarker + "-of-the-page"
	server := keepRunning(t, config, "ui", "--listen", "127.0.0.1:0", "--token", token)
	server.WaitLog("/\n")
	address := regexp.MustCompile(`The page is at http://(\S+)/`).FindStringSubmatch(server.Logs())[1]
	var shown strings.Builder
	for _, path := range []string{"/", "/api/status", "/api/holdings", "/api/histogram?period=1h", "/api/search", "/api/trace?id=2"} {
		status, body := monitored{t: t, address: "u:" + token + "@" + address}.get(path)
		if down.of == 0 && status != http.StatusOK {
			t.Errorf("%s: status %d: %s", path, status, body)
		}
		fmt.Fprintln(&shown, body)
	}
	if !strings.Contains(shown.String(), down.cause) {
		t.Errorf("the page does not show %q:\n%s", down.cause, &shown)
	}
	server.Terminate()
	wantNoSecret(t, shown.String()+server.Logs())
}

// wantNoSecretFromBridge reads what a running bridge serves, stops it, and reads its log.
func wantNoSecretFromBridge(t *testing.T, bridge monitored) {
	t.Helper()
	bridge.waitFor("/metrics", http.StatusOK, "kebridge_build_info")
	for _, path := range []string{"/metrics", "/healthz", "/readyz"} {
		_, body := bridge.get(path)
		wantNoSecret(t, body)
	}
	answer, _ := bridge.health("--ready")
	bridge.Terminate()
	wantNoSecret(t, answer+bridge.Logs())
}
