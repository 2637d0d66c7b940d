package inspect

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/commitnote"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/tidwall/gjson"
)

func TestSummary(t *testing.T) {
	for source, want := range map[string]string{
		`{"@timestamp":"x","a":{"b":1.50,"c":"two words"},"d":[1,2],"e":"","kebridge":{"trace":["t"]}}`: `a.b=1.50 a.c="two words" d=[1,2] e=""`,
		`{"a":["\u5c71\\u5c71",1],"b":"\u5c71"}`:                                                        `a=["山\\u5c71",1] b=山`,
		`{"a":{"b":{"c":{"d":{"e":1}}}}}`:                                                               `a.b.c.d={"e":1}`,
		`{"text":"<a/>","kebridge":{"deadLetter":{"format":1}}}`:                                        `<a/>`,
		`{"a":"` + strings.Repeat("é", 999) + `","b":1}`:                                                "a=" + strings.Repeat("é", 199) + "…",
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
		status := Status{Time: time.Unix(second, 0), Kafka: &Progress{Instances: 1, Lag: lag, Partitions: []Partition{{End: end, Lag: lag}}}}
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

func TestAPartitionThatStandsStillDoesNotCatchUp(t *testing.T) {
	for name, c := range map[string]struct {
		instances int
		stuck     *commitnote.Stuck
		seconds   int64
		want      bool
	}{"moving": {1, nil, 4, true}, "no instance": {0, nil, 4, false}, "stuck": {1, &commitnote.Stuck{}, 4, false}, "frozen": {1, nil, 14, false}} {
		var status Status
		meter := Meter{}
		for second, lag := range []int64{9000, 50, 50} {
			status = Status{
				Time:  time.Unix([]int64{0, 2, c.seconds}[second], 0),
				Kafka: &Progress{Instances: c.instances, Lag: lag, Partitions: []Partition{{End: 9000, Lag: lag, Stuck: c.stuck}}},
			}
			meter.Measure(&status)
		}
		if got := status.Kafka.Rates.CatchUpSeconds != nil; got != c.want {
			t.Errorf("%s: catches up is %t", name, got)
		}
	}
}

func TestAnAdvisedWordStaysOneWord(t *testing.T) {
	b := &Bridge{Name: "a, b", Flags: []string{"--config", "my config.json"}}
	const want = `kebridge trace --config 'my config.json' --pipeline a,b -- '-it'\''s $HOME'`
	if got := b.advise("", operand([]string{"trace"}, "-it's $HOME")...).Command; got != want {
		t.Errorf("got %s", got)
	}
}

func TestAdviceNamesAnIndexAsTheConfigDoes(t *testing.T) {
	b := &Bridge{Indices: []string{"shop", "shop-*", "api-v2", "logs-*"}}
	for index, want := range map[string]string{
		"shop-v2": "shop", "shop-000002": "shop", "shop-2027.01.04": "shop-2027.01.04", "shop-2027.01.04-v2": "shop-2027.01.04",
		"api-v2": "api-v2", ".ds-logs-web-2027.01.04-000001": "logs-web", ".ds-logs-web-000001": "logs-web",
	} {
		if got := b.nameOf(index); got != want {
			t.Errorf("%s: got %s, want %s", index, got, want)
		}
	}
}

func TestSlips(t *testing.T) {
	v := vocabulary{types: map[string][]string{"amount": {"long"}, "event": {"text"}, "user.email": {"text"}, "labels": {"flattened"}}}
	for typed, want := range map[string]string{
		`amonut:>100`: `amount:>100`, `-evnet=refund`: `-event:refund`, `amount>=5 or email:(a b)`: `amount:>=5 OR user.email:(a b)`,
		`"event=refund" labels.x:1 _id:7 token=abc nothing:1`: `"event=refund" labels.x:1 _id:7 token=abc nothing:1`,
	} {
		if got := v.mend(typed, new(Found)); got != want {
			t.Errorf("%s became %s", typed, got)
		}
	}
	for typed, want := range map[string]string{
		`a:"x`: "quote is not closed", `(a ")"`: "parenthesis is not closed", `a AND`: "AND lacks", `a:`: "a: has no value",
		`a:[1 2`: "a range", `path:/api`: "slash", `at:12:30`: "colon",
	} {
		if got := syntaxSlip(typed); !strings.Contains(got, want) {
			t.Errorf("%s: %s", typed, got)
		}
	}
}

func TestLettersInATopicMatchByWords(t *testing.T) {
	l := topicLetter{words: "k-1\npayment 4799 failed"}
	for text, want := range map[string]bool{``: true, `4799 AND Payment`: true, `479`: false, `"4799 failed" -refund`: true, `-failed`: false, `k-1`: true} {
		if got := letterMatcher(text)(l); got != want {
			t.Errorf("%s: %t", text, got)
		}
	}
	for _, text := range []string{`a OR b`, `n:1`, `pay*`, `(a b)`, `/a/`} {
		if letterMatcher(text) != nil {
			t.Errorf("%s was taken for words", text)
		}
	}
}

func TestOnlyTheNewestLettersOfALongTopicAreRead(t *testing.T) {
	if got := newestOffsets([]offsets.Range{{To: 100}, {From: 200, To: 204}}, 9); !slices.Equal(got, []offsets.Range{{From: 94, To: 100}, {From: 200, To: 204}}) {
		t.Errorf("got %v", got)
	}
}
