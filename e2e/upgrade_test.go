package e2e

import (
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
)

var releasedBinary = flag.String("released", "", "make testdata/upgrade again with the kebridge at this absolute path")

// The messages, as "key value". The mapping has no room for "extra", and a filter fails on "bad".
const (
	beforeUpgrade = `a {"n":0,"x":"one"}|b {"n":1}|a {"n":2}|b|c {"n":4,"extra":1.50}|d {"n":5,"bad":true}|e not JSON|f {"n":7}|` +
		`g {"n":8,"bad":true}|g {"n":9}|h {"n":10,"x":"é","extra":2}|i {"n":11}`
	afterUpgrade = `a {"x":"two"}|b {"n":13}|f|h {"n":15}`
	strictFields = `{"dynamic":"strict","properties":{"n":{"type":"long"},"x":{"type":"keyword"},"bad":{"type":"boolean"}}}`
)

// upgrade is a config, and what each command must say of the data that the release stored under it.
type upgrade struct {
	sink         string
	lettersTopic bool
	// found is what verify finds at first, and writtenOn what it finds after more messages.
	found, writtenOn setAside
	// replayed and unrescued are the counts of replay, without and with --rescued.
	replayed, unrescued string
	wantDocuments       []string
}

type setAside struct{ rescued, deadLettered int64 }

func upgrades() map[string]upgrade {
	const byKey = `"documentId":"key","tombstones":"delete"`
	positions := upgrade{
		sink:  `"documentId":"position"`,
		found: setAside{2, 3}, writtenOn: setAside{2, 3}, replayed: "stored=2 failed=1", unrescued: "stored=2",
	}
	for offset, pair := range strings.Split(beforeUpgrade+"|"+afterUpgrade, "|") {
		if _, value, _ := strings.Cut(pair, " "); strings.HasPrefix(value, "{") {
			positions.wantDocuments = append(positions.wantDocuments, fmt.Sprint(offset, " ", value))
		}
	}
	keys := upgrade{
		sink:  byKey,
		found: setAside{2, 3}, writtenOn: setAside{1, 3}, replayed: "stored=1 superseded=1 failed=1", unrescued: "stored=1",
		wantDocuments: []string{`a {"x":"two"}`, `b {"n":13}`, `c {"n":4,"extra":1.50}`, `d {"n":5,"bad":true}`, `g {"n":9}`, `h {"n":15}`, `i {"n":11}`},
	}
	versioned, inTopic := keys, keys
	versioned.sink += `,"version":"offset"`
	inTopic.lettersTopic = true
	// The release could not rescue an upsert, so it made dead letters of those two.
	upserts := upgrade{
		sink:  byKey + `,"action":"upsert"`,
		found: setAside{0, 5}, writtenOn: setAside{0, 5}, replayed: "stored=4 failed=1",
		wantDocuments: []string{
			`a {"n":2,"x":"two"}`, `b {"n":13}`, `c {"n":4,"extra":1.50}`, `d {"n":5,"bad":true}`, `g {"n":9,"bad":true}`, `h {"n":15,"x":"é","extra":2}`, `i {"n":11}`,
		},
	}
	return map[string]upgrade{"positions": positions, "keys": keys, "versioned": versioned, "letters-in-a-topic": inTopic, "upserts": upserts}
}

// TestUpgrade starts from what the binary of commit 1ad19e4 stored, as captured in testdata/upgrade.
func TestUpgrade(t *testing.T) {
	t.Parallel()
	for name, u := range upgrades() {
		t.Run(name, func(t *testing.T) {
			s := releasedScene(t, name, u)
			s.wantVerified(u.found)
			s.drain()
			if sent := s.proxy.Seen(); len(sent) > 0 {
				t.Errorf("the release's commit was not taken up: %v", sent[0].Items)
			}

			s.produceAtFixedTimes(afterUpgrade)
			s.drain()
			s.wantVerified(u.writtenOn)

			s.transform = ""
			loosen(s.index)
			s.tally(1, u.replayed, "replay")
			s.tally(0, u.unrescued, "replay", "--rescued")
			s.wantVerified(setAside{0, 1})
			s.wantUpgraded(u)

			// Today's ids are the release's, so reading everything again adds nothing.
			s.commitAt(0, "")
			s.drain()
			s.wantUpgraded(u)
			if !u.lettersTopic {
				s.wantCounts(len(u.wantDocuments), 1)
			}
		})
	}
}

// releasedScene has fixed names, since they are part of what is stored.
func releasedScene(t *testing.T, name string, u upgrade) *scene {
	t.Parallel()
	path, name := filepath.Join("testdata", "upgrade", name+".json"), "upgrade-"+name
	broker, engine := stacktest.Kafka(t), stacktest.Engine(t)
	s := &scene{
		t: t, topic: stacktest.CreateTopic(t, broker, name, 1, nil), group: name, index: stacktest.NamedIndex(t, engine, name),
		letters: stacktest.NamedIndex(t, engine, elastic.DeadLetterIndex(name)), proxy: faultproxy.Start(t, engine, nil),
		transform: failBad, sink: fmt.Sprintf(`%s,"indexMappings":{%q:%s}`, u.sink, name, strictFields),
	}
	var letters *stacktest.Topic
	if u.lettersTopic {
		letters = stacktest.CreateTopic(t, broker, name+"-letters", 1, nil)
		s.sink += fmt.Sprintf(`,"deadLetter":{"topic":%q}`, letters.Name)
	}
	s.produceAtFixedTimes(beforeUpgrade)
	if *releasedBinary != "" {
		released := stacktest.Start(t, stacktest.Command(t, *releasedBinary, s.config(), "run"))
		s.topic.WaitCommitted(s.group)
		released.Terminate()
		s.save(path, letters)
		t.Skip("captured ", path)
	}
	s.restore(path, letters)
	return s
}

// produceAtFixedTimes gives the records the timestamps that their position ids were made from.
func (s *scene) produceAtFixedTimes(messages string) {
	offset := s.topic.EndOffsets()[0]
	var records []*kgo.Record
	for i, pair := range strings.Split(messages, "|") {
		key, value, found := strings.Cut(pair, " ")
		records = append(records, &kgo.Record{Key: []byte(key), Timestamp: time.Unix(1_700_000_000+offset+int64(i), 0)})
		if found {
			records[i].Value = []byte(value)
		}
	}
	s.topic.Produce(records...)
}

// wantVerified has verify account for every record.
func (s *scene) wantVerified(want setAside) {
	s.t.Helper()
	stdout, stderr, exit := stacktest.Output(s.t, s.config(), "verify", "--json")
	count := func(name string) int64 { return gjson.Get(stdout, name).Int() }
	inOrder := count("indexed") + count("superseded") + count("dropped")
	if got := (setAside{count("rescued"), count("deadLettered")}); exit != 0 || got != want || inOrder+got.rescued+got.deadLettered != s.topic.EndOffsets()[0] {
		s.t.Fatalf("verify exits with %d, want 0 and %+v:\n%s%s", exit, want, stdout, stderr)
	}
}

// wantUpgraded takes position ids in their order, which is that of their offsets.
func (s *scene) wantUpgraded(u upgrade) {
	s.t.Helper()
	want := slices.Clone(u.wantDocuments)
	if ids := slices.Sorted(maps.Keys(s.index.Documents())); len(ids) == len(want) && strings.HasPrefix(ids[0], s.topic.Name) {
		for i, id := range ids {
			want[i] = id + " " + strings.SplitN(want[i], " ", 2)[1]
		}
	}
	s.wantSources(want...)
}
