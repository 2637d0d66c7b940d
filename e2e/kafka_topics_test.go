package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// runOn starts a bridge that subscribes to these names and patterns, in place of the scene's topic.
func (s *scene) runOn(topics ...string) *stacktest.Process {
	s.t.Helper()
	quoted := make([]string, len(topics))
	for i, topic := range topics {
		quoted[i] = strconv.Quote(topic)
	}
	return stacktest.Run(s.t, strings.Replace(s.config(), fmt.Sprintf("[%q]", s.topic.Name), "["+strings.Join(quoted, ",")+"]", 1))
}

func TestTopicsThatAppearLaterAreRead(t *testing.T) {
	t.Parallel()
	for _, protocol := range groupProtocols() {
		t.Run(protocol.name, func(t *testing.T) {
			s := newScene(t, 1)
			s.source = protocol.source
			present := deal(s.topic, 1, numbered(0, 10))
			bridge := s.runOn(s.topic.Name, s.group+"-named", "^"+s.group+"-match-", "^(?:"+s.group+`)-\d+$`)
			s.topic.WaitCommitted(s.group)

			deal(stacktest.CreateTopic(t, s.topic.Broker, "no-"+s.group+"-match-a", 1, nil), 1, numbered(1000, 10))
			named := stacktest.CreateTopic(t, s.topic.Broker, s.group+"-named", 2, nil)
			matched := stacktest.CreateTopic(t, s.topic.Broker, s.group+"-match-a", 2, nil)
			byName, byPattern := deal(named, 2, numbered(10, 10)), deal(matched, 2, numbered(20, 10))
			numeral := stacktest.CreateTopic(t, s.topic.Broker, s.group+"-2027", 1, nil)
			byClass := deal(numeral, 1, numbered(30, 10))
			for _, topic := range []*stacktest.Topic{named, matched, numeral} {
				topic.WaitCommitted(s.group)
			}
			wantCleanStop(t, bridge)
			s.wantBodies(present, byName, byPattern, byClass)
		})
	}
}

func TestATopicRecreatedUnderARunningBridgeIsReadWhole(t *testing.T) {
	eachProtocol(t, 1, func(t *testing.T, s *scene) {
		values := deal(s.topic, 1, numbered(0, 40))
		bridge := s.run()
		s.topic.WaitCommitted(s.group)
		// The second topic stays below the old offset, and the third has outgrown it when the bridge next looks.
		for _, count := range []int{10, 100} {
			bridge.Pause()
			s.recreateTopic()
			values = append(values, deal(s.topic, 1, numbered(len(values), count))...)
			bridge.Resume()
			s.index.WaitCount(len(values))
			s.waitOffset(int64(count))
		}
		wantCleanStop(t, bridge)
		s.wantBodies(values)
	})
}

func TestATopicRecreatedUnderAStoppedBridgeIsReadWhole(t *testing.T) {
	s := newScene(t, 1)
	// The same values at the same offsets: only the ids keep them from overwriting the earlier ones.
	var generations [][]string
	for _, count := range []int{20, 5, 50} {
		generations = append(generations, deal(s.topic, 1, numbered(0, count)))
		s.drain()
		s.wantBodies(generations...)
		s.recreateTopic()
	}
}

// A bridge that has not yet noticed the new topic commits the old one's offset to it, and may then be killed.
func TestACommitForAnEarlierTopicIsNotTrusted(t *testing.T) {
	s := newScene(t, 1)
	old := deal(s.topic, 1, numbered(0, 20))
	s.drain()
	stale, err := s.topic.Client.Admin.FetchOffsets(t.Context(), s.group)
	if err != nil {
		t.Fatal(err)
	}
	s.recreateTopic()
	outgrown := deal(s.topic, 1, numbered(20, 50))
	if err := s.topic.Client.Admin.CommitAllOffsets(t.Context(), s.group, stale.Offsets()); err != nil {
		t.Fatal(err)
	}
	if logs := s.drain(); !strings.Contains(logs, "a topic was recreated") {
		t.Error("the log does not say that the topic was recreated")
	}
	s.wantBodies(old, outgrown)
}

// MirrorMaker 2 copies records to a topic with another id, and the group's commits with their metadata.
func TestACommitThatWasCopiedToAMirrorIsTrusted(t *testing.T) {
	s := newScene(t, 1)
	read := deal(s.topic, 1, numbered(0, 20))
	s.drain()
	commits, err := s.topic.Client.Admin.FetchOffsets(t.Context(), s.group)
	if err != nil {
		t.Fatal(err)
	}
	copied := commits[s.topic.Name][0].Offset
	s.topic = stacktest.CreateTopic(t, s.topic.Broker, "primary."+s.topic.Name, 1, nil)
	deal(s.topic, 1, read[5:]) // retention had taken the first five
	unread := deal(s.topic, 1, numbered(20, 10))
	copied.Topic, copied.At, copied.LeaderEpoch = s.topic.Name, 15, 7 // an epoch that this log never had
	if err := s.topic.Client.Admin.CommitAllOffsets(t.Context(), s.group, kadm.OffsetsList{copied}.Offsets()); err != nil {
		t.Fatal(err)
	}
	if out, logs, _ := stacktest.Output(t, s.config(), "status", "--json"); !strings.Contains(strings.ReplaceAll(out, " ", ""), `"lag":10`) {
		t.Errorf("status does not give a lag of 10:\n%s%s", out, logs)
	}
	s.drain()
	s.wantBodies(read, unread)
}

func TestTheBridgesOwnTopicsAreCreatedAgain(t *testing.T) {
	s := newScene(t, 1)
	letters, events := stacktest.NewTopic(t, s.topic.Broker, 1), stacktest.NewTopic(t, s.topic.Broker, 1)
	s.source = fmt.Sprintf(`"kafkaLoggingEvents":{"sendInformation":true,"topic":%q}`, events.Name)
	s.sink = fmt.Sprintf(`"deadLetter":{"topic":%q}`, letters.Name)
	s.topic.ProduceValues("not JSON")
	bridge := s.run()
	s.topic.WaitCommitted(s.group)
	letters.Delete()
	events.Delete()
	s.topic.ProduceValues("nor this")
	s.topic.WaitCommitted(s.group)
	wantCleanStop(t, bridge)
	for topic, want := range map[*stacktest.Topic]string{letters: "nor this", events: s.topic.Name} {
		if records := withNewClient(t, topic).Records(); len(records) == 0 || !strings.Contains(string(records[0].Value), want) {
			t.Errorf("%s holds %d records, and none with %q", topic.Name, len(records), want)
		}
	}
}
