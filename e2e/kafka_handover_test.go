package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

const awaitingRequests = "waiting for requests in flight"

// busy starts a bridge whose one request is held, with more records behind it.
func (s *scene) busy() (bridge *stacktest.Process, values []string, release func()) {
	s.t.Helper()
	s.sink = `"bulk":{"drainTimeout":"100ms","concurrency":1,"maxBytes":65536}`
	release, values = s.holdBulks(), deal(s.topic, 2, numbered(0, 4000))
	bridge = s.run()
	s.waitBulks(1)
	return bridge, values, release
}

func TestAPartitionIsKeptUntilItsRequestIsAnswered(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		source string
		signal syscall.Signal
	}{
		"a stop":      {quickClassic, syscall.SIGTERM},
		"a reload":    {`"group.protocol":"consumer"`, syscall.SIGHUP},
		"a rebalance": {source: quickClassic},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 2)
			s.source = c.source
			first, values, release := s.busy()
			if c.signal != 0 {
				first.Signal(c.signal)
				first.WaitLog(awaitingRequests)
			}
			second := s.run()
			first.WaitLog(awaitingRequests)
			stacktest.Eventually(t, func() error { return s.hasMembers(2) })
			if requests := len(s.proxy.Seen()); requests != 1 || strings.Contains(second.Logs(), "reading partitions") {
				t.Fatalf("%d requests, or a new owner, before the first request was answered", requests)
			}
			release()
			s.topic.WaitCommitted(s.group)
			s.wantBodies(values)
			if repeats := s.sentAgain(); repeats > 0 {
				t.Errorf("%d documents were sent twice", repeats)
			}
		})
	}
}

func (s *scene) hasMembers(want int) error {
	classic, _ := s.topic.Client.Admin.DescribeGroups(s.t.Context(), s.group)
	modern, _ := s.topic.Client.Admin.DescribeConsumerGroups(s.t.Context(), s.group)
	if got := len(classic[s.group].Members) + len(modern[s.group].Members); got != want {
		return fmt.Errorf("the group has %d members, want %d", got, want)
	}
	return nil
}

func TestASecondSignalEndsTheWaitForARequest(t *testing.T) {
	s := newScene(t, 2)
	bridge, _, _ := s.busy()
	bridge.Signal(syscall.SIGTERM)
	bridge.WaitLog(awaitingRequests)
	stacktest.Eventually(t, func() error {
		if bridge.Signal(syscall.SIGTERM); !bridge.Exited() {
			return fmt.Errorf("process %d still runs", bridge.PID())
		}
		return nil
	})
	if code := bridge.Wait(); code != -1 {
		t.Errorf("exit code %d, want an end by the signal", code)
	}
	s.wantNothingCommitted()
}
