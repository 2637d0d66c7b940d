package filter_test

import (
	"strings"
	"testing"
)

func TestADocumentThatTheChainDidNotMakeIsRecognised(t *testing.T) {
	const key = `"key":"0123456789abcdef"`
	hash := strings.Repeat("0a", 32)
	for _, c := range []struct{ filters, made, exposed string }{
		{`{"type":"exclude","fields":["user.ssn"]}`, `{"user":{"id":1}}`, `{"user.ssn":1}`},
		{`{"type":"keep","fields":["user.id"]},{"type":"append","field":"tag","value":"x"}`, `{"user":{"id":1},"tag":"x"}`, `{"user":{"id":1,"ssn":2}}`},
		{`{"type":"mask","fields":["card"]}`, `{"card":["[redacted]",null]}`, `{"card":["[redacted]","4111"]}`},
		{`{"type":"mask","fields":["card"],` + key + `}`, `{"card":"` + hash + `"}`, `{"card":4111}`},
		{`{"type":"mask","fields":["text"],"pattern":"\\d+",` + key + `}`, `{"text":"card ` + hash + `"}`, `{"text":"card 4111"}`},
		{`{"type":"exclude","fields":["a"],"if":"$.b > 0"},{"type":"exclude","fields":["c"],"secret":false},{"type":"exclude","fields":["d"]}`, `{"a":1,"c":1}`, `{"d":1}`},
	} {
		chain := compile(t, c.filters)
		if made, exposed := chain.HiderOf(c.made), chain.HiderOf(c.exposed); made != "" || !strings.HasPrefix(exposed, "transformConfig.filters[") {
			t.Errorf("%s: %q for its own document, and %q for another", c.filters, made, exposed)
		}
	}
}
