package terminal

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		"plain Größe 注文 \ufffd":   "plain Größe 注文 \ufffd",
		"\x1b[2Jred\a":            `\x1b[2Jred\a`,
		"a\r\nb\tc\x7f":           `a\r\nb\tc\x7f`,
		"\u009b31m \u202e \u2028": `\u009b31m \u202e \u2028`,
		"\x9b\xff":                `\x9b\xff`,
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestShort(t *testing.T) {
	for text, want := range map[string]string{"注文注文": "注文注文", "注文注文注": "注文注…", "ab\x1b": `ab\…`, strings.Repeat("😀", 9): "😀😀😀…"} {
		if got := Short(text, 4); got != want {
			t.Errorf("Short(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestJSONKeepsTheValue(t *testing.T) {
	const value = "é\x7f\u009b\u202e"
	safe := JSON("[\r\n\"" + value + "\"]")
	var back []string
	if err := json.Unmarshal([]byte(safe), &back); err != nil || back[0] != value || strings.ContainsAny(safe, "\r\x7f\u009b\u202e") {
		t.Fatalf("%q reads back as %q, %v", safe, back, err)
	}
}
