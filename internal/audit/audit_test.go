package audit

import (
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// write reads "partition@offset@time action body" and options, as a write to one id of the user's own.
func write(text string) *flow.Item {
	words, record := strings.Fields(text), &flow.Record{Position: transform.Position{Topic: "t"}}
	var millis int64
	_, _ = fmt.Sscanf(words[0], "%d@%d@%d", &record.Partition, &record.Offset, &millis) // the time is optional
	record.Timestamp = time.UnixMilli(millis)
	it := &flow.Item{Document: transform.Document{Index: "i", ID: "k"}, Record: record, Ordered: true}
	it.Action = map[string]transform.Action{
		"index": transform.ActionIndex, "delete": transform.ActionDelete, "upsert": transform.ActionUpsert, "update": transform.ActionUpdate,
		"script": transform.ActionUpsert, "create": transform.ActionCreate,
	}[words[1]]
	if words[1] == "script" {
		it.Script = &pipeline.Script{}
	}
	for _, word := range words[2:] {
		switch name, value, _ := strings.Cut(word, "="); name {
		case "keeps":
			it.Unchanged = []string{value}
		case "routing":
			it.Routing = value
		case "version":
			it.Version = new(gjson.Parse(value).Int())
		case "ordinal":
			it.Ordinal = int32(gjson.Parse(value).Int())
		case "position":
			it.Ordered = false
		case "lettered":
		default:
			it.Body = word
		}
	}
	return it
}

func holding(state stored.State, content string, indices ...string) stored.Finding {
	found := stored.Finding{State: state, Content: content}
	for _, index := range indices {
		found.Docs = append(found.Docs, query.Hit{Index: index, ID: "k"})
	}
	found.Doc = &found.Docs[0]
	return found
}

func newLedger(t *testing.T, resends bool) *Ledger {
	ledger := NewLedger(slog.New(slog.DiscardHandler), resends)
	t.Cleanup(ledger.Close)
	return ledger
}

func TestVerdicts(t *testing.T) {
	absent, large := stored.Finding{State: stored.Absent}, `{"text":"`+strings.Repeat("x", 100)+`"}`
	differs := func(content string) stored.Finding { return holding(stored.Differs, content, "i") }
	newer, scatter := differs(`{"a":2}`), holding(stored.InPlace, "", "i-2", "i-1")
	newer.Signed, newer.Newer, scatter.Scattered = true, true, true
	type writes = []string
	for name, c := range map[string]struct {
		write  string
		found  stored.Finding
		others writes
		want   Verdict
		doubt  Doubt
		copies string
	}{
		"in place":                        {write: `0@5 index {}`, found: holding(stored.InPlace, "", "i"), want: Indexed},
		"lost":                            {write: `0@5 index {}`, found: absent, others: writes{`0@4 delete`}, want: Missing},
		"a letter":                        {write: `0@5 index {} lettered`, found: absent, want: DeadLettered},
		"deleted later":                   {write: `0@5 index {}`, found: absent, others: writes{`0@6 delete`}, want: Superseded},
		"skipped by a reset":              {write: `0@0 index {}`, found: absent, want: Unverifiable, doubt: BeforeTakeover},
		"the engine's id":                 {write: `0@5 index {} position`, want: Unverifiable, doubt: EngineID},
		"a script":                        {write: `0@5 script {}`, found: holding(stored.Opaque, "", "i"), want: Unverifiable, doubt: Reworked},
		"a lost update":                   {write: `0@5 index {"a":2}`, found: differs(`{"a":1}`), others: writes{`0@4 index {"a":1}`}, want: Missing},
		"a lost delete":                   {write: `0@5 delete`, found: differs(`{}`), want: Missing},
		"the later write is a letter":     {write: `0@5 index {}`, found: absent, others: writes{`0@6 index {} lettered`}, want: Missing},
		"a later part of the record":      {write: `0@5 index {"a":1}`, found: differs(`{}`), others: writes{`0@5 index {} ordinal=1`}, want: Superseded},
		"provenance names a later record": {write: `0@5 index {"a":1}`, found: newer, want: Superseded},
		"another routing":                 {write: `0@5 index {}`, found: absent, others: writes{`0@6 delete routing=r`}, want: Missing},
		"a lower version":                 {write: `0@5 index {} version=9`, found: absent, others: writes{`0@6 index {} version=3`}, want: Missing},
		"a column kept":                   {write: `0@5 index ` + large, found: newer, others: writes{`0@6 index {"a":2} keeps=text`}, want: Missing},
		"a column kept, and then written": {write: `0@5 index ` + large, found: newer, others: writes{`0@6 index {} keeps=text`, `0@7 index {}`}, want: Superseded},
		"merges set all its fields":       {write: `0@5 upsert {"a":1,"o":{"x.y":1}}`, found: absent, others: writes{`0@6 upsert {"a":2}`, `0@7 upsert {"o":null}`}, want: Superseded},
		"merges set some":                 {write: `0@5 upsert {"o":{"x.y":1}}`, found: absent, others: writes{`0@6 upsert {"o":{"x":{"y":2}}}`}, want: Missing},
		"later in another partition":      {write: `0@5@1 index {}`, found: absent, others: writes{`1@0@2 delete`}, want: Superseded},
		"earlier in another, and held":    {write: `0@5@2 index {}`, found: differs(`{"a":1}`), others: writes{`1@0@1 index {"a":1}`}, want: Superseded},
		"earlier in another, not held":    {write: `0@5@2 index {}`, found: differs(`{"a":3}`), others: writes{`1@0@1 index {"a":1}`}, want: Missing},
		"times that run backwards":        {write: `0@5@3 index {}`, found: absent, others: writes{`1@0@5 index {}`, `1@1@1 index {}`}, want: Missing},
		"a duplicate":                     {write: `0@5 index {} position`, found: holding(stored.InPlace, "", "i-1", "i-2"), want: Duplicated, copies: "i-2"},
		"a stale copy":                    {write: `0@5 index {}`, found: holding(stored.InPlace, "", "i-2", "i-1"), want: Stale, copies: "i-1"},
		"itself the stale copy":           {write: `0@5 index {}`, found: holding(stored.InPlace, "", "i-1", "i-2"), others: writes{`0@6 index {"a":1}`}, want: Indexed},
		"a copy has a higher version":     {write: `0@5 index {} version=3`, found: holding(stored.InPlace, "", "i-2", "i-1"), others: writes{`0@4 index {} version=9`}, want: Indexed},
		"a copy that a delete missed":     {write: `0@5 delete`, found: holding(stored.Differs, "{}", "i-1"), want: Stale, copies: "i-1"},
		"written again after the delete":  {write: `0@5 delete`, found: holding(stored.Differs, "{}", "i-1"), others: writes{`0@6 index {}`}, want: Superseded},
		"a copy with fields of its own":   {write: `0@5 upsert {}`, found: scatter, want: Stale},
	} {
		t.Run(name, func(t *testing.T) {
			it, ledger := write(c.write), newLedger(t, false)
			got, claim := Rule(Evidence{Item: it, Found: c.found, Lettered: strings.HasSuffix(c.write, "lettered"), Read: offsets.Range{From: 1, To: 9}})
			if claim != nil {
				ledger.Ask(it, claim, got, 0)
			}
			for _, other := range append(c.others, c.write) {
				ledger.Note(write(other), strings.HasSuffix(other, "lettered"))
			}
			if err := ledger.Answers(func(q *Question, answer Answer) { got = q.Ruling.Given(answer) }); err != nil {
				t.Fatal(err)
			}
			var copies string
			for _, doc := range got.Copies {
				copies += doc.Index
			}
			if got.Verdict != c.want || got.Doubt != c.doubt || copies != c.copies {
				t.Errorf("got %+v, want %+v", got, c)
			}
		})
	}
}

// document is a model of one id in the engine.
type document map[string]string

func (d document) apply(it *flow.Item) {
	if !flow.Merges(it.Action) {
		clear(d)
	}
	for key, value := range gjson.Parse(it.Body).ForEach {
		d[key.Str] = value.Raw
	}
}

// Whichever writes are sent again, and in whatever order the partitions of a batch land, no later write is undone.
func TestAPlanUndoesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		ledger, schedule := newLedger(t, true), NewSchedule(slog.New(slog.DiscardHandler))
		want, items := document{}, map[Ref]*flow.Item{}
		var story []string
		for n := range 12 {
			body := fmt.Sprintf(`{"f%d":%d,"g%d":%[2]d}`, random.IntN(3), n, random.IntN(3))
			story = append(story, fmt.Sprintf("%d@%d@%[2]d %s", random.IntN(3), n, []string{"delete", "index " + body, "upsert " + body, "upsert " + body, "upsert " + body}[random.IntN(5)]))
			it := write(story[n])
			want.apply(it)
			ledger.Note(it, false)
			if items[RefOf(it)] = it; random.IntN(3) == 0 {
				ledger.Ask(it, Evidence{Item: it}.ClaimAll(), Ruling{}, 0)
			}
		}
		got := maps.Clone(want)
		err := ledger.Plan(schedule, func(_ *Question, answer Answer) Choice { return Choice{Send: !answer.Superseded, Follow: true} })
		if err == nil {
			err = schedule.Batches(4, func(tasks []Task) error {
				turn := random.Perm(3)
				slices.SortStableFunc(tasks, func(a, b Task) int { return turn[a.Partition] - turn[b.Partition] })
				for _, task := range tasks {
					got.apply(items[task.Ref])
				}
				return nil
			})
		}
		if err != nil || !maps.Equal(got, want) {
			t.Fatalf("%v, want %v, %v, after\n%s", got, want, err, strings.Join(story, "\n"))
		}
	}
}

func TestAScriptFollowsOnlyIfItIsKnownToBeLost(t *testing.T) {
	ledger, schedule := newLedger(t, true), NewSchedule(slog.New(slog.DiscardHandler))
	first := write(`0@1 script {}`)
	ruling, claim := Rule(Evidence{Item: first, Found: stored.Finding{State: stored.Absent}, Read: offsets.Range{To: 3}})
	ledger.Ask(first, claim, ruling, 0)
	for offset := range 4 {
		ledger.Note(write(fmt.Sprintf("0@%d script {}", offset)), false)
	}
	var sent []string
	err := ledger.Plan(schedule, func(_ *Question, answer Answer) Choice { return Choice{Send: answer.LastScript == 3, Follow: true} })
	if err == nil {
		err = schedule.Batches(10, func(tasks []Task) error {
			for _, task := range tasks {
				sent = append(sent, fmt.Sprint(task.Offset, task.Follows))
			}
			return nil
		})
	}
	if err != nil || !slices.Equal(sent, []string{"1 false", "2 true"}) {
		t.Errorf("sent %q, %v", sent, err)
	}
}
