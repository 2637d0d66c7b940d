package chaos

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
)

// The ids of the small history below that come from a position.
const (
	firstID  = "t:0:a0::64cec15b"
	rescueID = "t:0:a1::9e9383cc"
	letterID = "t:0:a2::2ddfd50f"
)

type happening struct {
	fate       fate
	key, value string
}

func modelOf(merged bool, history ...happening) *model {
	m := newModel(merged)
	for offset, h := range history {
		record := &kgo.Record{Topic: "t", Offset: int64(offset), Value: []byte(h.value)}
		if h.key != "" {
			record.Key = []byte(h.key)
		}
		m.apply(message{record, note{h.fate, new(fmt.Sprint("fault ", offset))}})
	}
	return m
}

func smallModel() *model {
	return modelOf(false,
		happening{stored, "", `{"seq":0,"price":1.50}`},
		happening{rescued, "", `{"seq":1,"amount":"plenty"}`},
		happening{deadLettered, "", `{"seq":2`},
		happening{stored, "kept", `{"seq":3}`},
		happening{stored, "gone", `{"seq":4}`},
		happening{stored, "kept", `{"seq":5}`},
		happening{deleted, "gone", ""},
	)
}

func document(id, source string) entry { return newModel(false).documentEntry(id, gjson.Parse(source)) }

// provenReport is that of a run in which every fault bit.
func provenReport(findings Findings) Report {
	return Report{Redelivered: 1, Late: 1, Rolls: true, Rollovers: 1, Clustered: true, LeadersMoved: 1, PrimariesMoved: 1, Findings: findings}
}

func rescue(kept, original string) entry {
	return document(rescueID, fmt.Sprintf(`{%s,"kebridge":{"rescued":{"original":%q}}}`, kept, original))
}

func letter(value string) entry {
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	return letterEntry(letterID+"@0a1b2c", gjson.Parse(`{"kebridge":{"deadLetter":{"valueBase64":"`+encoded+`"}}}`))
}

func TestTheCheckerCatchesEachKindOfDamage(t *testing.T) {
	first, kept := document(firstID, `{"seq":0,"price":1.50}`), document("kept", `{"seq":5}`)
	rescued, dead := rescue(`"seq":1`, `{"seq":1,"amount":"plenty"}`), letter(`{"seq":2`)
	copied := document("another id", first.parts[whole])
	for name, c := range map[string]struct {
		remove, add []entry
		want        Findings
	}{
		"nothing":                        {},
		"a lost document":                {remove: []entry{first}, want: Findings{Lost: []string{firstID}}},
		"a lost dead letter":             {remove: []entry{dead}, want: Findings{Lost: []string{dead.id}}},
		"a second copy":                  {add: []entry{copied}, want: Findings{Duplicated: []string{copied.id}}},
		"a copy in an earlier index":     {add: []entry{document("kept", `{"seq":3}`)}, want: Findings{Duplicated: []string{"kept"}}},
		"another key's document":         {[]entry{kept}, []entry{document("kept", `{"seq":4}`)}, Findings{Altered: []string{"kept"}}},
		"a second dead letter":           {add: []entry{dead}, want: Findings{Duplicated: []string{dead.id}}},
		"a copy that makes up the count": {[]entry{kept}, []entry{copied}, Findings{Lost: []string{"kept"}, Duplicated: []string{copied.id}}},
		"a number written anew":          {[]entry{first}, []entry{document(firstID, `{"seq":0,"price":1.5}`)}, Findings{Altered: []string{firstID}}},
		"a rescue with another original": {[]entry{rescued}, []entry{rescue(`"seq":1`, `{"seq":1}`)}, Findings{Altered: []string{rescueID}}},
		"a rescue with other fields":     {[]entry{rescued}, []entry{rescue(`"seq":9`, `{"seq":1,"amount":"plenty"}`)}, Findings{Altered: []string{rescueID}}},
		"a dead letter cut short":        {[]entry{dead}, []entry{letter(`{"seq"`)}, Findings{Altered: []string{dead.id}}},
		"an earlier write that won":      {[]entry{kept}, []entry{document("kept", `{"seq":3}`)}, Findings{Stale: []string{"kept"}}},
		"a delete that did not hold":     {add: []entry{document("gone", `{"seq":4}`)}, want: Findings{Resurrected: []string{"gone"}}},
		"a document from nowhere":        {add: []entry{document("stray", `{}`)}, want: Findings{Invented: []string{"stray"}}},
	} {
		t.Run(name, func(t *testing.T) {
			checker := newChecker(smallModel())
			intact := slices.DeleteFunc([]entry{first, rescued, dead, kept}, func(e entry) bool {
				return slices.ContainsFunc(c.remove, func(removed entry) bool { return removed.id == e.id })
			})
			for _, e := range append(intact, c.add...) {
				checker.observe(e)
			}
			got := checker.finish()
			if !reflect.DeepEqual(got, c.want) {
				t.Errorf("found %+v, want %+v", got, c.want)
			}
			if err, damaged := provenReport(got).Err(), c.remove != nil || c.add != nil; (err != nil) != damaged {
				t.Errorf("the report's error is %v", err)
			}
		})
	}
}

