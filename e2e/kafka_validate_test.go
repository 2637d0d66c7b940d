package e2e

import (
	"fmt"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

func TestValidateFindsWhatKeepsABridgeOutOfItsGroup(t *testing.T) {
	s := newScene(t, 1)
	want := func(source, subject, status string, words ...string) {
		t.Helper()
		s.source = source
		wantFinding(t, s.config(), subject, status, words...)
	}
	group := "group " + s.group
	want(`"auto.offset.reset":"error"`, group, "failed", s.topic.Name+"/0 has no committed offset")
	want(`"session.timeout.ms":3000000,"max.poll.interval.ms":3000000`, group, "failed", "session.timeout.ms", "1800000")
	want(`"group.protocol":"consumer","group.remote.assignor":"sticky"`, group, "failed", "group.remote.assignor", "uniform")
	want(`"group.protocol":"consumer","group.remote.assignor":"range"`, group, "ok")

	// Kafka takes a dot and an underscore for the same.
	taken := stacktest.CreateTopic(t, s.topic.Broker, s.group+".status", 1, nil)
	for topic, status := range map[string]string{s.group + "_status": "failed", taken.Name + "2": "warning"} {
		want(fmt.Sprintf(`"statusTopic":%q`, topic), "topic "+topic, status, "does not exist")
	}

	s.source = ""
	s.topic.ProduceValues("{}")
	s.run()
	s.topic.WaitCommitted(s.group)
	want(`"auto.offset.reset":"error"`, group, "ok")
	want(`"partition.assignment.strategy":"cooperative-sticky"`, group, "failed", `"range"`, "stop them all")
}
