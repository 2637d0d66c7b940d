package indexname_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

func message(topic, team string) *transform.Message {
	body := `{"team":` + string(jsonscan.AppendString(nil, team)) + `}`
	return &transform.Message{Position: transform.Position{Topic: topic}, Body: gjson.Parse(body)}
}

func TestNamesAreFilledInLowerCase(t *testing.T) {
	for text, want := range map[string][2]string{
		"MyIndex":                      {"myindex", "myindex"},
		".hidden":                      {".hidden", ".hidden"},
		"{{ $topic }}":                 {"shop.baskets", "*"},
		"T-{{ $.team }}":               {"t-blue_a", "t-*"},
		"t-{{ $topic }}{{ $.team }}-x": {"t-shop.basketsblue_a-x", "t-*-x"},
	} {
		name, err := indexname.Parse(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if index, err := name.For(message("Shop.Baskets", "Blue/A")); err != nil || [2]string{index, name.Pattern()} != want {
			t.Errorf("%s gives %q of %q, %v", text, index, name.Pattern(), err)
		}
	}
}

func TestUnsafeNamesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "needs a name",
		"a b":                        "or a space",
		"_a":                         "cannot begin",
		"logs-*":                     "write a template",
		strings.Repeat("é", 128):     "255 bytes",
		"{{ $.team }}":               "begin with fixed text",
		"{{\n$key }}-x":              "begin with fixed text",
		"{{ '}}' + $headers['a'] }}": "begin with fixed text",
		".{{ $.team }}":              "system",
		"a/{{ $.team }}":             "cannot hold",
		"a-{{ $.team":                "not closed",
	} {
		if _, err := indexname.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestNoMessageLeavesThePattern(t *testing.T) {
	pieces := []string{".", "..", "/", "*", ",", "<", "-", "_", " ", "\n", "\x00", "É", "İ", "\u202e", "security", "-dead-letters-", strings.Repeat("x", 130)}
	random := rand.New(rand.NewPCG(1, 1))
	for _, text := range []string{"kebridge{{ $.team }}", "{{ $topic }}-{{ $.team }}-end"} {
		name, err := indexname.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		for range 2000 {
			var team strings.Builder
			for range random.IntN(5) {
				team.WriteString(pieces[random.IntN(len(pieces))])
			}
			index, err := name.For(message([]string{"shop", ".kibana"}[random.IntN(2)], team.String()))
			escapes := !name.Covers(index) || strings.HasPrefix(index, ".") || strings.HasPrefix(index, indexname.DeadLetterPrefix)
			if err == nil && (escapes || len(index) > 255 || strings.ContainsAny(index, "/*,< \n\x00É\u202e")) {
				t.Fatalf("%s gives %q for %q", text, index, team.String())
			}
		}
	}
}
