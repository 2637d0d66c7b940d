package expression_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

func message() *transform.Message {
	return &transform.Message{
		Position:  transform.Position{Topic: "shop.tasks", Partition: 3, Offset: 1842},
		Timestamp: time.Date(2024, 12, 31, 23, 30, 0, 0, time.FixedZone("", -3600)),
		Key:       []byte(`{"id":9007199254740993}`),
		Headers:   []transform.Header{{Key: "x-try", Value: []byte("1")}, {Key: "x-try", Value: []byte("2")}, {Key: "none"}},
		Body: gjson.Parse(`{"priority":3,"level":"high","big":9007199254740993,"huge":18446744073709551615,"price":1.10,` +
			`"ok":true,"off":false,"zero":0,"nothing":null,"@timestamp":"2024-03-01T00:30:00+01:00","a.b":"dotted","a":{"b":"nested"},` +
			`"log.origin":{"line":7},"user agent":"curl","*":"star","name":" Zo\u00eb ","tags":["x",null,7],"far":1e999999,"_id":"m1",` +
			`"changes":[{"field":"priority","to":3},{"field":"state","to":"done"}]}`),
	}
}

func TestConditions(t *testing.T) {
	for want, conditions := range map[bool][]string{
		true: {
			`$.priority > 2 && $topic == 'shop.tasks'`, `$.priority >= 3 and $.priority <= 3.0`, `1 < $.priority < 4`,
			`$.big == 9007199254740993`, `$.big > 9007199254740992`, `$.huge == 18446744073709551615`, `$.price == 1.1`,
			`$.far > 1e300`, `$.priority > -1`, `$.level < 'low'`, `$.missing != 1`, `$.level != 1`,
			`$.nothing == null`, `$.missing == nil`, `$.zero != null`, `exists($.off)`, `!exists($.nothing)`,
			`$.ok`, `$.zero`, `$.level`, `not $.off`, `$.missing || $.ok`, `true`, `{{ $.ok }}`,
			`$.level in ['low', 'high']`, `$.priority in [3.0]`, `$.level not in ['low']`, `7 in $.tags`, `'b' in $.a`,
			`$.tags contains 'x'`, `$.level contains 'ig'`, `$.level startsWith 'h'`, `$topic endsWith '.tasks'`,
			"$.level matches `^h\\w+$`", `($.missing ?? 5) == 5`, `$value.a?.b == 'nested'`, `$['a.b'] == 'dotted'`,
			`$key.id == $.big`, `$headers['x-try'] == '2'`, `number($headers['x-try']) > 1`, `$partition == 3 && $offset % 2 == 0`,
			`any($.changes, .field == 'priority' && .to == 3)`, `all($.changes, exists(.to))`, `any($.tags, # == 7)`,
			`$.off && 1 / 0 > 1 || $.ok`, `$.log.origin.line == 7`,
		},
		false: {
			`$.missing > 2`, `$.missing <= 2`, `$.level > 2`, `$.level <= 2`, `$.a.b.c.d == 1`, `$.priority == '3'`,
			`$.big == 9007199254740992`, `$.huge == 18446744073709551614`, `$.missing == $.absent`, `$.off`, `$.nothing`,
			`$.priority matches '3'`, `$.missing contains 'x'`, `$.level + 1 > 0`, `exists($headers.none)`,
			`any($.changes, .field == 'state' && .to == 3)`, `all($.missing, true)`, `exists($.level.h)`, `$.priority != 3`,
		},
	} {
		for _, text := range conditions {
			condition, err := expression.Scope{}.Condition(text)
			if err != nil {
				t.Errorf("%s: %v", text, err)
			} else if got, err := condition.Match(message()); got != want || err != nil {
				t.Errorf("%s = %v, %v; want %v", text, got, err, want)
			}
		}
	}
}

// Each reading of a number with a point allocates, so the allocations count the readings.
func TestALongNumberIsReadOnceForAWholeList(t *testing.T) {
	digits := strings.Repeat("7", 1000)
	msg := &transform.Message{Body: gjson.Parse(`{"n":` + digits + `.5,"list":[` + strings.Repeat("1,", 1000) + digits + `.50]}`)}
	condition, err := expression.Scope{}.Condition(`$.n in $.list`)
	if err != nil {
		t.Fatal(err)
	}
	allocations := testing.AllocsPerRun(1, func() {
		if found, err := condition.Match(msg); !found || err != nil {
			t.Errorf("got %v, %v", found, err)
		}
	})
	if allocations > 20 {
		t.Errorf("%.0f allocations", allocations)
	}
}

