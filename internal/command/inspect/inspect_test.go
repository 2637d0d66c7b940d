package inspect

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/tidwall/gjson"
)

func TestSummary(t *testing.T) {
	for source, want := range map[string]string{
		`{"@timestamp":"x","a":{"b":1.50,"c":"two words"},"d":[1,2],"e":"","kebridge":{"trace":["t"]}}`: `a.b=1.50 a.c="two words" d=[1,2] e=""`,
		`{"a":{"b":{"c":{"d":{"e":1}}}}}`:                        `a.b.c.d={"e":1}`,
		`{"text":"<a/>","kebridge":{"deadLetter":{"format":1}}}`: `<a/>`,
		`{"a":"` + strings.Repeat("é", 999) + `","b":1}`:         "a=" + strings.Repeat("é", 199) + "…",
	} {
		if got := documentOf(query.Hit{Source: gjson.Parse(source)}).Summary; got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", source, got, want)
		}
	}
}

func TestTimeInTheWrongUnitStillPrints(t *testing.T) {
	doc := documentOf(query.Hit{Source: gjson.Parse(`{"kebridge":{"kafka":{"topic":"t","offset":7,"timestamp":1772438400000000}}}`)})
	if text, err := json.Marshal(doc); err != nil || gjson.GetBytes(text, "offset").Int() != 7 {
		t.Fatalf("%s, %v", text, err)
	}
}

func TestRecreatedTopicGivesTwoSteps(t *testing.T) {
	var docs []Document
	for _, hit := range []query.Hit{{Index: "a", ID: "t:0:a1:2:ff"}, {Index: "a", ID: "t:0:a1:1:ee"}, {Index: "b", ID: "t:0:a1:2:ff"}} {
		docs = append(docs, documentOf(hit))
	}
	if steps := stepsOf(docs); len(steps) != 2 || len(steps[0].Places) != 1 || len(steps[1].Places) != 2 {
		t.Fatalf("%#v", steps)
	}
}

func TestCopyUnderItsOwnIDJoinsItsMessage(t *testing.T) {
	var docs []Document
	for _, hit := range []query.Hit{{Index: "latest", ID: "k"}, {Index: "all", ID: "t:0:a2:2:ff"}, {Index: "all", ID: "t:0:a1:1:ff"}} {
		hit.Source = gjson.Parse(`{"n":1}`)
		docs = append(docs, documentOf(hit))
	}
	if steps := stepsOf(docs); len(steps) != 2 || steps[1].Offset != 2 || len(steps[1].Places) != 2 {
		t.Fatalf("%#v", steps)
	}
}

func TestMeter(t *testing.T) {
	meter := Meter{}
	measure := func(second, end, lag int64) string {
		status := Status{Time: time.Unix(second, 0), Kafka: &Progress{Lag: lag, Partitions: []Partition{{End: end, Lag: lag}}}}
		meter.Measure(&status)
		text, _ := json.Marshal(status.Kafka.Rates)
		return string(text)
	}
	for _, step := range [][2]string{
		{measure(0, 1000, 1000), `null`},
		{measure(10, 1100, 800), `{"produced":10,"consumed":30,"catchUpSeconds":40}`},
		{measure(50, 1500, 1200), `{"produced":10,"consumed":0,"catchUpSeconds":null}`},
		{measure(90, 0, 0), `{"produced":0,"consumed":0,"catchUpSeconds":0}`},
		{measure(900, 50, 0), `null`},
	} {
		if step[0] != step[1] {
			t.Errorf("got %s, want %s", step[0], step[1])
		}
	}
}

func TestAMessageIsDatedByItsOwnTime(t *testing.T) {
	for _, source := range []string{`{"@timestamp":1728029700000}`, `{"@timestamp":1728029700}`, `{"timestamp":7,"time":"2024-10-04T08:15:00Z"}`} {
		if got := documentOf(query.Hit{Source: gjson.Parse(source)}).Time; got.Unix() != 1728029700 {
			t.Errorf("%s: %s", source, got)
		}
	}
}

func TestTheMovedFieldsOfPipelinesAddUp(t *testing.T) {
	var sum Tally
	sum.add(Tally{Fields: []MovedField{{"level", 2}}, MoreFields: true})
	sum.add(Tally{Fields: []MovedField{{"level", 3}, {"user", 1}}})
	if !slices.Equal(sum.Fields, []MovedField{{"level", 5}, {"user", 1}}) || !sum.MoreFields {
		t.Errorf("got %+v", sum)
	}
}
