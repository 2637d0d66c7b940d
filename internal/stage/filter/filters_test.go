package filter_test

import (
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
)

func TestAppend(t *testing.T) {
	const set = `{"type":"append","field":"a","value":"new"}`
	check(t, []example{
		{`{"type":"append","field":"$.@from","value":"{{ $topic }}@{{ $offset }}"}`, `{"n":1.0}`, `{"n":1.0,"@from":"orders@7"}`},
		{`{"type":"append","field":"a.0.c","value":"{{ $.big }}"}`, `{"big":9007199254740993}`, `{"big":9007199254740993,"a":{"0":{"c":9007199254740993}}}`},
		{`{"type":"append","field":"$['a.b']","value":{"x":` + "\n" + `[1]}}`, `{}`, `{"a.b":{"x":[1]}}`},
		{`{"type":"append","field":"b","value":"<{{ $.a }}"}`, `{"a":"\",\"x\":\"\n"}`, `{"a":"\",\"x\":\"\n","b":"\u003c\",\"x\":\"\n"}`},
		{set, `{"a":"old"}`, `{"a":["old","new"]}`},
		{set, `{"a":[ ]}`, `{"a":["new"]}`},
		{set, `{"a":null}`, `{"a":"new"}`},
		{set + `,{"type":"append","field":"b","value":"{{ $ }}"}`, `{}`, `{"a":"new","b":{"a":"new"}}`},
		{`{"type":"append","field":"a","value":0,"overwrite":true}`, `{"a":1,"b":2,"a":3,"a.c":4}`, `{"a":0,"b":2}`},
		{`{"type":"append","field":"a.b","value":1}`, `{"a":"S3CRET"}`, `fails: "a.b" cannot be set`},
		{`{"type":"append","field":"a.b","value":1,"overwrite":true}`, `{"a":[{"b":2}]}`, `fails: inside an array`},
		{`{"type":"append","field":"a","value":"{{ $.b }}"}`, `{}`, `fails: {{ $.b }} has no value`},
	})
}

func TestRename(t *testing.T) {
	const aToB = `{"type":"rename","field":"a","target":"b"}`
	check(t, []example{
		{aToB, `{"x":1,"\u0061":[1, 2],"y":2}`, `{"x":1,"b":[1, 2],"y":2}`},
		{aToB, `{ "x": 1 }`, `{ "x": 1 }`},
		{aToB, `{"a":{"x":1},"a.y":2}`, `{"b":{"x":1,"y":2}}`},
		{aToB, `{"a":"host","a.name":"n"}`, `{"b.name":"n","b":"host"}`},
		{aToB, `{"a":1,"b":2}`, `fails: "b" exists already; set overwrite`},
		{aToB, `{"a":1,"a":2}`, `fails: more than once`},
		{`{"type":"rename","field":"a","target":"b","overwrite":true}`, `{"a":1,"b":2}`, `{"b":1}`},
		{`{"type":"rename","field":"a","target":"b","ignoreMissing":false}`, `{}`, `fails: "a" is missing`},
		{`{"type":"rename","field":"a","target":"a.name"}`, `{"a":"x"}`, `{"a":{"name":"x"}}`},
		{`{"type":"rename","field":"a.name","target":"name"}`, `{"a":{"name":"x","k":1}}`, `{"a":{"k":1},"name":"x"}`},
		{`{"type":"rename","field":"i.a","target":"i.b"}`, `{"i":[{"a":1,"z":0},{"b":2},3]}`, `{"i":[{"b":1,"z":0},{"b":2},3]}`},
		{`{"type":"rename","field":"i.a","target":"i.b"}`, `{"i.a":1}`, `{"i":{"b":1}}`},
		{`{"type":"rename","field":"i.a","target":"b"}`, `{"i":[{"a":1}]}`, `fails: inside an array`},
	})
}

