package filter_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// generator draws documents and chains over the few names a, b and c, so that they often meet.
type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) several(most int, draw func() string) []string {
	drawn := make([]string, g.IntN(most+1))
	for i := range drawn {
		drawn[i] = draw()
	}
	return drawn
}

func (g generator) value(depth int) string {
	switch n := g.IntN(4); {
	case depth > 0 && n == 0:
		return "{" + strings.Join(g.members(depth-1), g.pick(",", " , ")) + "}"
	case depth > 0 && n == 1:
		return "[" + strings.Join(g.several(3, func() string { return g.value(depth - 1) }), g.pick(",", ", ")) + " ]"
	default:
		return g.pick(`null`, `true`, `-1.50e1`, `9007199254740993`, `""`, `"12"`, `"x y"`, `"\\"`, `"\"}],:"`, `"2024-10-04"`, `"{\"a\":[1]}"`)
	}
}

func (g generator) members(depth int) []string {
	return g.several(4, func() string {
		return g.pick(`"a"`, `"b"`, `"c"`, `"a.b"`, `"\u0062"`, `""`, `"."`, `"q\""`) + g.pick(":", " : ") + g.value(depth)
	})
}

func (g generator) filter(depth int) string {
	options := g.pick(
		`"append","field":F,"value":"{{ $.a }}"`, `"append","field":F,"value":"<{{ $.b }}>","overwrite":true`,
		`"rename","field":F,"target":F`, `"rename","field":F,"target":F,"overwrite":true`, `"exclude","fields":F`,
		`"mask","fields":F`, `"convert","field":F,"to":"long"`, `"convert","field":F,"to":"string"`, `"date","field":F,"target":F`,
		`"json","source":F`, `"json","source":F,"merge":true`, `"split","field":F`, `"explode","source":F`, `"dedot","fields":F`,
		`"grok","source":F,"pattern":"%{WORD:a.b} %{GREEDYDATA:c}"`, `"dissect","source":F,"pattern":"%{a.b} %{c}","overwrite":true`,
		`"kv","source":F,"target":F`, `"csv","source":F,"separator":" ","columns":["a","b"],"overwrite":"*"`, `"urldecode","field":F`,
		`"replace","field":F,"pattern":"x","replacement":"$0$0"`, `"translate","field":F,"target":F,"dictionary":{"12":"x y"}`,
		`"syslog","source":F,"target":"c"`, `"exclude","fields":F,"secret":false`)
	if depth > 0 && g.IntN(6) == 0 {
		return g.block(g.filter(depth-1)+","+g.filter(depth-1), g.filter(depth-1), depth)
	}
	for strings.Contains(options, ":F") {
		options = strings.Replace(options, ":F", ":"+g.pick(`"a"`, `"b"`, `"c"`, `"a.b"`, `"a.c"`, `"b.a.c"`), 1)
	}
	return `{"type":` + options + g.recovery(depth) + "}"
}

func (g generator) block(then, otherwise string, depth int) string {
	return `{"type":"block","if":"` + g.pick("exists($.a)", "$.b == null", "1 / len($.c) > 0") + `","filters":[` + then + `],"else":[` + otherwise + "]" + g.recovery(depth) + "}"
}

func (g generator) recovery(depth int) string {
	if depth > 0 && g.IntN(3) == 0 {
		return `,"withOnFailure":[` + g.filter(depth-1) + "]" + g.pick(``, `,"resume":true`)
	}
	return g.pick(``, `,"ignoreFailure":true`, `,"ignoreFailure":true`)
}

func (g generator) document(members ...string) string {
	members = append(g.members(3), members...)
	g.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return "{" + strings.Join(members, ",") + "}"
}

// spell returns a member that holds the marker at a path, in one of the ways that JSON can.
func (g generator) spell(names []string) string {
	n := 1 + g.IntN(len(names))
	key := strings.Join(names[:n], g.pick(".", `\u002e`))
	if g.IntN(2) == 0 {
		key = fmt.Sprintf(`\u%04x%s`, key[0], key[1:])
	}
	if n == len(names) {
		return `"` + key + fmt.Sprintf(g.pick(`":%q`, `.x":%q`, `":[[%q]]`, `":{"x":%q}`), hidden)
	}
	return `"` + key + `":` + fmt.Sprintf(g.pick("%s", "[1,%s]", "[[%s],{}]"), g.document(g.spell(names[n:]), g.spell(names[n:])))
}

func TestResultsAreJSONAndUntouchedFieldsKeepTheirBytes(t *testing.T) {
	g, results := generator{rand.New(rand.NewPCG(1, 1))}, 0
	untouched := func(body string) (members string) {
		for key, value := range gjson.Parse(body).ForEach {
			if strings.HasPrefix(key.Str, "u") {
				members += key.Raw + value.Raw
			}
		}
		return members
	}
	for range 600 {
		filters := strings.Join(g.several(5, func() string { return g.filter(2) }), ",")
		chain := compile(t, filters)
		for range 20 {
			body := g.document(`"u1":`+g.value(2), `"\u00752":`+g.value(2))
			out, _ := chain.Apply(message(t, body), filter.Watcher{}, nil)
			for _, result := range out {
				if results++; !json.Valid([]byte(result.Body)) || untouched(result.Body) != untouched(body) {
					t.Fatalf("%s\n on %s\ngot %s", filters, body, result.Body)
				}
			}
		}
	}
	if results < 6000 {
		t.Errorf("only %d results were checked", results)
	}
}

