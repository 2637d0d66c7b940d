package filter_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

// checkLines gives one filter each text in the field s. A want is the other fields, without the braces.
func checkLines(t *testing.T, options string, textsAndWants ...string) {
	t.Helper()
	for pair := range slices.Chunk(textsAndWants, 2) {
		body, want := `{"s":`+jsonedit.Quote(pair[0]), pair[1]
		switch {
		case want == "":
			want = body + "}"
		case !strings.HasPrefix(want, "fails: "):
			want = body + "," + want + "}"
		}
		check(t, []example{{`{"source":"s",` + options + `}`, body + "}", want}})
	}
}

func TestParsedFieldsMeetExistingOnes(t *testing.T) {
	const dissect, kv = `{"type":"dissect","pattern":"%{a.b} %{[a][c]} %{d}"`, `{"type":"kv"`
	check(t, []example{
		{dissect + `}`, `{"message":"1 2 3","a":{"b":0,"z":0},"d":0}`, `{"message":"1 2 3","a":{"b":"1","z":0,"c":"2"},"d":"3"}`},
		{dissect + `}`, `{"message":"1 2 3","a.b":0}`, `{"message":"1 2 3","a.b":"1","a":{"c":"2"},"d":"3"}`},
		{dissect + `,"overwrite":false}`, `{"message":"1 2 3","d":0}`, `{"message":"1 2 3","d":[0,"3"],"a":{"b":"1","c":"2"}}`},
		{dissect + `,"overwrite":"a"}`, `{"message":"1 2 3","a":{"b":0},"d":0}`, `{"message":"1 2 3","a":{"b":"1","c":"2"},"d":[0,"3"]}`},
		{dissect + `}`, `{"message":"1 2 3","a":0}`, `fails: not an object`},
		{dissect + `}`, `{}`, `{}`},
		{dissect + `,"ignoreMissing":false}`, `{}`, `fails: is missing`},
		{dissect + `}`, `{"message":["1 2 3"]}`, `fails: is not text`},
		{`{"type":"dissect","pattern":"%{a} %{a.b}"}`, `{"message":"1 2"}`, `fails: not an object`},
		{`{"type":"grok","pattern":"%{INT:a.n} %{INT:a.n}"}`, `{"message":"1 2"}`, `{"message":"1 2","a":{"n":["1","2"]}}`},
		{`{"type":"grok","pattern":"%{INT:message}","overwrite":"*"}`, `{"message":"n 1"}`, `{"message":"1"}`},
		{kv + `}`, `{"message":"a=1 message=2","a":0}`, `{"message":"2","a":"1"}`},
		{kv + `,"target":"t","overwrite":"t.b"}`, `{"message":"a=1 b=2","t":{"a":0,"b":0}}`, `{"message":"a=1 b=2","t":{"a":[0,"1"],"b":"2"}}`},
		{kv + `,"target":"message"}`, `{"message":"a=1"}`, `{"message":{"a":"1"}}`},
	})
}

func TestGrokTypesAndFiles(t *testing.T) {
	checkLines(t, `"type":"grok","pattern":"%{NUMBER:[a][n]:int}"`, "12.7", `"a":{"n":12}`, "-0.7", `"a":{"n":0}`)
	checkLines(t, `"type":"grok","pattern":"(?=(\\w+)+!)"`, strings.Repeat(hidden, 20), "fails: too many steps")
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "own"), []byte("A %{B:b}\nB x\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	options := fmt.Sprintf(`"type":"grok","pattern":"%%{A}","patternsDir":%q,"patternDefinitions":{"B":"y"}`, dir)
	checkLines(t, options, "xy", `"b":"y"`)
	if files := compile(t, "{"+options+"}").Files(); len(files) != 1 {
		t.Errorf("the chain reads %v", files)
	}
}

func TestDissect(t *testing.T) {
	checkLines(t, `"type":"dissect","pattern":"[%{a}] %{} %{?x} %{b}"`,
		"[1] 2 3 4 5", `"a":"1","b":"4 5"`,
		"[]   ", `"a":"","b":""`,
		"x[S3CRET] 2 3 4", "fails: does not match",
		"[S3CRET] 2", "fails: does not match")
	checkLines(t, `"type":"dissect","pattern":"%{+a/2} %{+a/1}-%{+a/3}"`, "1 2-3", `"a":"2 1-3"`)
	checkLines(t, `"type":"dissect","pattern":"%{a->} %{b}!"`, "é   2! more", `"a":"é","b":"2"`, "1 2", "fails: does not match")
	checkLines(t, `"type":"dissect","pattern":"%{*k}=%{&k} %{n}","convert":{"n":"int"}`,
		`a"b=1 2`, `"n":2,"a\"b":"1"`,
		"=1 ", "",
		"a=1 S3CRET", "fails: cannot be read as a whole number")
}

