package filter_test

import "testing"

func TestExclude(t *testing.T) {
	const exclude = `{"type":"exclude","fields":["user.ssn"]}`
	check(t, []example{
		{exclude, `{"user":{"ssn":1,"ssn2":2,"ssn":3},"ssn":4}`, `{"user":{"ssn2":2},"ssn":4}`},
		{exclude, `{"user":{"s\u0073n":1},"\u0075ser":{"ssn":2}}`, `{"user":{},"\u0075ser":{}}`},
		{exclude, `{"user.ssn":1,"user\u002essn":2,"user.ssn.last":3,".user..ssn":4,"user.ssnx":5}`, `{"user.ssnx":5}`},
		{exclude, `{"user":[{"ssn":1,"a":2},[[{"ssn":1}],[]],"x"]}`, `{"user":[{"a":2},[[{}],[]],"x"]}`},
		{exclude, `{"user":[ {"a": 1} ], "b": 2}`, `{"user":[ {"a": 1} ], "b": 2}`},
		{`{"type":"exclude","fields":"a, $.b,$['c,d'],e[*].f"}`, `{"a":1,"b":2,"c,d":3,"c":4,"e":[{"f":5}]}`, `{"c":4,"e":[{}]}`},
		{`{"type":"exclude","fields":["debug_*","*.*pass*"]}`, `{"debug_a":1,"debug":2,"db":{"my_password":3,"user":4}}`, `{"debug":2,"db":{"user":4}}`},
	})
}

func TestKeep(t *testing.T) {
	const keep = `{"type":"keep","fields":["id","user.name"]}`
	check(t, []example{
		{keep, `{"user":{"ssn":1,"name":{"a": 1}},"x":1,"id":2}`, `{"user":{"name":{"a": 1}},"id":2}`},
		{keep, `{"user.name":1,"user.ssn":2,"id.part":3,"user":"S3CRET","user":{"ssn":1}}`, `{"user.name":1,"id.part":3}`},
		{keep, `{"user":["S3CRET",{"name":1,"ssn":2},["S3CRET"]]}`, `{"user":[{"name":1},[]]}`},
	})
}

func TestMask(t *testing.T) {
	// The hash is test case 1 of RFC 4231.
	const key = `"\u000b\u000b\u000b\u000b\u000b\u000b\u000b\u000b\u000b\u000b\u000b\u000b\u000b\u000b\u000b\u000b\u000b\u000b\u000b\u000b"`
	const sum = `"b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7"`
	check(t, []example{
		{`{"type":"mask","fields":"a"}`, `{"a":[1,null,{"b":2}],"a.c":"x","b":1}`, `{"a":["[redacted]",null,"[redacted]"],"a.c":"[redacted]","b":1}`},
		{`{"type":"mask","fields":"a","replacement":""}`, `{"a":1}`, `{"a":""}`},
		{`{"type":"mask","fields":"a,b","key":` + key + `}`, `{"a":"Hi There","b":"Hi\u0020There"}`, `{"a":` + sum + `,"b":` + sum + `}`},
		{`{"type":"mask","fields":"*","pattern":"\\d{4}","replacement":"$0"}`, `{"a":"pin \u0031234.","b":12345,"c":12,"d":{"e":1234}}`,
			`{"a":"pin $0.","b":"$05","c":12,"d":"$0"}`},
	})
}