func TestConvert(t *testing.T) {
	to := func(kind string) string { return `{"type":"convert","field":"a","to":"` + kind + `"}` }
	const withDefault = `{"type":"convert","field":"a","to":"integer","default":"0"}`
	check(t, []example{
		{to("INTEGER"), `{"a":[" 007","9007199254740993",3.0,1e3,null]}`, `{"a":[7,9007199254740993,3,1000,null]}`},
		{to("integer"), `{"a":3.7}`, `fails: cannot be read as a whole number`},
		{to("integer"), `{"a":"1e999999999"}`, `fails: cannot be read`},
		{to("double"), `{"a":["12","0.1234567890123456789"]}`, `{"a":[12.0,0.1234567890123456789]}`},
		{to("number"), `{"a":"S3CRET"}`, `fails: cannot be read as a number`},
		{to("boolean"), `{"a":["Yes",0,true]}`, `{"a":[true,false,true]}`},
		{to("string"), `{"a":[1.10,{"b":"c"},"\u0041"]}`, `{"a":["1.10","{\"b\":\"c\"}","\u0041"]}`},
		{to("array"), `{"a":"x"}`, `{"a":["x"]}`},
		{to("array"), `{}`, `{}`},
		{withDefault, `{"a":["-",null,"2"]}`, `{"a":[0,0,2]}`},
		{withDefault, `{}`, `{"a":0}`},
		{`{"type":"convert","field":"i.*","to":"long"}`, `{"i":[{"a":"1","b":"2"}]}`, `{"i":[{"a":1,"b":2}]}`},
	})
}

func TestDate(t *testing.T) {
	check(t, []example{
		{`{"type":"date","field":"t"}`, `{"t":"2024-10-04 12:00:01,250"}`, `{"t":"2024-10-04T12:00:01.250Z"}`},
		{`{"type":"date","field":"t","formats":["UNIX_MS","dd.MM.yyyy HH:mm"],"timezone":"Europe/Paris"}`,
			`{"t":[0,"04.07.2024 12:00","04.01.2024 12:00",null]}`,
			`{"t":["1970-01-01T00:00:00.000Z","2024-07-04T10:00:00.000Z","2024-01-04T11:00:00.000Z",null]}`},
		{`{"type":"date","field":"t","target":"@timestamp","formats":"MMM d HH:mm:ss","timezone":"-01:00"}`,
			`{"t":"Oct  4 10:59:00"}`, `{"t":"Oct  4 10:59:00","@timestamp":"2024-10-04T11:59:00.000Z"}`},
		{`{"type":"date","field":"t","outputFormat":"UNIX_MS"}`, `{"t":"1970-01-02"}`, `{"t":86400000}`},
		{`{"type":"date","field":"t"}`, `{"t":"S3CRET"}`, `fails: not a date in the format ISO8601`},
		{`{"type":"date","field":"t"}`, `{"t":"2024-10-04 12:00 IST"}`, `fails: set timezone to the place that uses it`},
		{`{"type":"date","field":"t","target":"u"}`, `{"t":null}`, `{"t":null}`},
	})
}

func TestJSON(t *testing.T) {
	check(t, []example{
		{`{"type":"json"}`, `{"message":"{\n  \"n\": 9007199254740993\n}"}`, `{"message":{"n": 9007199254740993}}`},
		{`{"type":"json"}`, `{"message":{"n":1}}`, `{"message":{"n":1}}`},
		{`{"type":"json","source":"p","target":"a.b"}`, `{"p":"[1]","x":1}`, `{"x":1,"a":{"b":[1]}}`},
		{`{"type":"json","merge":true,"overwrite":"b"}`, `{"a":1,"b":1,"message":"{\"a\":2,\"b\":2,\"message\":\"hi\"}"}`, `{"a":[1,2],"b":2,"message":"hi"}`},
		{`{"type":"json","merge":true}`, `{"message":"[1]"}`, `fails: not an object`},
		{`{"type":"json"}`, `{"message":"S3CRET"}`, `fails: "message" is not JSON`},
		{`{"type":"json"}`, `{"message":"` + strings.Repeat("[", 1<<20) + `"}`, `fails: nested deeper`},
	})
}

func TestSplit(t *testing.T) {
	check(t, []example{
		{`{"type":"split","field":"a"}`, `{"a":"x, y,"}`, `{"a":["x"," y",""]}`},
		{`{"type":"split","split":"a","separator":"|","trim":true,"target":"b"}`, `{"a":"x | y"}`, `{"a":"x | y","b":["x","y"]}`},
		{`{"type":"split","field":"a","pattern":"\\s+"}`, `{"a":"x \t y"}`, `{"a":["x","y"]}`},
		{`{"type":"split","field":"a"}`, `{"a":""}`, `{"a":[]}`},
		{`{"type":"split","field":"a"}`, `{"a":{}}`, `fails: is an object`},
	})
}

