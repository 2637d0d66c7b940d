package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

func TestBackfillIndexesAPeriodBesideTheLiveGroup(t *testing.T) {
	s := newScene(t, 2)
	s.source = `"auto.offset.reset":"latest"`
	noon := time.Now().Add(-time.Hour).Truncate(time.Second)
	minute := func(n int) time.Time { return noon.Add(time.Duration(n) * time.Minute) }
	for n := range 10 {
		s.topic.Produce(&kgo.Record{Partition: int32(n % 2), Timestamp: minute(n), Value: fmt.Appendf(nil, `{"n":%d}`, n)})
	}
	live := s.run()
	s.topic.WaitCommitted(s.group)
	before := s.topic.Committed(s.group)

	out, logs, code := stacktest.Output(t, s.config(), "run", "--from", minute(3).Format(time.RFC3339), "--until", minute(7).Format(time.RFC3339), "--json")
	var got []int64
	for _, source := range s.index.Documents() {
		got = append(got, source.Get("n").Int())
	}
	if slices.Sort(got); code != 0 || gjson.Get(out, "stored").Int() != 4 || !slices.Equal(got, []int64{3, 4, 5, 6}) {
		t.Fatalf("exit code %d, documents %v\n%s%s", code, got, out, logs)
	}
	if out, logs, code = stacktest.Output(t, s.config(), "run", "--from", "earliest", "--until", "end"); code != 0 || !strings.Contains(out, "10 stored") {
		t.Fatalf("exit code %d\n%s%s", code, out, logs)
	}
	s.wantCounts(10, 0)
	if after := s.topic.Committed(s.group); !maps.Equal(before, after) || strings.Contains(live.Logs(), "giving up partitions") {
		t.Errorf("the group was disturbed: offsets %v, then %v", before, after)
	}
}

func TestAStoppedBackfillSaysWhatIsLeft(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"bulk":{"drainTimeout":"100ms"}`
	s.proxy.SetRule(faultproxy.Always(faultproxy.Fault{Hang: true}))
	s.topic.ProduceValues(numbered(0, 3)...)
	backfill := stacktest.Start(t, stacktest.Command(t, stacktest.Build(t, stack.MainPackage), s.config(), "run", "--from", "1h"))
	s.waitBulks(1)
	if code := backfill.Terminate(); code != 1 || !strings.Contains(backfill.Logs(), s.topic.Name+"/0@0-2") || len(s.topic.Committed(s.group)) != 0 {
		t.Errorf("exit code %d, offsets %v", code, s.topic.Committed(s.group))
	}
	for _, args := range [][]string{{"run", "--from", "yesterday"}, {"run", "--from", "1h", "--until", "2h"}} {
		if _, logs, code := stacktest.Output(t, s.config(), args...); code != 2 || !strings.Contains(logs, "--from") {
			t.Errorf("%v: exit code %d: %s", args, code, logs)
		}
	}
}

// produceThenLater writes pairs as produceKeyed does, and returns a time between the first and the later ones.
func (s *scene) produceThenLater(first []string, later ...string) string {
	s.produceKeyed(first...)
	between := time.Now().Add(time.Minute)
	for _, pair := range later {
		key, value, found := strings.Cut(pair, " ")
		record := &kgo.Record{Key: []byte(key), Timestamp: between.Add(time.Minute)}
		if found {
			record.Value = []byte(value)
		}
		s.topic.Produce(record)
	}
	return between.Format(time.RFC3339)
}

func TestBackfillUndoesNoLaterWrite(t *testing.T) {
	for action, want := range map[string]struct{ tally, a string }{
		"index":  {"stored=1 superseded=2", `a {"v":2,"new":true}`},
		"upsert": {"stored=2 superseded=1", `a {"v":2,"w":1,"new":true}`},
	} {
		t.Run(action, func(t *testing.T) {
			s := newScene(t, 1)
			s.sink = fmt.Sprintf(`"documentId":"key","tombstones":"delete","action":%q`, action)
			until := s.produceThenLater([]string{`a {"v":1,"w":1}`, `b {"v":1}`, `c {"v":1}`}, `a {"v":2}`, `b`, `d {"v":2}`)
			s.drain()
			s.transform = `"filters":[{"type":"append","field":"new","value":true}]`
			s.tally(0, want.tally, "run", "--until", until)
			s.wantSources(want.a, `c {"v":1,"new":true}`, `d {"v":2}`)

			s.index, s.transform = stacktest.NewIndex(t, s.index.Engine), ""
			s.tally(0, "stored=3", "run", "--until", until)
			s.wantSources(`a {"v":1,"w":1}`, `b {"v":1}`, `c {"v":1}`)

			lose(s.index, "*")
			s.tally(0, "stored=2 superseded=1", "run", "--until", until)
			s.wantSources(`a {"v":1,"w":1}`, `c {"v":1}`)
		})
	}
}

func TestBackfillDoesNotUndoARunningBridge(t *testing.T) {
	for name, source := range map[string]string{"in a filled index": "", "in an empty index": `"auto.offset.reset":"latest"`} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 2)
			s.source, s.sink = source, `"documentId":"key","tombstones":"delete"`
			s.produceKeyed(`a {"v":1}`, `b {"v":1}`, `c {"v":1}`)
			s.run()
			s.topic.WaitCommitted(s.group)
			release := make(chan struct{})
			backfill := s.startHeld(release, "run", "--from", "earliest")
			s.produceKeyed(`b`)
			s.topic.Produce(&kgo.Record{Partition: 1, Key: []byte("a"), Value: []byte(`{"v":2}`)})
			s.topic.WaitCommitted(s.group)
			close(release)
			if code := backfill.Wait(); code != 0 {
				t.Fatalf("exit code %d", code)
			}
			s.wantSources(`a {"v":2}`, `c {"v":1}`)
		})
	}
}
