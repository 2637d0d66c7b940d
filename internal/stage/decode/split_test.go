package decode_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

var splitCases = map[string][]string{
	"\ufeff [\r\n  {\"a\": \"],[\"},\r\n  [1]\r\n]\r\n": {`{"a": "],["}`, `[1]`},
	"{\"a\":1}\r\n\r\n{\"a\":2}\r\n":                    {`{"a":1}`, `{"a":2}`},
	"{\"a\":1}\n{\"a\":":                                {`{"a":1}`, `{"a":`},
	"a title\n{\"a\":1}\n{\"a\":2}":                     {"a title", `{"a":1}`, `{"a":2}`},
	// None of these is taken apart.
	`[{"a":1},{"a":`:                              nil,
	"[\n{\"a\":1}\n{\"a\":2}\n{\"a\":3}\n]":       nil,
	"{\"all\":[\n{\"a\":1},\n{\"a\":2}":           nil,
	"{\"a\":1}\n{\"all\":[\n{\"a\":2}\n]}":        nil,
	"{\"a\":{\"b\":1}\n\"c\":{}}":                 nil,
	"the request failed:\n{\"user\":\"someone\"}": nil,
	"{\"a\":1} and more\n":                        nil,
	"7":                                           nil,
	"":                                            nil,
}

func TestSplitFindsMessagesButNeverTheInsideOfOne(t *testing.T) {
	for text, want := range splitCases {
		if got, several, err := decode.Split(text); !slices.Equal(got, want) || several != (want != nil) || err != nil {
			t.Errorf("%q gave %q, %t, %v; want %q", text, got, several, err, want)
		}
	}
}

func FuzzSplitLosesNothing(f *testing.F) {
	for text := range splitCases {
		f.Add(text)
	}
	squeeze := strings.NewReplacer(" ", "", "\t", "", "\r", "", "\n", "").Replace
	f.Fuzz(func(t *testing.T, text string) {
		messages, several, _ := decode.Split(text)
		if text = strings.TrimLeft(text, "\ufeff"); !several || strings.Contains(text, "\ufeff") {
			return
		}
		joined := strings.Join(messages, "")
		if json.Valid([]byte(text)) {
			joined = "[" + strings.Join(messages, ",") + "]"
		}
		if squeeze(strings.TrimLeft(joined, "\ufeff")) != squeeze(text) {
			t.Errorf("%q gave %q", text, messages)
		}
	})
}