func TestFailureChainsDoNotExposeHiddenValues(t *testing.T) {
	const (
		handled  = `"withOnFailure":[{"type":"append","field":"failed","value":true}]`
		failing  = `{"type":"fail","if":"true",` + handled + `},`
		maskSSN  = `{"type":"mask","fields":"ssn","replacement":"*"}`
		exposure = `fails: may then hold a value that filter "mask"`
		capture  = `{"type":"grok","pattern":"^ssn=%{WORD:ssn} %{GREEDYDATA:message}","overwrite":"message",`
	)
	check(t, []example{
		// Hiding filters that were not reached still run, and no others.
		{failing + `{"type":"append","field":"x","value":1},` + maskSSN + `,{"type":"exclude","fields":"pin"}`, `{"ssn":1,"pin":2}`, `{"ssn":"*","failed":true}`},
		{failing + `{"type":"keep","fields":"failed"}`, `{"ssn":1}`, `{"failed":true}`},
		{`{"type":"fail","if":"true","withOnFailure":[` + failing + `{"type":"exclude","fields":"pin"}]},` + maskSSN, `{"ssn":1,"pin":2}`, `{"ssn":"*","failed":true}`},
		{failing + `{"type":"append","field":"ssn","value":"*","overwrite":true}`, `{"ssn":1}`, `{"ssn":"*","failed":true}`},
		{failing + `{"type":"append","field":"ssn","value":"{{ $.id }}","overwrite":true}`, `{"ssn":1,"id":2}`, `{"ssn":2,"id":2,"failed":true}`},
		{failing + `{"type":"append","field":"parsed","value":true,"overwrite":true}`, `{}`, `{"failed":true}`},
		{failing + `{"type":"append","field":"failed","value":false,"overwrite":true}`, `{}`, `{"failed":true}`},

		// A condition holds back a late filter only if what it reads was computed.
		{failing + `{"type":"mask","fields":"ssn","if":"$.age < 18"}`, `{"ssn":1,"age":40}`, `{"ssn":1,"age":40,"failed":true}`},
		{failing + `{"type":"convert","field":"age","to":"long"},{"type":"exclude","fields":"ssn","if":"$.age < 18"}`, `{"ssn":1,"age":"9"}`, `{"age":"9","failed":true}`},

		// A hiding filter's own failure is never passed over.
		{`{"type":"mask","fields":"ssn","if":"1 / $.n > 0","ignoreFailure":true}`, `{"ssn":"S3CRET","n":0}`, `fails: division by zero`},
		{`{"type":"keep","fields":"n","if":"1 / $.n > 0",` + handled + `}`, `{"ssn":"S3CRET","n":0}`, `fails: division by zero`},
		{`{"type":"append","field":"u.ssn","value":"*","overwrite":true,"ignoreFailure":true}`, `{"u":[{"ssn":"S3CRET"}]}`, `fails: may then hold`},
		{`{"type":"append","field":"level","value":"{{ $.severity }}","overwrite":true,"ignoreFailure":true}`, `{"level":1}`, `{"level":1}`},

		// A value that was never moved to where its filter looks fails the message.
		{failing + `{"type":"rename","field":"a","target":"b"},{"type":"rename","field":"b.c","target":"ssn"},` + maskSSN, `{"a":{"c":"S3CRET"}}`, exposure},
		{failing + `{"type":"rename","field":"a","target":"ssn"},` + maskSSN, `{"b":1}`, `{"b":1,"failed":true}`},
		{`{"type":"rename","field":"a","target":"ssn","ignoreFailure":true},` + maskSSN, `{"a":"S3CRET","ssn":1}`, exposure},
		{failing + `{"type":"debezium"},` + maskSSN, `{"op":"c","after":{"ssn":"S3CRET"}}`, exposure},
		{failing + `{"type":"dedot"},{"type":"mask","fields":"a_b_c"}`, `{"a.b_c":"S3CRET"}`, exposure},
		{`{"type":"json","merge":true,"ignoreFailure":true},` + maskSSN, `{"message":"{\"ssn\":\"S3CRET\",\"cut"}`, exposure},
		{`{"type":"json","merge":true,"ignoreFailure":true},` + maskSSN, `{"message":"{\"\\u0073sn\":\"S3CRET"}`, exposure},
		{`{"type":"json","merge":true,"ignoreFailure":true},` + maskSSN, `{"message":"plain words"}`, `{"message":"plain words"}`},
		{`{"type":"json",` + handled + `},{"type":"mask","fields":"message.ssn"}`, `{"message":"{'ssn': 'S3CRET'}"}`, exposure},
		{capture + handled + `},` + maskSSN, `{"message":"SSN=S3CRET hi"}`, exposure},
		{capture + `"withOnFailure":[{"type":"exclude","fields":"message"}]},` + maskSSN, `{"message":"SSN=S3CRET hi"}`, `{}`},
		{capture + `"withOnFailure":[{"type":"grok","pattern":"SSN=%{WORD:ssn} %{GREEDYDATA:message}","overwrite":"message"}]},` + maskSSN,
			`{"message":"SSN=S3CRET hi"}`, `{"message":"hi","ssn":"*"}`},
	})
}