func TestExplode(t *testing.T) {
	const explode = `{"type":"explode","source":"a"}`
	elements := func(n int) string { return "[" + strings.Repeat("1,", n-1) + "1]" }
	check(t, []example{
		{explode, `{"a":[1, {"b":2}],"id":7}`, `{"a":1,"id":7} {"a":{"b":2},"id":7}`},
		{explode, `{"a":[]}`, `{"a":[]}`},
		{explode, `{"a":1}`, `{"a":1}`},
		{explode + `,{"type":"explode","source":"a.b"},{"type":"drop","if":"$.a.b == 2"}`, `{"a":[{"b":[1,2]},{"b":[3]}]}`, `{"a":{"b":1}} {"a":{"b":3}}`},
		{explode + `,{"type":"convert","field":"a","to":"long"}`, `{"a":["1","x"]}`, `fails: "convert"`},
		{explode + `,{"type":"convert","field":"a","to":"long","withOnFailure":[{"type":"append","field":"bad","value":true}]}`,
			`{"a":["x","1"]}`, `{"a":"x","bad":true} {"a":1}`},
		{explode, `{"a":` + elements(10_000) + `}`, strings.TrimSpace(strings.Repeat(`{"a":1} `, 10_000))},
		{explode, `{"a":` + elements(10_001) + `}`, `fails: the limit is 10000`},
		{explode + `,{"type":"explode","source":"b"}`, `{"a":` + elements(101) + `,"b":` + elements(100) + `}`, `fails: the limit is 10000`},
		{explode, `{"a":` + elements(5000) + `,"b":"` + strings.Repeat("x", 10_000) + `"}`, `fails: more than 32 MiB`},
	})
}

func TestExplodeCountsWhatLaterFiltersAdd(t *testing.T) {
	msg := message(t, `{"a":[`+strings.Repeat("1,", 999)+`1]}`)
	msg.Key = []byte(strings.Repeat("k", 100_000))
	chain := compile(t, `{"type":"explode","source":"a"},{"type":"append","field":"key","value":"{{ $key }}"}`)
	if results, err := chain.Apply(msg, filter.Watcher{}, nil); err == nil || !strings.Contains(err.Error(), "more than 32 MiB") {
		t.Errorf("got %d results and %v", len(results), err)
	}
}

func TestDedot(t *testing.T) {
	check(t, []example{
		{`{"type":"dedot"}`, `{"a.b":"c.d","l":["e.f",{"g\u002eh" : 1.0}],"a":1}`, `{"a_b":"c.d","l":["e.f",{"g_h" : 1.0}],"a":1}`},
		{`{"type":"dedot","fields":"labels","separator":"-"}`, `{"a.b":1,"labels":{"k8s.io/app":1}}`, `{"a.b":1,"labels":{"k8s-io/app":1}}`},
		{`{"type":"dedot"}`, `{"S3CRET.b":1,"x":{},"S3CRET_b":2}`, `fails: choose another separator`},
		{`{"type":"dedot"},{"type":"mask","fields":"u.ssn"}`, `{"u.ssn":"S3CRET"}`, `fails: put that filter first`},
		{`{"type":"dedot"},{"type":"exclude","fields":"u.ssn"}`, `{"u":{"ssn":1,"a.b":2}}`, `{"u":{"a_b":2}}`},
	})
}

func TestDropAndFail(t *testing.T) {
	check(t, []example{
		{`{"type":"drop","if":"$.level == 'DEBUG'"}`, `{"level":"DEBUG"}`, ``},
		{`{"type":"drop","if":"$.level == 'DEBUG'"}`, `{}`, `{}`},
		{`{"type":"io.streamthoughts.kafka.connect.filepulse.filter.DropFilter","if":"{{ exists($.id) }}","invert":true}`, `{}`, ``},
		{`{"type":"fail","name":"ids","if":"!exists($.id)","message":"no id"}`, `{}`, `fails: filter "ids" (filters[0]): no id`},
	})
}

