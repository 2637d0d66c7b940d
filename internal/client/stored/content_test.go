package stored

import (
	"fmt"
	"testing"

	"github.com/tidwall/gjson"
)

func TestDigest(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{`{"a":1,"b":{"c":"é","d":1.50}}`, `{ "b":{"d":1.5,"c":"\u00e9"}, "a":1, "kebridge":{} }`, true},
		{`{"a":1,"b":2}`, `{"a":2,"b":1}`, false},
		{`{"a":[1,2]}`, `{"a":[2,1]}`, false},
		{`{"a":1}`, `{"a":"1"}`, false},
		{`{"a":{}}`, `{"a":[]}`, false},
		{`{"a":null}`, `{}`, false},
		{`{"a":{"kebridge":1}}`, `{"a":{}}`, false},
		{`{"a":9007199254740993}`, `{"a":9007199254740992}`, false},
	} {
		if same := DigestOf(gjson.Parse(c.a)) == DigestOf(gjson.Parse(c.b)); same != c.same {
			t.Errorf("%s and %s: same is %t", c.a, c.b, same)
		}
	}
}

func TestFieldsOfAMerge(t *testing.T) {
	fields := Lacking(gjson.Parse(`{"a":1,"o":{"x.y":1,"z":[1]},"n":null}`), gjson.Parse(`{"a":1,"o":{"z":[1]}}`))
	if got := fmt.Sprint(fields); got != "[[o x.y] [n]]" {
		t.Fatalf("lacking %s", got)
	}
}

func TestHasFields(t *testing.T) {
	for other, want := range map[string]bool{`{"a":2,"kebridge":{}}`: true, `{"o":{"x":2}}`: true, `{"o":{"y":1}}`: false, `{"b":1}`: false} {
		if got := hasFields(gjson.Parse(`{"a":1,"o":{"x":1}}`), gjson.Parse(other)); got != want {
			t.Errorf("%s: %t", other, got)
		}
	}
}
