package filter_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

const log4j = `{
	"type": "grok",
	"pattern": "%{TIMESTAMP_ISO8601:logdate} %{LOGLEVEL:loglevel} %{GREEDYDATA:message}",
	"source": "message",
	"overwrite": "message",
	"withOnFailure": [{"type": "append", "field": "$.exceptionMessage", "value": "{{ $error.exceptionMessage }}"}]
}`

func TestLog4j(t *testing.T) {
	const dated = log4j + `,{"type":"date","field":"logdate","target":"@timestamp"},{"type":"exclude","fields":"logdate"}`
	const line, failed = `{"message":"2024-10-04 12:00:01,250 ERROR Boom\n\tat a.B.c(B.java:1)"}`,
		`{"message":"garbage","exceptionMessage":"field \"message\" does not match the grok pattern"}`
	const parsed = `{"message":"Boom\n\tat a.B.c(B.java:1)","logdate":"2024-10-04 12:00:01,250","loglevel":"ERROR"}`
	check(t, []example{
		{log4j, line, parsed},
		{strings.Replace(log4j, `"pattern"`, `"match"`, 1), line, parsed},
		{log4j, `{"message":"garbage"}`, failed},
		{dated, line, `{"message":"Boom\n\tat a.B.c(B.java:1)","loglevel":"ERROR","@timestamp":"2024-10-04T12:00:01.250Z"}`},
		{dated, `{"message":"garbage"}`, failed},
	})
}

func TestFailureHandling(t *testing.T) {
	const halfDone, next = `{"type":"convert","name":"n","field":"a","to":"long"`, `,{"type":"append","field":"next","value":1}`
	const body = `{"a":["1","x"]}`
	note := func(template string) string {
		return `"withOnFailure":[{"type":"append","field":"e","value":"` + template + `"}]`
	}
	check(t, []example{
		{halfDone + `}` + next, body, `fails: filter "n" (filters[0])`},
		{halfDone + `,"ignoreFailure":true}` + next, body, `{"a":["1","x"],"next":1}`},
		{halfDone + `,"ignoreFailure":true,` + note(`{{ $error.filter }} {{ $error.exceptionClassName }}`) + `}` + next, body,
			`{"a":["1","x"],"e":"n ConvertFilterError"}`},
		{halfDone + `,` + note(`x`) + `}` + next, `{"a":"1"}`, `{"a":1,"next":1}`},
		{halfDone + `,"withOnFailure":[{"type":"drop"}]}`, body, ``},
		{halfDone + `,` + note(`{{ $.missing }}`) + `}`, body, `fails: filter "append" (filters[0].withOnFailure[0])`},
		{`{"type":"fail","if":true,"message":"one","withOnFailure":[{"type":"fail","message":"two",` + note(`{{ $error.exceptionStacktrace }}`) + `}]}`, `{}`,
			`{"e":"FailFilterError: two\n\tat fail (filters[0].withOnFailure[0])\nwhile handling FailFilterError: one\n\tat fail (filters[0])"}`},
	})
}

func TestResume(t *testing.T) {
	const (
		tag  = `{"type":"append","field":"tags","value":"{{ $error.filter }}"}`
		next = `,{"type":"append","field":"next","value":1}`
	)
	failing := func(name, handler string) string {
		return `{"type":"fail","if":"true","name":"` + name + `","resume":true,"withOnFailure":[` + handler + `]}`
	}
	check(t, []example{
		{failing("one", tag) + "," + failing("two", tag) + next, `{}`, `{"tags":["one","two"],"next":1}`},
		{failing("outer", failing("inner", tag)+","+tag) + next, `{}`, `{"tags":["inner","outer"],"next":1}`},
		{failing("outer", `{"type":"fail","name":"ends","withOnFailure":[`+tag+`]}`) + next + `,{"type":"exclude","fields":"ssn"}`, `{"ssn":1}`, `{"tags":"ends"}`},
		{failing("one", `{"type":"fail","message":"again"}`) + next, `{}`, `fails: again`},
		{`{"type":"json","merge":true,"resume":true,"withOnFailure":[` + tag + `]},{"type":"mask","fields":"ssn"}`, `{"message":"{\"ssn\":\"S3CRET"}`, `fails: may then hold`},
	})
}