func TestARecordWithNothingMatchesNoComparison(t *testing.T) {
	for _, text := range []string{`$.priority > 2`, `exists($)`, `$key == ''`, `$key.id == 1`, `$timestamp < 1`} {
		condition, err := expression.Scope{}.Condition(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := condition.Match(&transform.Message{}); got || err != nil {
			t.Errorf("%s = %v, %v on a tombstone", text, got, err)
		}
	}
}

func TestTemplates(t *testing.T) {
	for text, want := range map[string]string{
		``: ``, `plain }} text`: `plain }} text`, `{{ '{{' }}{{ "}}" }}`: `{{}}`,
		`{{$topic}}/{{ $partition }}@{{ $offset }}`:                                              "shop.tasks/3@1842",
		`{{ $.big }} {{ $key.id }} {{ $.big + 1 }} {{ $.price }}`:                                "9007199254740993 9007199254740993 9007199254740994 1.10",
		`{{ 0.1 + 0.2 }} {{ 7 / 2 }} {{ -7 % 3 }} {{ -$.priority }}`:                             "0.3 3.5 -1 -3",
		`{{ 2 / 3 }} {{ $.price * 100 }} {{ $.level + '!' }}`:                                    "0.6666666666666667 110 high!",
		`{{ $key }} {{ $.a }} {{ $.ok }} {{ $.tags[2] }}`:                                        `{"id":9007199254740993} {"b":"nested"} true 7`,
		`{{ $['user agent'] }} {{ $['*'] }} {{ $['a.b'] }}`:                                      "curl star dotted",
		`{{ $.nothing ?? $.missing ?? 'a@b' }}`:                                                  "a@b",
		`{{ $.ok ? 'yes' : 'no' }}`:                                                              "yes",
		`logs-{{ date($timestamp, 'yyyy.MM.dd') }}`:                                              "logs-2025.01.01",
		`{{ $timestamp }} {{ date($timestamp) }}`:                                                "1735691400000 2025-01-01T00:30:00.000Z",
		`{{ $.@timestamp | date('yyyy.MM.dd') }}`:                                                "2024.02.29",
		`{{ date($['@timestamp'], 'UNIX') }}`:                                                    "1709249400",
		`{{ date($timestamp, 'yyyy.MM.dd', 'America/New_York') }}`:                               "2024.12.31",
		`{{ date('2025-01-01', 'ISO8601', '-05:00') }}`:                                          "2025-01-01T00:00:00.000-05:00",
		`{{ date($.level, 'yyyy') ?? 'undated' }}`:                                               "undated",
		`{{ upper(trim($.name)) }} {{ len($.name) }} {{ len($.tags) }} {{ len($.a) }}`:           "ZOË 5 3 1",
		`{{ replace($topic, '.', '-') }} {{ split($topic, '.')[1] }}`:                            "shop-tasks tasks",
		`{{ substring($.big, -4) }} {{ substring($.name, 1, 4) }}{{ substring($.level, 9, 2) }}`: "0993 Zoë",
	} {
		template, err := expression.CompileTemplate(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got, err := template.Render(message()); got != want || err != nil || template.String() != text {
			t.Errorf("%s = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestRenderErrorsNameTheExpressionAndNoValue(t *testing.T) {
	for text, want := range map[string]string{
		`a{{ $.missing }}`:     "{{ $.missing }} has no value in this message; give it a default with ??",
		`{{ $.nothing }}`:      "{{ $.nothing }} has no value in this message; give it a default with ??",
		`{{ date($.level) }}`:  "{{ date($.level) }} has no value in this message; give it a default with ??",
		`{{ $.big / $.zero }}`: "$.big / $.zero: division by zero",
		`{{ $.far + 1 }}`:      "$.far + 1: arithmetic takes numbers of at most 400 digits",
	} {
		template, err := expression.CompileTemplate(text)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := template.Render(message()); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestAKeyThatOnlyLooksLikeJSONHasNoFields(t *testing.T) {
	value, err := expression.CompileValue(`$key.id`)
	if err != nil {
		t.Fatal(err)
	}
	if got := value.Strings(&transform.Message{Key: []byte(`{"id":1`)}); got != nil {
		t.Errorf("got %q", got)
	}
}

func TestMistakesGiveTheirColumn(t *testing.T) {
	for _, c := range []struct {
		text   string
		column int
		cause  string
	}{
		{`é-{{ $.a = 1 }}`, 10, "compare with =="},
		{`{{ $.a }}-{{ $topc }}`, 14, `did you mean "$topic"`},
		{`{{ $.@a + level }}`, 11, "write $.level for a field"},
		{`{{ $.user-agent }}`, 11, "$['user-agent']"},
		{`x{{ $.a`, 2, "not closed"},
		{`{{ }}`, 3, "empty"},
		{`{{ $.a > }}`, 9, "ends too early"},
		{`{{ now() }}`, 4, "unknown function now"},
		{`{{ 1..9 }}`, 5, "not part of the language"},
		{`{{ lower() }}`, 4, "lower($.name)"},
		{`{{ $.a matches $.b }}`, 18, "fixed text"},
		{`{{ $.a matches '(' }}`, 16, "missing closing )"},
		{`{{ date($.a, 'yyyy.MM.DD') }}`, 14, `no "DD"`},
		{`{{ date($.a, 'yyyy', 'Paris') }}`, 22, "unknown zone"},
		{`{{ date($.a, '2006.01.02') }}`, 14, "not a date pattern"},
		{`{{ $error.filter }}`, 4, "only inside withOnFailure"},
		{`{{ $headers }}`, 4, "name a header"},
		{`{{ $topic.x }}`, 4, "has no fields"},
		{`{{ $.a[-1] }}`, 7, "position from 0"},
		{`{{ any($.a, # in $.b) }}`, 18, "only the element"},
		{`{{ not $.a == 1 }}`, 4, "binds tighter"},
	} {
		_, err := expression.CompileTemplate(c.text)
		if err == nil || !strings.HasPrefix(err.Error(), fmt.Sprintf("column %d of ", c.column)) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: got %v; want column %d and %q", c.text, err, c.column, c.cause)
		}
	}
}

func TestValueStrings(t *testing.T) {
	for text, want := range map[string][]string{
		`$.big`: {"9007199254740993"}, `$.tags`: {"x", "7"}, `$headers['x-try']`: {"2"}, `$.missing`: nil, `$.nothing`: nil,
	} {
		value, err := expression.CompileValue(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := value.Strings(message()); !slices.Equal(got, want) {
			t.Errorf("%s = %q, want %q", text, got, want)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, seed := range []string{
		`$.a[0].b ?? 'x'`, `any($.changes, .to > 1 ? #.field : -2.5e3)`, `$.@timestamp | date('yyyy')`,
		"$[$.a ? 1 : 2] matches `a`", `substring($key, -1, 99999999999999999999)`, "'\xff' + é @",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		template, err := expression.CompileTemplate("{{" + text + "}}")
		if err != nil {
			return
		}
		if rendered, err := template.JSON(expression.Env{Message: message()}); err == nil && !json.Valid([]byte(rendered)) {
			t.Errorf("%s gives %s", text, rendered)
		}
	})
}

func BenchmarkMatch(b *testing.B) {
	condition, err := expression.Scope{}.Condition(`$.priority > 2 && $topic == 'shop.tasks'`)
	if err != nil {
		b.Fatal(err)
	}
	for msg := message(); b.Loop(); {
		if matched, _ := condition.Match(msg); !matched {
			b.Fatal("no match")
		}
	}
}

func BenchmarkRenderDatedName(b *testing.B) {
	template, err := expression.CompileTemplate(`logs-{{ $.level }}-{{ date($timestamp, 'yyyy.MM.dd') }}`)
	if err != nil {
		b.Fatal(err)
	}
	for msg := message(); b.Loop(); {
		if _, err := template.Render(msg); err != nil {
			b.Fatal(err)
		}
	}
}

func ExampleCondition() {
	var index struct {
		If expression.Condition `json:"if"`
	}
	if err := conf.Decode([]byte(`{"if": "$.priority > 2"}`), &index); err != nil {
		panic(err)
	}
	for _, body := range []string{`{"priority":3}`, `{"priority":"high"}`, `{}`} {
		fmt.Println(index.If.Match(&transform.Message{Body: gjson.Parse(body)}))
	}
	// Output:
	// true <nil>
	// false <nil>
	// false <nil>
}

func ExampleTemplate_RenderWith() {
	template, err := expression.CompileTemplate("Team-{{ $.team }}")
	if err != nil {
		panic(err)
	}
	fmt.Printf("%q\n", template.Literals())
	fmt.Println(template.RenderWith(&transform.Message{Body: gjson.Parse(`{"team":"Blue"}`)}, strings.ToLower))
	// Output:
	// ["Team-" ""]
	// Team-blue <nil>
}

func ExampleValue_Strings() {
	value, err := expression.CompileValue("$.orders")
	if err != nil {
		panic(err)
	}
	fmt.Println(value.Strings(&transform.Message{Body: gjson.Parse(`{"orders":["a-1",9007199254740993]}`)}))
	// Output: [a-1 9007199254740993]
}