func TestKV(t *testing.T) {
	checkLines(t, `"type":"kv"`,
		`a=1 b="x y" c='z' d=(1 2) e=[3] f=<4>`, `"a":"1","b":"x y","c":"z","d":"1 2","e":"3","f":"4"`,
		"IN=eth0 OUT= MAC= SYN  a=b=c =x\r\n", `"IN":"eth0","a":"b=c"`,
		`a = 1 b= "2" c="" d=`, `"a":"1","b":"2"`,
		`a=1 b=2 a=3 a=4`, `"a":["1","3","4"],"b":"2"`,
		`a="x \" y" b=c\ d`, `"a":"x \\\" y","b":"c\\ d"`,
		`a="open b=(1)x c=[2`, `"a":"\"open","b":"(1)x","c":"[2"`,
		strings.Repeat("a=1 ", 100_001), "fails: more than 100000 values",
		"no pairs", "")
	checkLines(t, `"type":"kv","fieldSplit":",;","valueSplit":":"`, "a: 1, b c : 12:30;d:", `"a":"1","b c":"12:30"`)
	checkLines(t, `"type":"kv","includeBrackets":false,"trimValue":"<>,","trimKey":"-","prefix":"p_","excludeKeys":"c"`, "-a=<1>, b=(2 c=3", `"p_a":"1","p_b":"(2"`)
	checkLines(t, `"type":"kv","includeKeys":["b"]`, "a=1 b=2", `"b":"2"`)
}

func TestCSV(t *testing.T) {
	checkLines(t, `"type":"csv","columns":"a,b,c"`,
		"\uFEFF1,\"x \"\"y\"\"\nz\",3\r\n", `"a":"1","b":"x \"y\"\nz","c":"3"`,
		`,"",5" nail,,e`, `"b":"","c":"5\" nail","column5":"e"`,
		"1", `"a":"1"`,
		`1,"S3CRET`, "fails: in column 2, a quote is not closed",
		`"S3CRET"x`, "fails: text follows",
		"1,2\n3,S3CRET", "fails: a second row")
	checkLines(t, `"type":"csv","separator":"\t","quote":""`, "\"a\t\tb", `"column1":"\"a","column3":"b"`)
}

func TestSyslog(t *testing.T) {
	const (
		notice = `"log":{"syslog":{"facility":{"code":1,"name":"user-level"},"severity":{"code":5,"name":"notice"}`
		at     = `"@timestamp":"2024-10-04T10:00:01.000Z"`
		host   = at + `,"host":{"hostname":"h"}`
	)
	checkLines(t, `"type":"syslog","timezone":"Europe/Paris"`,
		"<13>Oct  4 12:00:01 h postfix/smtp[07]: a: b\n", notice+`,"priority":13}},`+host+`,"process":{"name":"postfix/smtp","pid":7},"message":"a: b"`,
		"Oct 04 12:00:01 h last message repeated", host+`,"message":"last message repeated"`,
		"Oct 4 12:00:01 cron[1]:  x", at+`,"process":{"name":"cron","pid":1},"message":" x"`,
		"Oct 04 2024 12:00:01 h : %ASA-6-302013: Built", host+`,"message":"%ASA-6-302013: Built"`,
		"2024-10-04T10:00:01Z h app: x", host+`,"process":{"name":"app"},"message":"x"`,
		"Dec 31 12:00:01.25 ::1", `"@timestamp":"2023-12-31T11:00:01.250Z","host":{"hostname":"::1"},"message":""`,
		"<13>date=2024-10-04 a=1", notice+`,"priority":13}},"message":"date=2024-10-04 a=1"`,
		"<13>1 - - - - - -", notice+`,"priority":13,"version":"1"}},"message":""`,
		`<13>1 - - - web.1 - [a x="\"\]\\" x="2"][b] `+"\uFEFFhi",
		notice+`,"priority":13,"version":"1","procid":"web.1","structured_data":{"a":{"x":["\"]\\","2"]},"b":{}}}},"message":"hi"`,
		"<13>1 - - - - - [not data] x", notice+`,"priority":13,"version":"1"}},"message":"[not data] x"`,
		"<13>1 S3CRET - - - - -", "fails: its time",
		"<13>1 - S3CRET", "fails: ends early",
		"<192>S3CRET", "fails: its priority",
		"Feb 30 12:00:01 S3CRET", "fails: neither")
	checkLines(t, `"type":"syslog","priorityOnly":true`, "13", notice+"}}", "S3CRET", "fails: not a syslog priority")
}