func TestLaterFiltersDoNotCarryAnExposedValueAway(t *testing.T) {
	const (
		exposure = `fails: may then hold a value that filter "mask"`
		parse    = `{"type":"json","source":"text","ignoreFailure":true},`
		move     = `{"type":"rename","field":"a","target":"ssn","ignoreFailure":true},`
		maskSSN  = `,{"type":"mask","fields":"ssn","replacement":"*"}`
		broken   = `{"text":"{\"ssn\":\"S3CRET"}`
		blocked  = `{"a":"S3CRET,1","ssn":1}`
	)
	check(t, []example{
		{parse + `{"type":"rename","field":"text","target":"data"},{"type":"mask","fields":"data.ssn"}`, broken, exposure},
		{`{"type":"json","source":"text","merge":true,"withOnFailure":[{"type":"rename","field":"text","target":"raw"}]}` + maskSSN, broken, exposure},
		{move + `{"type":"rename","field":"a","target":"b"},{"type":"rename","field":"b","target":"c"}` + maskSSN, blocked, exposure},
		{move + `{"type":"rename","field":"a.b","target":"b"}` + maskSSN, `{"a":{"b":1,"c":"S3CRET"},"ssn":1}`, exposure},
		{move + `{"type":"convert","field":"a","to":"array"}` + maskSSN, blocked, exposure},
		{move + `{"type":"split","field":"a"}` + maskSSN, blocked, exposure},
		{move + `{"type":"append","field":"a","value":2}` + maskSSN, blocked, exposure},
		{move + `{"type":"explode","source":"a"}` + maskSSN, `{"a":["S3CRET"],"ssn":1}`, exposure},
		{`{"type":"rename","field":"after.a","target":"after.ssn","ignoreFailure":true},{"type":"debezium"}` + maskSSN,
			`{"op":"c","after":{"a":"S3CRET","ssn":1}}`, exposure},
		{`{"type":"rename","field":"u.a","target":"ssn","ignoreFailure":true},{"type":"dedot"}` + maskSSN, `{"u.a":"S3CRET","ssn":1}`, `fails: does not hide it`},

		// It may go where a filter does hide it, or be hidden where it went.
		{parse + `{"type":"rename","field":"text","target":"data"},{"type":"mask","fields":"data.ssn"}`, `{"text":"plain"}`, `{"data":"plain"}`},
		{move + `{"type":"rename","field":"a","target":"b"},{"type":"exclude","fields":"b"}` + maskSSN, blocked, `{"ssn":"*"}`},
		{move + `{"type":"rename","field":"a","target":"ssn","overwrite":true},{"type":"mask","fields":"ssn","pattern":"x"}`, `{"a":"y","ssn":1}`, `{"ssn":"y"}`},
		{move + `{"type":"mask","fields":"a","replacement":"*"},{"type":"rename","field":"a","target":"b"}` + maskSSN, blocked, `{"b":"*","ssn":"*"}`},
	})
}

func TestHides(t *testing.T) {
	for filters, want := range map[string]bool{
		``: false, log4j: false,
		`{"type":"rename","field":"a","target":"b"}`:                        false,
		`{"type":"append","field":"a","value":1}`:                           false,
		`{"type":"append","field":"a","value":1,"overwrite":true}`:          true,
		`{"type":"mask","fields":"a"}`:                                      true,
		`{"type":"keep","fields":"a","secret":false}`:                       false,
		`{"type":"block","filters":[{"type":"mask","fields":"a"}]}`:         true,
		`{"type":"keep","fields":"a"}`:                                      true,
		`{"type":"json","withOnFailure":[{"type":"exclude","fields":"a"}]}`: true,
	} {
		if got := compile(t, filters).Hides(); got != want {
			t.Errorf("%s: got %v", filters, got)
		}
	}
}