func TestJSONOverwritesAll(t *testing.T) {
	const body = `{"stream":"stdout","log":"{\"stream\":\"a\"}"}`
	for overwrite, want := range map[string]string{`true`: `"a"`, `"*"`: `"a"`, `["str*"]`: `"a"`, `false`: `["stdout","a"]`} {
		check(t, []example{{`{"type":"json","source":"log","merge":true,"overwrite":` + overwrite + `}`, body, `{"stream":` + want + `}`}})
	}
}

func TestAFilterStopsAtTheMostValues(t *testing.T) {
	for _, f := range []string{`"split","field":"message"`, `"split","field":"message","pattern":",+"`, `"kv","fieldSplit":","`, `"csv"`} {
		in := filter.Input{Message: message(t, `{"message":"a=1,b=2,c=3"}`)}
		for in.MaxValues = 2; in.MaxValues <= 3; in.MaxValues++ {
			_, err := compile(t, `{"type":`+f+`}`).ApplyTo(&in, filter.Watcher{}, nil)
			if refused := strings.Contains(fmt.Sprint(err), "more than 2 values"); refused != (in.MaxValues == 2) || !refused && err != nil {
				t.Errorf("%s with a limit of %d: %v", f, in.MaxValues, err)
			}
		}
	}
}

func TestWatcher(t *testing.T) {
	chain := compile(t, `{"type":"drop","if":"false"},{"type":"json","name":"parse","ignoreFailure":true},
		{"type":"explode","source":"a"},{"type":"drop","if":"$.a == 1"}`)
	var got []string
	watch := filter.Watcher{
		Ignored: func(err *filter.Error) { got = append(got, "ignored "+err.Filter) },
		Step: func(s filter.Step) {
			line := fmt.Sprintf("%s skipped=%v failed=%v dropped=%v %s>%s", s.Filter, s.Skipped, s.Err != nil, s.Dropped, s.Before, s.After)
			got = append(got, strings.NewReplacer(" skipped=false", "", " failed=false", "", " dropped=false", "", `,"message":"x"`, "").Replace(line))
		},
	}
	if _, err := chain.Apply(message(t, `{"a":[1,2],"message":"x"}`), watch, nil); err != nil {
		t.Fatal(err)
	}
	want := []string{
		`drop skipped=true {"a":[1,2]}>{"a":[1,2]}`, `parse failed=true {"a":[1,2]}>{"a":[1,2]}`, `ignored parse`,
		`explode {"a":[1,2]}>{"a":1}`, `drop dropped=true {"a":1}>`, `explode {"a":[1,2]}>{"a":2}`, `drop skipped=true {"a":2}>{"a":2}`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestApplyAppends(t *testing.T) {
	earlier := []filter.Result{{Body: "earlier"}}
	var empty filter.Chain
	if got, err := empty.Apply(message(t, `{"a":1}`), filter.Watcher{}, earlier); err != nil || len(got) != 2 || got[1].Body != `{"a":1}` || empty.Len() != 0 {
		t.Errorf("the zero chain gives %v, %v", got, err)
	}
	chain := compile(t, `{"type":"explode","source":"a"},{"type":"fail","if":"$.a == 2"}`)
	if got, err := chain.Apply(message(t, `{"a":[1,2]}`), filter.Watcher{}, earlier); err == nil || !slices.Equal(got, earlier) {
		t.Errorf("a failure gives %v, %v", got, err)
	}
	if got, err := chain.Apply(transform.Message{}, filter.Watcher{}, nil); err != nil || !slices.Equal(got, []filter.Result{{}}) {
		t.Errorf("a tombstone gives %v, %v", got, err)
	}
}

func TestConcurrentUse(t *testing.T) {
	chain := compile(t, log4j+`,{"type":"mask","fields":"u.id","key":"0123456789abcdef"},{"type":"explode","source":"a"}`)
	var group sync.WaitGroup
	for i := range 8 {
		msg := message(t, fmt.Sprintf(`{"message":"2024-10-04 12:00:0%d INFO hi","u":{"id":%[1]d},"a":[1,%[1]d]}`, i))
		want, err := chain.Apply(msg, filter.Watcher{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		group.Go(func() {
			for range 200 {
				if got, err := chain.Apply(msg, filter.Watcher{}, nil); err != nil || !slices.Equal(got, want) {
					t.Errorf("got %v, %v; want %v", got, err, want)
					return
				}
			}
		})
	}
	group.Wait()
}

func TestAllMistakesAtOnce(t *testing.T) {
	var filters []string
	var want [][2]string
	for i, c := range [][3]string{
		{`"grok"`, "", "must be a filter"},
		{`{}`, ".type", "is missing"},
		{`{"type":"renam"}`, ".type", `did you mean "rename"`},
		{`{"type":"grok","pattern":"%{NOPE}"}`, ".pattern", "unknown pattern NOPE"},
		{`{"type":"grok","pattern":"a","match":"b"}`, ".match", "keep one"},
		{`{"type":"grok","patterns":["a","%{INT:n:date}"]}`, ".patterns[1]", "unknown type"},
		{`{"type":"json","ignoreFailur":true}`, ".ignoreFailur", `did you mean "ignoreFailure"`},
		{`{"type":"json","merge":true,"target":"a"}`, ".merge", "keep one"},
		{`{"type":"json","withOnFailure":"other"}`, ".withOnFailure", "must be a list"},
		{`{"type":"json","withOnFailure":[{"type":"append","field":"a","value":"{{ $error.mesage }}"}]}`, ".withOnFailure[0].value", "column 4"},
		{`{"type":"json","if":"$.a = 1"}`, ".if", "column 5"},
		{`{"type":"json","if":""}`, ".if", "empty"},
		{`{"type":"json","invert":true}`, ".invert", "no condition"},
		{`{"type":"append","field":"a","value":"{{ $error.filter }}"}`, ".value", "only inside withOnFailure"},
		{`{"type":"append","field":"$key","value":1}`, ".field", "not a field of the message's value"},
		{`{"type":"append","field":"a"}`, ".value", "is missing"},
		{`{"type":"rename","field":"a.*","target":"b"}`, ".field", "cannot hold a *"},
		{`{"type":"exclude","fields":[]}`, ".fields", "is missing"},
		{`{"type":"exclude","fields":["a","b[0].c"]}`, ".fields[1]", "no position"},
		{`{"type":"exclude","fields":["[user][ssn]"]}`, ".fields[0]", "not a field"},
		{`{"type":"exclude","fields":["**.ssn"]}`, ".fields[0]", "not a field"},
		{`{"type":"exclude","fields":["{{ $.a }}"]}`, ".fields[0]", "not a field"},
		{`{"type":"mask","fields":"a","method":"hash"}`, ".key", "at least 16"},
		{`{"type":"mask","fields":"a","key":"S3CRET"}`, ".key", "at least 16"},
		{`{"type":"mask","fields":"a","pattern":"("}`, ".pattern", "missing closing"},
		{`{"type":"convert","field":"a","to":"intger"}`, ".to", `did you mean "integer"`},
		{`{"type":"convert","field":"a","to":"long","default":"x"}`, ".default", "a whole number"},
		{`{"type":"date","field":"a","formats":["yyyy-mm-dd"]}`, ".formats[0]", "MM is the month"},
		{`{"type":"date","field":"a","timezone":"Mars/Olympus"}`, ".timezone", "unknown zone"},
		{`{"type":"drop"}`, ".if", "would drop every message"},
		{`{"type":"fail","if":"true","message":"{{ $.a }}"}`, ".message", "plain text"},
		{`{"type":"block","if":"true"}`, ".filters", "is missing"},
		{`{"type":"block","filters":[{"type":"json"}],"else":[{"type":"json"}]}`, ".else", "has no if"},
		{`{"type":"block","if":"true","filters":[{"type":"json"}],"else":[{"type":"rename","field":"a"}]}`, ".else[0].target", "is missing"},
		{`{"type":"block","filters":[{"type":"drop"}]}`, ".filters[0].if", "would drop every message"},
		{`{"type":"json","resume":true}`, ".resume", "there is none"},
		{`{"type":"append","field":"a","value":1,"secret":false}`, ".secret", "only for the filters that hide"},
		{`{"type":"dedot","separator":"."}`, ".separator", "without a dot"},
	} {
		filters, want = append(filters, c[0]), append(want, [2]string{fmt.Sprintf("[%d]%s", i, c[1]), c[2]})
	}
	err := new(filter.Chain).UnmarshalJSON([]byte("[" + strings.Join(filters, ",") + "]"))
	problems, _ := errors.AsType[conf.Problems](err)
	if len(problems) != len(want) || strings.Contains(err.Error(), hidden) {
		t.Fatalf("want %d problems, got:\n%v", len(want), err)
	}
	for i, problem := range problems {
		if problem.Path != want[i][0] || !strings.Contains(problem.Message, want[i][1]) {
			t.Errorf("got %s; want %q", problem, want[i])
		}
	}
}