func TestReplace(t *testing.T) {
	checkLines(t, `"type":"replace","target":"t","pattern":"(\\d+)-(?<w>[a-z])?","replacement":"\\k<w>$1x\\1$$\\\\"`, "1-a 2-", `"t":"a1x1$\\ 2x2$\\"`)
	checkLines(t, `"type":"replace","target":"t","pattern":"^ +","replacement":""`, " a\n  b", `"t":"a\nb"`)
	checkLines(t, `"type":"replace","target":"t","pattern":"x*","replacement":"-"`, "éa", `"t":"-é-a-"`)
	const dashes = `{"type":"replace","pattern":"1","replacement":"-"}`
	check(t, []example{
		{dashes, `{"message":["a1",1,null,"\u00e9"]}`, `{"message":["a-",1,null,"\u00e9"]}`},
		{dashes, `{"message":{}}`, `fails: is an object`},
	})
}

func TestURLDecode(t *testing.T) {
	checkLines(t, `"type":"urldecode","target":"t"`, "a%20b+%c3%A9%22", `"t":"a b+é\""`, "100% %zz %4", `"t":"100% %zz %4"`, "%E9t%C3%A9%2520", `"t":"%E9té%20"`)
	checkLines(t, `"type":"urldecode","target":"t","plusAsSpace":true`, "a+%2B", `"t":"a +"`)
}

func TestTranslate(t *testing.T) {
	const codes = `{"type":"translate","field":"a","dictionary":{"1":"one","x":{"n": 2}}`
	check(t, []example{
		{codes + `}`, `{"a":[1,"x","y"]}`, `{"a":["one",{"n": 2},"y"]}`},
		{codes + `,"target":"b"}`, `{"a":"y"}`, `{"a":"y"}`},
		{codes + `,"target":"b","fallback":0}`, `{"a":"y"}`, `{"a":"y","b":0}`},
		{`{"type":"translate","regex":true,"dictionary":{"^50":"first","^5":"second"}}`, `{"message":[503,510]}`, `{"message":["first","second"]}`},
	})
	for name, content := range map[string]string{
		"a.json": "{\r\n\"NO\": \"007\",\r\n\"1.0\": \"a, b\"}",
		"a.CSV":  "NO,007\r\n\r\n1.0,\"a, b\"\r\n",
		"a.yml":  "# codes\r\nNO: 007\r\n1.0: a, b\r\n",
	} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte("\uFEFF"+content), 0o600); err != nil {
			t.Fatal(err)
		}
		options := fmt.Sprintf(`{"type":"translate","dictionaryPath":%q}`, path)
		check(t, []example{{options, `{"message":["NO","1.0"]}`, `{"message":["007","a, b"]}`}})
		if files := compile(t, options).Files(); !slices.Equal(files, []string{path}) {
			t.Errorf("the chain reads %v, want %s", files, path)
		}
	}
}

func TestMistakesInParsers(t *testing.T) {
	for options, want := range map[string]string{
		`"dissect"`:                                             "pattern: names no field",
		`"dissect","pattern":"%{a} %{b"`:                        "not closed",
		`"dissect","pattern":"%{a}%{b}"`:                        "nothing tells where",
		`"dissect","pattern":"%{a} %{a}"`:                       "occurs twice",
		`"dissect","pattern":"%{&a}"`:                           "which the pattern lacks",
		`"dissect","pattern":"%{a}","convert":{"b":"int"}`:      "convert.b: is no field",
		`"grok","pattern":"a","patternDefinitions":"A a\n\nB "`: "line 3: B has no definition",
		`"grok","pattern":"a","patternsDir":"absent"`:           "patternsDir: stat absent",
		`"kv","fieldSplit":"="`:                                 "shares a character",
		`"kv","fieldSplit":"→"`:                                 "ASCII",
		`"csv","columns":["a","a"]`:                             "twice",
		`"csv","separator":""`:                                  "separator",
		`"syslog","timezone":"Mars"`:                            "timezone",
		`"replace","pattern":"a"`:                               "replacement: is missing",
		`"replace","pattern":"a","replacement":"$5"`:            "no group for $5",
		`"urldecode","field":"a","source":"b"`:                  "keep one",
		`"translate"`:                                           "give either",
		`"translate","dictionaryPath":"absent.csv"`:             "absent.csv",
		`"translate","dictionaryPath":"a.txt"`:                  "must end in",
		`"translate","regex":true,"dictionary":{"(":1}`:         "missing closing",
		`"syslog","priorityOnly":true,"timezone":"Asia/Tokyo"`:  "has no use",
	} {
		var chain filter.Chain
		if err := json.Unmarshal([]byte(`[{"type":`+options+`}]`), &chain); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", options, err, want)
		}
	}
}

