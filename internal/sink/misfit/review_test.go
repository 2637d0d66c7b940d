package misfit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

func TestWhichValuesATypeChanges(t *testing.T) {
	for field, c := range map[string]struct{ exact, inexact string }{
		`"type":"long"`:   {`1 2.0 1e3 "7" 9007199254740993 9007199254740993.00 "x" true`, `0.99 "19.99" 1e-1 9007199254740993.5`},
		`"type":"float"`:  {`1.5 19.99 16777216 1e10 0.10000000149011612 1.2345678`, `16777217 123456790 0.30000000000000004 1e-60 "16777217"`},
		`"type":"double"`: {`16777217 9007199254740991 0.30000000000000004 1.50000000000000000000`, `9007199254740993 "9007199254740993" 0.123456789012345678`},
		`"type":"date"`:   {`1798899299411 0 1798899299411.5 "2027-01-02"`, `1798899299 "1798899299" 1798899299411502`},

		`"type":"date",` + DetectedMark:         {`1798899299411 "2027-01-02"`, `0 5.5 1798899299`},
		`"type":"date","format":"epoch_second"`: {`1798899299`, ``},
	} {
		m := ParseMapping(gjson.Parse(`{"properties":{"a":{"properties":{"b":{` + field + `}}}}}`))
		for values, want := range map[string]int{c.exact: 0, c.inexact: 1} {
			for value := range strings.FieldsSeq(values) {
				for _, spelling := range []string{`{"a":{"b":%s}}`, `{"a.b":[null,[%s]]}`, `{ "a" : [ {"\u0062" : %s } ] }`} {
					if got := m.Review(fmt.Sprintf(spelling, value)); len(got.Inexact) != want || want == 1 && (got.Inexact[0].Path != "a.b" || !got.Varies) {
						t.Errorf("%s in {%s}: %+v", value, field, got)
					}
				}
			}
		}
	}
}

func TestOnlyFieldsThatTheEngineWillMapAreNew(t *testing.T) {
	var got []string
	for _, f := range mapping().Review(`{"n":1,"loose":{"x":1},"raw":{"x":1},"geo":{"lat":1},"who":{"age":[1,2.5]},"a.b":"x\"","none":null,"empty":[]}`).New {
		got = append(got, fmt.Sprint(f.Path, "=", f.First, "/", f.Run))
	}
	if want := `[who.age=1/2 a={/0 a.b="x\""/0]`; fmt.Sprint(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// FuzzReview checks that any valid object can be reviewed, and that a field is listed once.
func FuzzReview(f *testing.F) {
	for _, seed := range []string{`{"n":[1.5,"2.5"," "],"at":"12345678x","who":{"a":{"a":1},"a.a":[{}]},"":{"":0}}`, `{"a":` + strings.Repeat(`{"a.a":`, 100) + `1` + strings.Repeat(`}`, 101)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		body, _, err := jsonscan.Object(text)
		if err != nil {
			return
		}
		listed := make(map[string]bool)
		for _, field := range mapping().Review(body).New {
			if listed[field.Path] {
				t.Fatalf("%s lists %s twice", body, field.Path)
			}
			listed[field.Path] = true
		}
	})
}
