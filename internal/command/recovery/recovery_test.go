package recovery_test

import (
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/replay"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/verify"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/twmb/franz-go/pkg/kadm"
)

const byKey = `"documentId":"key","tombstones":"delete"`

func TestVerifyAccountsForEachRecordAndRepairsOnlyWhatIsLost(t *testing.T) {
	s := newScene(t, "")
	s.run(`a {"n":0}`, `a {"lost":1}`, `a {"lost":2}`, `a not JSON`, `a`, `a {"lost":5}`)
	s.topic.ProduceValues(`{"unread":6}`)
	s.index.lose("lost")
	report := s.verify(verify.Options{}, "records=6 indexed=1 deadLettered=1 dropped=1 missing=3 uncommittedOffsets=1")
	if got := report.MissingRanges; len(got) != 2 || got[0].Range().String() != "orders/0@1-2" || got[1].Range().String() != "orders/0@5" {
		t.Errorf("missing: %v", got)
	}
	s.wantIndex(0, `{"n":0}`)

	s.verify(verify.Options{Repair: true, Ranges: []offsets.Range{report.MissingRanges[0].Range()}}, "records=2 indexed=2 repaired=2")
	s.wantIndex(2, `{"n":0}`, `{"lost":1}`, `{"lost":2}`)
}

func TestARepairWritesOnlyTheLastStateOfAnID(t *testing.T) {
	s := newScene(t, byKey)
	s.run(`a {"a":1}`, `b {"b":1}`, `c {"c":1}`, `a {"a":2}`, `b`)
	s.verify(verify.Options{}, "records=5 indexed=3 superseded=2")
	s.index.with(func() { s.index.sources["a"], s.index.sources["b"] = `{"a":1}`, `{"b":1}` })
	s.verify(verify.Options{Repair: true}, "records=5 indexed=3 superseded=2 repaired=2")
	s.wantIndex(2, `{"a":2}`, `{"c":1}`)
}

func TestARepairSaysWhatTheIndexRefused(t *testing.T) {
	s := newScene(t, "")
	s.run(`a {"odd":1}`)
	s.index.lose("odd")
	s.index.with(func() { s.index.refuses = "odd" })
	report := s.verify(verify.Options{Repair: true}, "records=1 deadLettered=1 repaired=1")
	if got := report.Unrepaired; len(got) != 1 || got[0].Reason != "the write failed: it has odd" {
		t.Errorf("unrepaired: %v", got)
	}
}

func TestReplayClearsWhatNowSucceedsAndKeepsTheRest(t *testing.T) {
	s := newScene(t, "")
	s.index.refuses = "odd"
	s.run(`a {"n":0}`, `a {"odd":1}`, `a not JSON`, `a {"odd":3}`)
	s.index.with(func() { s.index.refuses = "" })
	s.replay(replay.Options{DryRun: true, Reason: "ODD"}, "selected=2 stored=2")
	s.wantIndex(0, `{"n":0}`)

	report := s.replay(replay.Options{}, "selected=3 stored=2 failed=1")
	if got := report.Remaining; len(got) != 1 || got[0].Example != "orders/0@2" {
		t.Errorf("remaining: %v", got)
	}
	s.replay(replay.Options{}, "selected=1 failed=1")
	s.wantIndex(2, `{"n":0}`, `{"odd":1}`, `{"odd":3}`)
}

func TestReplayUndoesNoLaterWrite(t *testing.T) {
	s := newScene(t, byKey)
	s.index.refuses = "odd"
	s.run(`a {"odd":"a"}`, `b {"odd":"b"}`, `c {"odd":"c"}`, `a {"a":2}`, `b`)
	s.index.with(func() { s.index.refuses = "" })
	s.replay(replay.Options{}, "selected=3 stored=1 superseded=2")
	s.wantIndex(1, `{"a":2}`, `{"odd":"c"}`)
}

func TestReplayHoldsACopyThatALostDeleteMayHaveFollowed(t *testing.T) {
	s := newScene(t, byKey)
	s.index.refuses = "odd"
	s.run(`a {"odd":1}`, `b {"b":1}`)
	s.index.with(func() { s.index.refuses = "" })
	expired := kadm.Offsets{}
	expired.AddOffset("orders", 0, 2, -1)
	_, err := s.topic.Client.Admin.DeleteRecords(t.Context(), expired)
	must(t, err)

	s.replay(replay.Options{}, "selected=1 held=1")
	s.replay(replay.Options{OutOfOrder: true}, "selected=1 stored=1")
	s.wantIndex(1, `{"odd":1}`, `{"b":1}`)
}