// parse returns what a chain makes of a text, which must be JSON without a repeated key, or nil if it fails.
func parse(t *testing.T, chain *filter.Chain, text string) map[string]any {
	t.Helper()
	results, err := chain.Apply(message(t, `{"message":`+jsonedit.Quote(text)+`}`), filter.Watcher{}, nil)
	if err != nil {
		return nil
	}
	var fields map[string]any
	if body := results[0].Body; json.Unmarshal([]byte(body), &fields) != nil || !utf8.ValidString(body) || jsonedit.Parse(body).Len() != len(fields) {
		t.Fatalf("%q gives %s", text, body)
	}
	return fields
}

// fuzzParser checks what a filter makes of any text.
func fuzzParser(f *testing.F, options string, holds func(text string, fields map[string]any) bool, seeds ...string) {
	f.Helper()
	chain := compile(f, options)
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if fields := parse(t, chain, text); utf8.ValidString(text) && !holds(text, fields) {
			t.Errorf("%q gives %q", text, fields)
		}
	})
}

// partsOf reports whether each text in a value is a part of line.
func partsOf(line string, value any) bool {
	switch value := value.(type) {
	case string:
		return strings.Contains(line, value)
	case []any:
		return !slices.ContainsFunc(value, func(element any) bool { return !partsOf(line, element) })
	case map[string]any:
		for _, member := range value {
			if !partsOf(line, member) {
				return false
			}
		}
	}
	return true
}

func FuzzDissect(f *testing.F) {
	fuzzParser(f, `{"type":"dissect","pattern":"<%{a}> %{+a}, %{b}"}`, func(text string, fields map[string]any) bool {
		return fields == nil || fmt.Sprintf("<%s, %s", fields["a"], fields["b"]) == text
	}, "<1> 2, 3", "<> , ")
}

func FuzzKV(f *testing.F) {
	fuzzParser(f, `{"type":"kv"}`, func(text string, fields map[string]any) bool {
		return fields != nil && partsOf(text, fields)
	}, `a=1 b="x \" y" a=(2) c = [`)
}

func FuzzCSV(f *testing.F) {
	fuzzParser(f, `{"type":"csv","columns":["column1","column2"]}`, func(text string, fields map[string]any) bool {
		rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		if err != nil || len(rows) != 1 || strings.ContainsAny(text, "\r\uFEFF") || text[0] == '\n' {
			return true
		}
		for i, want := range rows[0] {
			if got, _ := fields[fmt.Sprint("column", i+1)].(string); got != want {
				return false
			}
		}
		return fields != nil
	}, `a,"b ""c""",,"d`+"\n"+`"`)
}

func FuzzSyslog(f *testing.F) {
	fuzzParser(f, `{"type":"syslog"}`, func(text string, fields map[string]any) bool {
		rest, _ := fields["message"].(string)
		return strings.HasSuffix(strings.TrimRight(text, "\r\n"), rest) && partsOf(text, fields["host"]) && partsOf(text, fields["process"])
	}, "<13>Oct  4 2024 12:00:01.5 h a[1]: x", `<13>1 2024-10-04T12:00:01Z h a 1 m [a b="\]"][c] x`)
}

func FuzzURLDecode(f *testing.F) {
	fuzzParser(f, `{"type":"urldecode"}`, func(text string, fields map[string]any) bool {
		want, err := url.PathUnescape(text)
		return fields != nil && (err != nil || !utf8.ValidString(want) || fields["message"] == want)
	}, "a%20%C3%A9%", "%ff")
}

func FuzzReplace(f *testing.F) {
	fuzzParser(f, `{"type":"replace","pattern":"(a)(é)","replacement":"$2$1"}`, func(text string, fields map[string]any) bool {
		return fields["message"] == strings.ReplaceAll(text, "aé", "éa")
	}, "aaéé")
}
