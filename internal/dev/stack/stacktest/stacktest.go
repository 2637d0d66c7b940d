// Package stacktest has what end-to-end tests share. Its helpers fail the test on any error, and
// remove what they create when it ends.
//
// The servers come from `go run ./internal/dev/cmd/stack exec -- go test ./...`. Without them,
// Kafka, Engine and EachEngine skip the test.
package stacktest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
)

// Patience bounds every wait. It is generous, since only a failing test uses it up.
const Patience = 90 * time.Second

// Kafka returns the broker's host:port.
func Kafka(t testing.TB) string {
	t.Helper()
	addr := variable(t, stack.KafkaVariable)
	must(t, checkLoopback(addr))
	return addr
}

// NeedServers skips a test that starts servers of its own, unless the run has servers anyway.
func NeedServers(t testing.TB) {
	t.Helper()
	variable(t, stack.KafkaVariable)
}

// Engine returns the URL of the first engine.
func Engine(t testing.TB) string {
	t.Helper()
	return engines(t)[0].url
}

// EachEngine runs test as a subtest for every engine. Tests that use it are named TestEngines…,
// so that `make test-engines` runs them on the other releases too.
func EachEngine(t *testing.T, test func(t *testing.T, name, url string)) {
	t.Helper()
	for _, engine := range engines(t) {
		t.Run(engine.name, func(t *testing.T) { test(t, engine.name, engine.url) })
	}
}

type engine struct{ name, url string }

func engines(t testing.TB) []engine {
	t.Helper()
	list, err := parseEngines(variable(t, stack.EnginesVariable))
	must(t, err)
	return list
}

func parseEngines(text string) ([]engine, error) {
	var list []engine
	for pair := range strings.SplitSeq(text, ",") {
		name, address, _ := strings.Cut(pair, "=")
		parsed, err := url.Parse(address)
		if err != nil || parsed.Host == "" {
			return nil, fmt.Errorf("%s: %q is not name=url", stack.EnginesVariable, pair)
		}
		if err := checkLoopback(parsed.Host); err != nil {
			return nil, err
		}
		list = append(list, engine{name, address})
	}
	return list, nil
}

func variable(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Skipf("%s is not set: `make test` starts the servers", name)
	}
	return value
}

// checkLoopback keeps tests, which delete topics and indices, away from servers that matter.
func checkLoopback(addr string) error {
	host, _, err := net.SplitHostPort(addr)
	if err != nil || (host != "localhost" && !net.ParseIP(host).IsLoopback()) {
		return fmt.Errorf("tests only use a loopback host:port, not %q", addr)
	}
	return nil
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Name returns a new name, made from the test's, that is valid for a topic, group or index.
func Name(t testing.TB) string {
	stem := notInName.ReplaceAllString(strings.ToLower(t.Name()), "-")
	return fmt.Sprintf("%.40s-%.8s", stem, strings.ToLower(rand.Text()))
}

// Eventually polls check until it returns nil, and fails with its last error after Patience.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %s: %v", Patience, err)
		}
		time.Sleep(pause)
	}
}

// patient returns a context for one call. Unlike t.Context, it also works during cleanup.
func patient() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), Patience)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
