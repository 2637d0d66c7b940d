package stack_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAMissingPrerequisiteIsNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := stack.StartKafka(t.Context(), stack.KafkaOptions{}); err == nil || !strings.Contains(err.Error(), "install a JDK") {
		t.Errorf("got %v", err)
	}
}

func TestKafkaWithASecondListenerSurvivesAKill(t *testing.T) {
	stacktest.NeedServers(t)
	t.Parallel()
	kafka, err := stack.StartKafka(t.Context(), stack.KafkaOptions{
		Listeners: map[string]string{"SECURE": "SASL_PLAINTEXT"},
		Properties: map[string]string{
			"sasl.enabled.mechanisms":                     "PLAIN",
			"listener.name.secure.plain.sasl.jaas.config": `org.apache.kafka.common.security.plain.PlainLoginModule required user_ada="secret";`,
		},
	})
	must(t, err)
	t.Cleanup(func() { must(t, kafka.Close()) })
	topic := stacktest.NewTopic(t, kafka.Addr, 1)
	secure := stacktest.Client(t, kafka.Listeners["SECURE"], kgo.SASL(plain.Auth{User: "ada", Pass: "secret"}.AsMechanism()))
	must(t, secure.ProduceSync(t.Context(), &kgo.Record{Topic: topic.Name, Value: []byte("kept")}).FirstErr())

	must(t, kafka.Restart(t.Context()))
	if records := topic.Records(); len(records) != 1 || string(records[0].Value) != "kept" {
		t.Errorf("after the restart: %v", records)
	}
}

func TestSecuredEngineSurvivesAPauseAndAKill(t *testing.T) {
	stacktest.NeedServers(t)
	t.Parallel()
	engine, err := stack.StartEngine(t.Context(), stack.DefaultEngine, stack.EngineOptions{Password: "changeme", Heap: "512m"})
	must(t, err)
	t.Cleanup(func() { must(t, engine.Close()) })
	if status, _ := stacktest.Request(t, http.MethodGet, engine.URL, ""); status != http.StatusUnauthorized {
		t.Errorf("without a password: %d", status)
	}
	index := stacktest.NewIndex(t, strings.Replace(engine.URL, "//", "//elastic:changeme@", 1))

	engine.Pause()
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	if _, _, err := client.Request(ctx, http.MethodGet, engine.URL, ""); err == nil {
		t.Error("a paused engine answered")
	}
	engine.Resume()
	index.Call(http.MethodPut, "/_doc/1", `{}`)

	must(t, engine.Restart(t.Context()))
	index.WaitCount(1)
}
