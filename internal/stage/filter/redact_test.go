package filter_test

import "testing"

func TestRedact(t *testing.T) {
	const (
		ssn    = `{"type":"mask","fields":"ssn"}`
		parse  = `{"type":"json","source":"log","merge":true},`
		grok   = `{"type":"grok","pattern":"^%{WORD:ssn} "},`
		eats   = `{"type":"grok","pattern":"^%{WORD:ssn} %{GREEDYDATA:message}","overwrite":"message"},`
		tidy   = `{"type":"exclude","fields":"message","secret":false}`
		line   = `{"host":"a","message":"payment 4799 failed"}`
		noLine = `{"host":"a"}`
	)
	for _, e := range []example{
		{ssn, `{"a": 1,"ssn":"x","ssn.last":["y"]}`, `{"a":1}`},
		{ssn, `{"a": 1,"ssn":null}`, `{"a": 1,"ssn":null}`},
		{`{"type":"exclude","fields":"*.pin","if":"false"}`, `{"u":[{"pin":1,"a":2},{"pin":3}],"v":{"pin":4}}`, `{"u":[{"a":2}]}`},
		{`{"type":"json","withOnFailure":[` + ssn + `]}`, `{"ssn":1}`, `{}`},
		{`{"type":"append","field":"env","value":"prod","overwrite":true}`, `{"env":"x","a":1}`, `{"a":1}`},
		{`{"type":"rename","field":"a.b","target":"ssn"},` + ssn, `{"a":{"b":1,"c":2}}`, `{"a":{"c":2}}`},
		{`{"type":"dedot"},{"type":"exclude","fields":"a_b"}`, `{"a.b":1,"c":2}`, `{"c":2}`},

		{`{"type":"keep","fields":"a.b"}`, `{"*":1,"a":{"b":1,"c":2,"":{"b":3}},"d":[3]}`, `{"a":{"b":1}}`},
		{`{"type":"rename","field":"a","target":"b"},{"type":"keep","fields":"b.c"}`, `{"a":{"c":1,"d":2}}`, `{"a":{"c":1}}`},
		{`{"type":"rename","field":"a","target":"b","if":"$.x"},{"type":"keep","fields":"b"}`, `{"a":1}`, `{}`},
		{`{"type":"rename","field":"a","target":"b"},{"type":"keep","fields":"a"}`, `{"a":1}`, `{}`},

		// Text that a parser leaves in the document is no secret.
		{grok + ssn, line, line},
		{grok + tidy + `,{"type":"exclude","fields":"tmp"}`, line, line},
		{eats + `{"type":"exclude","fields":"tmp"}`, line, line},
		{eats + `{"type":"exclude","fields":"ssn"}`, line, noLine},
		{eats + `{"type":"keep","fields":"host,message"}`, line, noLine},
		{grok + ssn + "," + tidy, line, noLine},
		{grok + ssn + `,{"type":"rename","field":"host","target":"message","overwrite":true}`, line, noLine},
		{`{"type":"append","field":"ssn","value":"{{ $.message }}"},` + tidy + "," + ssn, line, noLine},
		{`{"type":"kv"},` + tidy + "," + ssn, line, line},
		{`{"type":"kv","valueSplit":"|"},` + tidy + "," + ssn, `{"host":"a","message":"ssn|1"}`, noLine},
		{`{"type":"kv","prefix":"s"},` + tidy + "," + ssn, `{"host":"a","message":"sn=1"}`, noLine},

		{eats + `{"type":"mask","fields":"message","pattern":"\\d+"}`, line, `{"host":"a","message":"payment [redacted] failed"}`},
		{eats + `{"type":"mask","fields":"message","pattern":"^\\d+"}`, line, noLine},
		{`{"type":"urldecode"},{"type":"mask","fields":"message","pattern":"@\\w+"}`, `{"host":"a","message":"%40ann"}`, noLine},

		{parse + ssn, `{"log":"{\"ssn\":1,\"a\":2}"}`, `{"log":"{\"a\":2}"}`},
		{parse + `{"type":"keep","fields":"a"}`, `{"log":"{\"ssn\":1,\"a\":2}"}`, `{"log":"{\"a\":2}"}`},
		{parse + `{"type":"keep","fields":"a"}`, `{"log.a":1}`, `{}`},
		{parse + `{"type":"json","source":"in","merge":true},` + ssn, `{"log":"{\"in\":\"{\\\"ssn\\\":1}\",\"a\":2}"}`, `{"log":"{\"a\":2}"}`},
		{parse + ssn, `{"log":"starting up"}`, `{"log":"starting up"}`},
		{parse + ssn, `{"log":"{\"ssn\":1"}`, `{}`},
		{parse + ssn, `{"log":"-6789\",\"a\":2}"}`, `{}`},

		{`{"type":"debezium"},` + ssn, `{"op":"u","before":{"id":1,"ssn":1},"after":"{\"id\":1,\"ssn\":2}","updateDescription":{"updatedFields":"2"}}`,
			`{"op":"u","before":{"id":1},"after":"{\"id\":1}"}`},
		{`{"type":"debezium"},{"type":"keep","fields":"id"}`, `{"op":"c","after":{"id":1,"ssn":2}}`, `{"after":{"id":1}}`},
	} {
		if got := compile(t, e.filters).Redact(e.body); got != e.want {
			t.Errorf("%s\n  on %s\n got %s\nwant %s", e.filters, e.body, got, e.want)
		}
	}
}
