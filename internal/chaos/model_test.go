package chaos

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/faultproxy"
)

// The ids of the small history below that come from a position.
const (
	firstID  = "t:0:a0::64cec15b"
	rescueID = "t:0:a1::9e9383cc"
	letterID = "t:0:a2::2ddfd50f"
)

func smallModel() *model {
	m := newModel()
	for offset, h := range []struct {
		fate       fate
		key, value string
	}{
		{stored, "", `{"seq":0,"price":1.50}`},
		{rescued, "", `{"seq":1,"amount":"plenty"}`},
		{deadLettered, "", `{"seq":2`},
		{stored, "kept", `{"seq":3}`},
		{stored, "gone", `{"seq":4}`},
		{stored, "kept", `{"seq":5}`},
		{deleted, "gone", ""},
	} {
		record := &kgo.Record{Topic: "t", Offset: int64(offset), Value: []byte(h.value)}
		if h.key != "" {
			record.Key = []byte(h.key)
		}
		m.apply(message{record, h.fate})
	}
	return m
}

func document(id, source string) entry { return documentEntry(id, gjson.Parse(source)) }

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
	copied := document("another id", first.content)
	for name, c := range map[string]struct {
		remove, add []entry
		want        Findings
	}{
		"nothing":                        {},
		"a lost document":                {remove: []entry{first}, want: Findings{Lost: []string{firstID}}},
		"a lost dead letter":             {remove: []entry{dead}, want: Findings{Lost: []string{dead.id}}},
		"a second copy":                  {add: []entry{copied}, want: Findings{Duplicated: []string{copied.id}}},
		"a second dead letter":           {add: []entry{dead}, want: Findings{Duplicated: []string{dead.id}}},
		"a copy that makes up the count": {[]entry{kept}, []entry{copied}, Findings{Lost: []string{"kept"}, Duplicated: []string{copied.id}}},
		"a number written anew":          {[]entry{first}, []entry{document(firstID, `{"seq":0,"price":1.5}`)}, Findings{Altered: []string{firstID}}},
		"a rescue with another original": {[]entry{rescued}, []entry{rescue(`"seq":1`, `{"seq":1}`)}, Findings{Altered: []string{rescueID}}},
		"a rescue with other fields":     {[]entry{rescued}, []entry{rescue(`"seq":9`, `{"seq":1,"amount":"plenty"}`)}, Findings{Altered: []string{rescueID}}},
		"a dead letter cut short":        {[]entry{dead}, []entry{letter(`{"seq"`)}, Findings{Altered: []string{dead.id}}},
		"an earlier write that won":      {[]entry{kept}, []entry{document("kept", `{"seq":3}`)}, Findings{Reordered: []string{"kept"}}},
		"a delete that did not hold":     {add: []entry{document("gone", `{"seq":4}`)}, want: Findings{Reordered: []string{"gone"}}},
		"a document from nowhere":        {add: []entry{document("stray", `{}`)}, want: Findings{Invented: []string{"stray"}}},
	} {
		t.Run(name, func(t *testing.T) {
			checker := newChecker(smallModel())
			intact := slices.DeleteFunc([]entry{first, rescued, dead, kept}, func(e entry) bool { return slices.Contains(c.remove, e) })
			for _, e := range append(intact, c.add...) {
				checker.observe(e)
			}
			got := checker.finish()
			if !reflect.DeepEqual(got, c.want) {
				t.Errorf("found %+v, want %+v", got, c.want)
			}
			if err, damaged := (Report{Findings: got}).Err(), c.remove != nil || c.add != nil; (err != nil) != damaged {
				t.Errorf("the report's error is %v", err)
			}
		})
	}
}

func TestOnlyASecondProcessProvesRedelivery(t *testing.T) {
	sent := func(process string, fault faultproxy.Fault) faultproxy.Exchange {
		return faultproxy.Exchange{Fault: fault, Bulk: faultproxy.Bulk{
			Header: map[string][]string{senderHeader: {process}}, Items: []faultproxy.Item{{ID: "a", Source: "{}"}},
		}}
	}
	l := newLedger()
	verdict := func() error { return Report{NeedsRedelivery: true, Redelivered: l.redelivered}.Err() }
	l.record([]faultproxy.Exchange{
		sent("1", faultproxy.Fault{DropAfter: true}), sent("1", faultproxy.Fault{}),
		sent("2", faultproxy.Fault{DropBefore: true}), sent("2", faultproxy.Fault{RefuseItems: map[int]faultproxy.Refusal{0: faultproxy.Overloaded()}}),
	})
	if err := verdict(); err == nil || !strings.Contains(err.Error(), "no message was delivered twice") {
		t.Errorf("after a retry and two writes that never arrived: %v", err)
	}
	l.record([]faultproxy.Exchange{sent("2", faultproxy.Fault{})})
	if err := verdict(); err != nil {
		t.Errorf("after a second process's write: %v", err)
	}
}