func TestAHiddenValueNeverSurvives(t *testing.T) {
	g, results := generator{rand.New(rand.NewPCG(2, 2))}, 0
	for range 600 {
		filters, names := g.several(3, func() string { return g.filter(2) }), []string{"user", "id", "ssn"}
		if g.IntN(5) == 0 {
			filters = append(filters, `{"type":"dedot"`+g.recovery(1)+"}")
		}
		if g.IntN(2) == 0 {
			names[0] = "person"
			filters = append(filters, `{"type":"rename","field":"person","target":"user"`+g.recovery(1)+"}")
			filters = append(filters, g.several(2, func() string {
				return `{"type":` + g.pick(`"rename","field":"person","target":"left"`, `"rename","field":"person.id","target":"left"`,
					`"rename","field":"left","target":"gone"`, `"explode","source":"person"`, `"convert","field":"person","to":"array"`) + g.recovery(1) + "}"
			})...)
		}
		filters = append(filters, g.pick(
			`{"type":"mask","fields":"user.id.ssn"`, `{"type":"mask","fields":"user.*.ssn","key":"0123456789abcdef"`,
			`{"type":"exclude","fields":"user.id.ssn"`, `{"type":"keep","fields":"a,user.a,user.id.b"`)+g.recovery(1)+"}")
		if g.IntN(2) == 0 { // the same filters, whichever branch is taken
			from := g.IntN(len(filters))
			to := from + 1 + g.IntN(len(filters)-from)
			members := strings.Join(filters[from:to], ",")
			filters = slices.Replace(filters, from, to, g.block(members, members, 1))
		}
		chain := compile(t, strings.Join(filters, ","))
		for range 20 {
			body := g.document(append(g.several(1, func() string { return g.spell(names) }), g.spell(names))...)
			out, err := chain.Apply(message(t, body), filter.Watcher{}, nil)
			if results += len(out); strings.Contains(fmt.Sprint(out, err, chain.Redact(body)), hidden) {
				t.Fatalf("%s\n on %s\ngot %v, %v\nand %s", filters, body, out, err, chain.Redact(body))
			}
		}
	}
	if results < 6000 {
		t.Errorf("only %d results were checked", results)
	}
}

// Each text gets words of its own. Those that the last filter takes out of the results are hidden, however they got there.
func TestARedactedMessageLacksWhatTheChainHides(t *testing.T) {
	g, word := generator{rand.New(rand.NewPCG(4, 4))}, regexp.MustCompile(`W\d+W`)
	blank := regexp.MustCompile(`W`)
	texts := strings.NewReplacer(`"x y"`, `"W W"`, `"12"`, `"a=W c=W"`, `true`, `"W"`, `[1]}"`, `[\"W\"],\"c\":\"W W\"}"`, `"2024-10-04"`, `"<1>W"`)
	var hiddenWords, shownWords, keptWords int
	for range 500 {
		filters := g.several(4, func() string { return g.filter(1) })
		filters = slices.DeleteFunc(filters, func(f string) bool { return compile(t, f).Hides() })
		hider := fmt.Sprintf(g.pick(`{"type":"mask","fields":%q}`, `{"type":"exclude","fields":%q}`, `{"type":"keep","fields":%q}`,
			`{"type":"mask","fields":%q,"pattern":"W\\d+W"}`), g.pick("a", "b", "c", "a.b", "a_b", "*.c", "c.a"))
		open, hiding := compile(t, strings.Join(filters, ",")), compile(t, strings.Join(append(filters, hider), ","))
		for range 10 {
			n := 0
			body := blank.ReplaceAllStringFunc(texts.Replace(g.document()), func(string) string { n++; return fmt.Sprintf("W%dW", n) })
			all, _ := open.Apply(message(t, body), filter.Watcher{}, nil)
			failed := false
			shown, err := hiding.Apply(message(t, body), filter.Watcher{Step: func(s filter.Step) { failed = failed || s.Err != nil }}, nil)
			letter := hiding.Redact(body)
			if !json.Valid([]byte(letter)) {
				t.Fatalf("%s, %s\n on %s\ngot %s", filters, hider, body, letter)
			}
			for _, w := range word.FindAllString(fmt.Sprint(all), -1) {
				switch kept := strings.Contains(letter, w); {
				case err != nil, failed && strings.Contains(hider, "keep"): // it then also removes what was on its way to a listed field
				case strings.Contains(fmt.Sprint(shown), w):
					if shownWords++; kept {
						keptWords++
					}
				case kept:
					t.Fatalf("%s, %s\n on %s\nshows %s in %s, and not in %v", filters, hider, body, w, letter, shown)
				default:
					hiddenWords++
				}
			}
		}
	}
	if t.Log(hiddenWords, shownWords, keptWords); hiddenWords < 2500 || keptWords < shownWords*9/10 {
		t.Errorf("%d words were hidden, and %d of the other %d were kept", hiddenWords, keptWords, shownWords)
	}
}

func FuzzApply(f *testing.F) {
	g := generator{rand.New(rand.NewPCG(3, 3))}
	chains := []*filter.Chain{compile(f, `{"type":"dedot"}`), compile(f, `{"type":"keep","fields":"a.b,*.c"}`), compile(f, `{"type":"debezium","metadata":"a.b"}`)}
	for range 40 {
		chains = append(chains, compile(f, g.filter(2)+","+g.filter(2)))
		f.Add(g.document(`"op":"d"`))
	}
	f.Fuzz(func(t *testing.T, text string) {
		body, err := transform.ParseBody([]byte(text))
		if err != nil {
			return
		}
		for i, chain := range chains {
			out, _ := chain.Apply(transform.Message{Body: body}, filter.Watcher{}, nil)
			for _, result := range out {
				if !json.Valid([]byte(result.Body)) || result.Body[0] != '{' || strings.Contains(result.Body, "\n") {
					t.Fatalf("chain %d gives %s", i, result.Body)
				}
			}
		}
	})
}
