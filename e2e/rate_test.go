package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// A busy machine only makes a command slower, so these tests bound its time from below.

func TestCommandsKeepToARateLimit(t *testing.T) {
	const records, limit = 60, "40"
	s := newScene(t, 1)
	values := slices.Repeat([]string{`{"n":1}`}, records)
	file := filepath.Join(t.TempDir(), "orders.jsonl")
	if err := os.WriteFile(file, []byte(strings.Join(values, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	s.topic.ProduceValues(values...)
	s.sink = `"deadLetter":{"skip":["` + s.topic.Name + `/0@0-59"]}`
	s.drain()
	s.wantCounts(0, records)

	for _, args := range [][]string{{"replay"}, {"run", "--from", "earliest"}, {"import", file}} {
		began := time.Now()
		if _, stderr, code := stacktest.Output(t, s.config(), append(args, "--rate-limit", limit)...); code != 0 || time.Since(began) < 1300*time.Millisecond {
			t.Errorf("%v: exit code %d after %s\n%s", args, code, time.Since(began), stderr)
		}
	}
	s.wantCounts(2*records, 0)
}

func TestARateLimitKeepsTheBridgeInItsGroup(t *testing.T) {
	s := newScene(t, 2)
	values := slices.Repeat([]string{`{"n":1}`}, 400)
	s.topic.ProduceValues(values...)
	// The records outlast the poll interval, and fill the budget.
	s.source = `"max.poll.interval.ms":6000,"session.timeout.ms":6000`
	s.sink = `"bulk":{"rateLimit":50,"bufferBytes":65536}`
	began := time.Now()
	logs := s.drain()
	if s.wantCounts(len(values), 0); time.Since(began) < 7*time.Second || strings.Count(logs, "reading partitions") != 1 || s.sentAgain() > 0 {
		t.Errorf("after %s and %d repeats:\n%s", time.Since(began), s.sentAgain(), logs)
	}
}