func TestTheCheckerFollowsMerges(t *testing.T) {
	m := modelOf(true,
		happening{stored, "k", `{"seq":0,"old":1}`},
		happening{deleted, "k", ""},
		happening{stored, "k", `{"seq":2,"price":1.50,"amount":2,"by":{"a":"\u00e9"}}`},
		happening{rescued, "k", `{"seq":3,"amount":"plenty","by":{"b":"x"}}`},
	)
	const kept = `"seq":3,"price":1.5,"by":{"b":"x","a":"é"}`
	rescue := func(kept, original string) string {
		return fmt.Sprintf(`{%s,"kebridge":{"rescued":{"original":%q}}}`, kept, "{"+original+`,"amount":"plenty"}`)
	}
	changed := func(old, by string) string {
		return rescue(strings.Replace(kept, old, by, 1), strings.Replace(kept, old, by, 1))
	}
	k := []string{"k"}
	for name, c := range map[string]struct {
		source string
		want   Findings
	}{
		"the merge, written anew":        {rescue(kept, kept), Findings{}},
		"an earlier state":               {`{"seq":2,"price":1.5,"amount":2,"by":{"a":"é"}}`, Findings{Stale: k}},
		"an earlier merge applied late":  {changed(`"seq":3`, `"seq":2`), Findings{Stale: k}},
		"a field from before the delete": {changed(`"seq":3`, `"seq":3,"old":1`), Findings{Stale: k}},
		"a merge that is missing":        {changed(`,"a":"é"`, ""), Findings{Lost: k}},
		"a number as text":               {changed(`1.5`, `"1.5"`), Findings{Altered: k}},
		"a rescue that kept too little":  {rescue(`"seq":3`, kept), Findings{Altered: k}},
	} {
		checker := newChecker(m)
		checker.observe(m.documentEntry("k", gjson.Parse(c.source)))
		got := checker.finish()
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: found %+v, want %+v", name, got, c.want)
		}
		if during, damaged := m.during(got), !reflect.DeepEqual(got, Findings{}); (during["fault 3"] == 1) != damaged {
			t.Errorf("%s: put down to %v", name, during)
		}
	}
}

func TestARunThatShowsTooLittleFails(t *testing.T) {
	for complaint, spoil := range map[string]func(*Report){
		"no message was delivered twice": func(r *Report) { r.Redelivered = 0 },
		"no write landed late":           func(r *Report) { r.Late = 0 },
		"never rolled over":              func(r *Report) { r.Rollovers = 0 },
		"no leader moved":                func(r *Report) { r.LeadersMoved = 0 },
		"no primary moved":               func(r *Report) { r.PrimariesMoved = 0 },
	} {
		report := provenReport(Findings{})
		spoil(&report)
		if err := report.Err(); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("got %v, want %q", err, complaint)
		}
	}
}

func TestTheLedgerCountsOnlyWhatBit(t *testing.T) {
	type landing struct {
		request         int
		process, source string
		status          int
	}
	for name, c := range map[string]struct {
		second            landing
		redelivered, late int
	}{
		"a retry":                            {landing{3, "1", "{1}", 200}, 0, 0},
		"a second process":                   {landing{3, "2", "{1}", 200}, 1, 0},
		"a second process that is refused":   {landing{3, "2", "{1}", 429}, 0, 0},
		"a late copy of the same write":      {landing{1, "1", "{1}", 200}, 0, 0},
		"a late write that the engine takes": {landing{1, "1", "{0}", 200}, 0, 1},
		"a late write that conflicts":        {landing{1, "1", "{0}", 409}, 0, 1},
		"a late write into a block":          {landing{1, "1", "{0}", 403}, 0, 0},
	} {
		l := newLedger(true, io.Discard)
		for _, w := range []landing{{2, "1", "{1}", 201}, c.second} {
			bulk := faultproxy.Bulk{Number: w.request, Header: http.Header{senderHeader: {w.process}}, Items: []faultproxy.Item{{ID: "a", Source: w.source}}}
			l.watch(bulk, faultproxy.Fault{}).Landed(faultproxy.Reply{Status: http.StatusOK, Body: fmt.Sprintf(`{"items":[{"index":{"status":%d}}]}`, w.status)})
		}
		if redelivered, late := l.counts(); redelivered != c.redelivered || late != c.late {
			t.Errorf("%s: %d redelivered and %d late", name, redelivered, late)
		}
	}
}

func TestEveryFaultIsScheduled(t *testing.T) {
	for seed := range uint64(5) {
		var names []string
		for _, s := range schedule(Options{Seed: seed, Rounds: 1}) {
			for _, f := range s {
				names = append(names, f.name)
			}
		}
		for _, f := range slices.Concat(blows(), refusals(), outages(false)) {
			if !slices.Contains(names, f.name) {
				t.Errorf("seed %d leaves out %s", seed, f.name)
			}
		}
	}
}
