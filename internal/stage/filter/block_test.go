package filter_test

import "testing"

func set(field string) string { return `{"type":"append","field":"` + field + `","value":1}` }

func TestBlock(t *testing.T) {
	const away = `{"type":"rename","field":"a","target":"b"}`
	either := `{"type":"block","if":"exists($.a)","filters":[` + away + "," + set("then") + `],"else":[` + set("else") + `]},` + set("next")
	nested := `{"type":"block","if":"$.a","filters":[{"type":"block","if":"$.b","invert":true,"filters":[` + set("x") + `],"else":[` + set("y") + `]}]}`
	check(t, []example{
		{either, `{"a":0}`, `{"b":0,"then":1,"next":1}`},
		{either, `{}`, `{"else":1,"next":1}`},
		{nested, `{"a":true}`, `{"a":true,"x":1}`},
		{nested, `{"a":true,"b":true}`, `{"a":true,"b":true,"y":1}`},
		{nested, `{"b":true}`, `{"b":true}`},
		{`{"type":"explode","source":"a"},{"type":"block","if":"$.a == 2","filters":[{"type":"drop"}],"else":[` + set("x") + `]}`, `{"a":[1,2,3]}`, `{"a":1,"x":1} {"a":3,"x":1}`},
		{`{"type":"block","if":"len($.a) == 2","filters":[{"type":"explode","source":"a"},` + set("x") + `]}`, `{"a":[1,2]}`, `{"a":1,"x":1} {"a":2,"x":1}`},
	})
}

func TestFailuresInABlock(t *testing.T) {
	const (
		fail    = `{"type":"fail","if":"true"}`
		handled = `"withOnFailure":[{"type":"append","field":"failed","value":"{{ $error.filter }}"}]`
		exclude = `{"type":"exclude","fields":"ssn"}`
	)
	block := `{"type":"block","filters":[` + set("x") + "," + fail + "," + set("y") + "," + exclude + `]`
	ending := `{"type":"fail","if":"true",` + handled + `},`
	check(t, []example{
		{block + `}`, `{}`, `fails: (filters[0].filters[1])`},
		{block + `,"ignoreFailure":true},` + set("next"), `{"ssn":1}`, `{"x":1,"next":1}`},
		{block + `,` + handled + `},` + set("next"), `{"ssn":1}`, `{"x":1,"failed":"fail"}`},
		{block + `,"resume":true,` + handled + `},` + set("next"), `{"ssn":1}`, `{"x":1,"failed":"fail","next":1}`},
		{`{"type":"block","if":"1 / $.n > 0","ignoreFailure":true,"filters":[` + set("x") + `],"else":[` + set("y") + `]}`, `{"n":0}`, `{"n":0}`},
		{`{"type":"block","if":"1 / $.n > 0","ignoreFailure":true,"filters":[` + exclude + `]}`, `{"n":0,"ssn":"S3CRET"}`, `fails: division by zero`},

		// A hiding filter that is cut off still heeds its block, unless that reads what was never computed.
		{ending + `{"type":"block","if":"$.minor","filters":[` + set("x") + "," + exclude + `]}`, `{"ssn":1,"minor":true}`, `{"minor":true,"failed":"fail"}`},
		{ending + `{"type":"block","if":"$.minor","filters":[` + exclude + `]}`, `{"ssn":1}`, `{"ssn":1,"failed":"fail"}`},
		{ending + set("minor") + `,{"type":"block","if":"$.minor","filters":[` + exclude + `],"else":[{"type":"exclude","fields":"pin"}]}`, `{"ssn":1,"pin":2}`, `{"failed":"fail"}`},
		{`{"type":"block","if":"exists($.a)","filters":[{"type":"rename","field":"a","target":"b"},` + ending + exclude + `]}`, `{"a":1,"ssn":1}`, `{"b":1,"failed":"fail"}`},
		// One that only tidies is cut off like any other filter.
		{ending + `{"type":"exclude","fields":"tmp","secret":false}`, `{"tmp":1}`, `{"tmp":1,"failed":"fail"}`},
	})
}
