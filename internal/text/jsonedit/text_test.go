package jsonedit_test

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

func FuzzTextAndQuote(f *testing.F) {
	f.Add(`a\"\\\/\n\r\t\b\f\u003C\u007f<&\u0001`)
	f.Add(`\n\u00e9\ud83d\ude00`)
	f.Fuzz(func(t *testing.T, inside string) {
		value, want := `"`+inside+`"`, ""
		if json.Unmarshal([]byte(value), &want) != nil || !utf8.ValidString(inside) {
			return
		}
		if got := jsonedit.Text(value); got != want && got != gjson.Parse(value).Str {
			t.Errorf("%s is read as %q, want %q", value, got, want)
		}
		// Ids are made from such bytes, so their spelling must not change.
		if got := jsonedit.Quote(want); got != `"`+want+`"` && got != string(gjson.AppendJSONString(nil, want)) {
			t.Errorf("%q is written as %s", want, got)
		}
	})
}
