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

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/stacktest"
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