func TestDebezium(t *testing.T) {
	const unwrap = `{"type":"debezium"}`
	check(t, []example{
		{unwrap, `{"before":null,"after":{"id":9007199254740993},"op":"c"}`, `{"id":9007199254740993}`},
		{unwrap, `{"schema":{},"payload":{"before":{"id":1},"after":{"id":2},"op":"u"}}`, `{"id":2}`},
		{unwrap, `{"after":"{\"n\": 1}","op":"r"}`, `{"n": 1}`},
		{unwrap, `{"before":{"id":1},"after":null,"op":"d"}`, `delete {"id":1}`},
		{unwrap, `{"before":null,"op":"d"}`, `delete {}`},
		{unwrap + `,{"type":"append","field":"n","value":"{{ $.name }}"},{"type":"rename","field":"id","target":"ref"}`,
			`{"before":{"id":1},"op":"d"}`, `delete {"ref":1}`},
		{unwrap + `,{"type":"fail","if":"true"}`, `{"before":{"id":1},"op":"d"}`, `fails: "fail"`},
		{`{"type":"debezium","metadata":"cdc"}`, `{"before":{"a":"S3CRET"},"after":{"a":1},"source":{"lsn":5},"op":"u","updateDescription":"S3CRET"}`,
			`{"a":1,"cdc":{"source":{"lsn":5},"op":"u"}}`},
		{unwrap, `{"op":"t"}`, `fails: truncated`},
		{unwrap, `{"op":"u","after":null}`, `fails: no row`},
		{unwrap, `{"op":"S3CRET"}`, `fails: not a Debezium change`},
	})
}

func TestGrok(t *testing.T) {
	check(t, []example{
		{`{"type":"grok","match":"%{IP:ip} %{INT:n:int} %{NUMBER:s:float}(?: %{WORD:w})?","target":"p"}`,
			`{"message":"10.0.0.1 9007199254740993 0.5"}`, `{"message":"10.0.0.1 9007199254740993 0.5","p":{"ip":"10.0.0.1","n":9007199254740993,"s":0.5}}`},
		{`{"type":"grok","pattern":"a %{WORD:message}"}`, `{"message":"a b"}`, `{"message":["a b","b"]}`},
		{`{"type":"grok","pattern":"a %{GREEDYDATA:message}","overwrite":"message"}`, `{"message":"a "}`, `{"message":""}`},
		{`{"type":"grok","source":"s","patterns":["%{T:t}","%{INT:n}"],"patternDefinitions":{"T":"[A-Z]+-\\d+"}}`, `{"s":"K-1"}`, `{"s":"K-1","t":"K-1"}`},
		{`{"type":"grok","source":"s","patterns":["%{T:t}","x","%{INT:n}"],"patternDefinitions":["T [A-Z]+"],"breakOnFirstPattern":false}`,
			`{"s":"K 1"}`, `{"s":"K 1","t":"K","n":"1"}`},
		{`{"type":"grok","pattern":"%{WORD}","namedCapturesOnly":false}`, `{"message":"a"}`, `{"message":"a","WORD":"a"}`},
		{`{"type":"grok","pattern":"%{WORD}"}`, `{"message":"a"}`, `{"message":"a"}`},
		{`{"type":"grok","pattern":"%{COMMONAPACHELOG}","target":"$['x']"},{"type":"keep","fields":"x.http.response,x.url"}`,
			`{"message":"10.0.0.1 - - [04/Oct/2024:12:00:00 +0000] \"GET / HTTP/1.1\" 200 5"}`,
			`{"x":{"http":{"response":{"status_code":200,"body":{"size":5}}},"url":{"original":"/"}}}`},
		{`{"type":"grok","pattern":"^%{INT:n}$"}`, `{"message":"S3CRET"}`, `fails: "message" does not match`},
		{`{"type":"grok","pattern":"%{WORD:n:int}"}`, `{"message":"S3CRET"}`, `fails: cannot be read as a whole number`},
		{`{"type":"grok","pattern":"%{WORD:w}"}`, `{}`, `fails: "message" is missing`},
	})
}
