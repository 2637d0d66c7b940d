package e2e

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
)

// sceneOnBroker is newScene for a broker of the test's own. It leaves the test as parallel as it was.
func sceneOnBroker(t *testing.T, broker *stack.Kafka, source string) *scene {
	t.Helper()
	s := sceneOnTopic(t, stacktest.NewTopic(t, broker.Addr, 2))
	s.source = source
	return s
}

func sceneOnTopic(t *testing.T, topic *stacktest.Topic) *scene {
	t.Helper()
	engine := stacktest.Engine(t)
	s := &scene{t: t, topic: topic, group: stacktest.Name(t), index: stacktest.NewIndex(t, engine)}
	s.letters = stacktest.NamedIndex(t, engine, elastic.DeadLetterIndex(s.group))
	s.proxy = faultproxy.Start(t, engine, nil)
	return s
}

// The cases share one broker, and one outage, because each start takes seconds.
func TestOnABrokerOfItsOwn(t *testing.T) {
	stacktest.NeedServers(t)
	t.Parallel()
	broker, err := stack.StartKafka(t.Context(), stack.KafkaOptions{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = broker.Close() })

	for _, protocol := range groupProtocols()[1:] {
		t.Run("a pattern for every topic/"+protocol.name, func(t *testing.T) {
			testPatternForEveryTopic(t, sceneOnBroker(t, broker, protocol.source))
		})
	}
	t.Run("an outage", func(t *testing.T) { testBrokerOutage(t, broker) })
}

func testPatternForEveryTopic(t *testing.T, s *scene) {
	letters := stacktest.NewTopic(t, s.topic.Broker, 1)
	s.sink = `"deadLetter":{"topic":"` + letters.Name + `"}`
	values := numbered(0, 10)
	beginTransaction(t, s.topic, values)(kgo.TryCommit) // which fills a second internal topic
	s.topic.ProduceValues("not JSON")
	bridge := s.runOn("^.*")
	s.topic.WaitCommitted(s.group)
	later := deal(s.topic, 2, numbered(10, 10))
	s.topic.WaitCommitted(s.group)
	wantCleanStop(t, bridge)

	s.wantBodies(values, later)
	if count := len(letters.Records()); count != 1 {
		t.Errorf("%d dead letters, want 1: a record of an internal topic or a dead letter was read", count)
	}
	commits, err := s.topic.Client.Admin.FetchOffsets(t.Context(), s.group)
	if err != nil || len(commits) != 1 {
		t.Errorf("the group has commits for %v (%v), want its one topic", commits.Partitions().Topics(), err)
	}
}

func testBrokerOutage(t *testing.T, broker *stack.Kafka) {
	// Each bridge has a write in flight when the broker dies, and so something to commit.
	type busyBridge struct {
		*scene
		process *stacktest.Process
		release func()
	}
	values, later := numbered(0, 100), numbered(100, 100)
	startBusy := func(source string) busyBridge {
		s := sceneOnBroker(t, broker, source)
		deal(s.topic, 2, values)
		b := busyBridge{scene: s, release: s.holdBulks(), process: s.run()}
		s.waitBulks(1)
		return b
	}
	var survivors, stopped []busyBridge
	for _, protocol := range groupProtocols() {
		survivors, stopped = append(survivors, startBusy(protocol.source)), append(stopped, startBusy(protocol.source))
	}
	idle := startBusy("")
	idle.release()
	idle.topic.WaitCommitted(idle.group)
	early := sceneOnBroker(t, broker, "")
	deal(early.topic, 2, values)

	restart := func() {
		if broker.Exited() {
			if err := broker.Restart(context.Background()); err != nil {
				t.Fatal(err)
			}
		}
	}
	t.Cleanup(restart) // the topics are deleted after it
	broker.Kill()
	for _, b := range append(survivors, stopped...) {
		b.release()
	}
	waiting, impatient := early.run(), early.run()
	waiting.WaitLog("waiting for Kafka")
	impatient.WaitLog("waiting for Kafka")

	// The drain, the last commit and the close each have a bound, and these add up to less.
	const stopBound = 20 * time.Second
	leaving := []*stacktest.Process{impatient, idle.process}
	for _, b := range stopped {
		leaving = append(leaving, b.process)
	}
	codes := make(chan int, len(leaving))
	for _, process := range leaving {
		go func() { codes <- process.Stop(stopBound) }()
	}
	for range leaving {
		if code := <-codes; code != 0 {
			t.Errorf("exit code %d after SIGTERM without a broker", code)
		}
	}

	restart()
	for _, b := range append(survivors, busyBridge{scene: early, process: waiting}) {
		deal(b.topic, 2, later)
		b.topic.WaitCommitted(b.group)
		wantCleanStop(t, b.process)
		b.wantBodies(values, later)
	}
	for _, b := range stopped {
		if logs := b.process.Logs(); !strings.Contains(logs, "will be read again") {
			t.Errorf("the log does not say that the last commit failed:\n%s", logs)
		}
		b.wantNothingCommitted()
	}
}
