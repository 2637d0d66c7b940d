package transform_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

func TestSetField(t *testing.T) {
	for _, c := range []struct {
		name, body, path string
		value            any
		want, problem    string
	}{
		{name: "new", body: `{"n":1.50}`, path: "@timestamp", value: 7, want: `{"n":1.50,"@timestamp":7}`},
		{name: "first", body: `{ }`, path: "a", value: nil, want: `{"a":null}`},
		{name: "replaced", body: `{"a":1,"b":2,"a":3}`, path: "a", value: true, want: `{"a":true,"b":2}`},
		{name: "escaped key", body: `{"\u0061":1}`, path: "a", value: 2, want: `{"\u0061":2}`},
		{name: "dotted keys below", body: `{"a.b":1}`, path: "a", value: 2, want: `{"a":2}`},
		{name: "only a nested namesake", body: `{"b":{"a":1}}`, path: "a", value: 2, want: `{"b":{"a":1},"a":2}`},
		{name: "nested", body: `{"user":{"id":1}}`, path: "user.tags.0", value: []string{"x"}, want: `{"user":{"id":1,"tags":{"0":["x"]}}}`},
		{name: "text stays text", body: `{"n":1}`, path: `a":1,"b`, value: "\"}\n", want: `{"n":1,"a\":1,\"b":"\"}\n"}`},
		{name: "copied", body: `{"n":1}`, path: "m", value: gjson.Parse("12345678901234567890"), want: `{"n":1,"m":12345678901234567890}`},
		{name: "copied from nowhere", body: `{"n":1}`, path: "m", value: gjson.Result{}, want: `{"n":1,"m":null}`},
		{name: "made by gjson", body: `{"n":1}`, path: "m", value: gjson.Result{Type: gjson.Number, Num: 2}, want: `{"n":1,"m":2}`},
		{name: "made by hand", body: `{"n":1}`, path: "m", value: gjson.Result{Type: gjson.String, Str: "x"}, want: `{"n":1,"m":"x"}`},
		{name: "parsed from lines", body: `{"n":1}`, path: "m", value: gjson.Parse("[1,\n2]\n"), want: `{"n":1,"m":[1,2]}`},
		{name: "parsed from more than a value", body: `{"n":1}`, path: "m", value: gjson.Parse(`{},"role":"admin"`), problem: "the value is not JSON"},
		{name: "raw", body: `{"n":1}`, path: "m", value: json.RawMessage("[1,\n2]"), want: `{"n":1,"m":[1,2]}`},
		{name: "below a number", body: `{"n":1}`, path: "n.m", value: 1, problem: `set field "n.m"`},
		{name: "no name", body: `{"n":1}`, value: 1, problem: "a path is names"},
		{name: "wildcard", body: `{"n":1}`, path: "*", value: 1, problem: "a path is names"},
		{name: "tombstone", path: "a", value: 1, problem: "the body is not JSON"},
		{name: "not a number", body: `{"n":1}`, path: "a", value: math.NaN(), problem: "unsupported value"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := transform.SetField(c.body, c.path, c.value)
			if got != c.want || (err == nil) != (c.problem == "") || err != nil && !strings.Contains(err.Error(), c.problem) {
				t.Errorf("got %s, %v", got, err)
			}
		})
	}
}
