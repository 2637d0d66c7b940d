package expression

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/decimal"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
)

// function is called on a subject, its first argument. Most take only fixed values after that.
type function struct {
	usage       string
	least, most int
	compile     func(c *compiler, subject evaluator, rest []ast.Node) evaluator
}

func functions() map[string]function {
	return map[string]function{
		"exists":    {"exists($.user)", 1, 1, exists},
		"len":       {"len($.items)", 1, 1, plain(length)},
		"number":    {"number($headers.retries)", 1, 1, plain(toNumber)},
		"string":    {"string($.id)", 1, 1, plain(onText(func(s string) string { return s }))},
		"lower":     {"lower($.name)", 1, 1, plain(onText(strings.ToLower))},
		"upper":     {"upper($.name)", 1, 1, plain(onText(strings.ToUpper))},
		"trim":      {"trim($.name)", 1, 1, plain(onText(strings.TrimSpace))},
		"replace":   {"replace($topic, '.', '-')", 3, 3, (*compiler).replace},
		"substring": {"substring($.id, 0, 8)", 2, 3, (*compiler).substring},
		"split":     {"split($topic, '.')", 2, 2, (*compiler).split},
		"date":      {"date($timestamp, 'yyyy.MM.dd')", 1, 3, (*compiler).date},
		"any":       {"any($.items, .price > 10)", 2, 2, quantifier(true)},
		"all":       {"all($.items, .price > 10)", 2, 2, quantifier(false)},
	}
}

func (c *compiler) call(at ast.Node, name string, arguments []ast.Node) evaluator {
	known := functions()
	f, ok := known[name]
	if !ok {
		return c.fail(at, "unknown function %s; %s", name, conf.Suggest(name, slices.Sorted(maps.Keys(known))))
	}
	if len(arguments) < f.least || len(arguments) > f.most {
		return c.fail(at, "wrong number of arguments; write it as in %s", f.usage)
	}
	return f.compile(c, c.node(arguments[0]), arguments[1:])
}

// fixed returns an argument that may not come from the message.
func (c *compiler) fixed(node ast.Node, want kind, what string) string {
	v, _ := c.literal(node)
	if v.kind != want && want == text {
		c.fail(node, "%s must be fixed text in quotes", what)
	} else if v.kind != want {
		c.fail(node, "%s must be a fixed number", what)
	}
	return v.text
}

func plain(f func(value) value) func(*compiler, evaluator, []ast.Node) evaluator {
	return func(_ *compiler, subject evaluator, _ []ast.Node) evaluator { return apply(subject, f) }
}

func exists(_ *compiler, subject evaluator, _ []ast.Node) evaluator {
	return apply(presence(subject), func(v value) value { return fromBool(v.kind != absent) })
}

// onText edits a value as a template would print it. What is missing stays missing.
func onText(edit func(string) string) func(value) value {
	return func(v value) value {
		if v.kind == absent {
			return v
		}
		return value{text, edit(v.text)}
	}
}

func length(v value) value {
	switch v.kind {
	case text:
		return fromInt(int64(utf8.RuneCountInString(v.text)))
	case object:
		return fromInt(int64(jsonedit.Parse(v.text).Len()))
	case list:
		var count int64
		for range jsonedit.Elements(v.text) {
			count++
		}
		return fromInt(count)
	default:
		return value{}
	}
}

func toNumber(v value) value {
	if digits, ok := decimal.Normalize(v.text); ok {
		return value{number, digits}
	}
	return value{}
}

func (c *compiler) replace(subject evaluator, rest []ast.Node) evaluator {
	old, replacement := c.fixed(rest[0], text, "the text to find"), c.fixed(rest[1], text, "the replacement")
	return apply(subject, onText(func(s string) string { return strings.ReplaceAll(s, old, replacement) }))
}

func (c *compiler) substring(subject evaluator, rest []ast.Node) evaluator {
	bounds := [2]int{0, math.MaxInt}
	for i, node := range rest {
		bound, err := strconv.Atoi(c.fixed(node, number, "a position"))
		if err != nil {
			return c.fail(node, "a position must be a whole number")
		}
		bounds[i] = bound
	}
	return apply(subject, onText(func(s string) string {
		runes := []rune(s)
		clamp := func(i int) int {
			if i < 0 {
				return max(0, len(runes)+i)
			}
			return min(i, len(runes))
		}
		from := clamp(bounds[0])
		return string(runes[from:max(from, clamp(bounds[1]))])
	}))
}

func (c *compiler) split(subject evaluator, rest []ast.Node) evaluator {
	separator := c.fixed(rest[0], text, "the separator")
	return apply(subject, func(v value) value {
		if v.kind != text {
			return value{}
		}
		return value{list, jsonedit.QuoteAll(strings.Split(v.text, separator))}
	})
}

// date formats milliseconds since 1970, or ISO 8601 text. Anything else has no value, so ?? applies.
func (c *compiler) date(subject evaluator, rest []ast.Node) evaluator {
	iso, zone := timeformat.ISO(), time.UTC
	output := iso
	var err error
	if len(rest) > 0 {
		if output, err = timeformat.Compile(c.fixed(rest[0], text, "the date pattern")); err != nil {
			return c.fail(rest[0], "%v", err)
		}
	}
	if len(rest) > 1 {
		if zone, err = timeformat.Zone(c.fixed(rest[1], text, "the zone")); err != nil {
			return c.fail(rest[1], "%v", err)
		}
	}
	return apply(subject, func(v value) value {
		input := iso
		if v.kind == number {
			input = timeformat.Millis()
		}
		switch t, err := input.Parse(v.text, zone, time.Time{}); {
		case err != nil:
			return value{}
		case output.IsNumber():
			return value{number, output.Text(t)}
		default:
			return value{text, output.TextIn(t, zone)}
		}
	})
}

// quantifier compiles any(), which the first true test decides, or all(), which the first false one does.
func quantifier(decisive bool) func(*compiler, evaluator, []ast.Node) evaluator {
	return func(c *compiler, subject evaluator, rest []ast.Node) evaluator {
		body, outer := rest[0], c.inPredicate
		if predicate, ok := body.(*ast.PredicateNode); ok {
			body = predicate.Node
		}
		c.inPredicate = true
		test := c.node(body)
		c.inPredicate = outer
		return func(f frame) (value, error) {
			elements, err := subject(f)
			if err != nil || elements.kind != list {
				return fromBool(false), err
			}
			for f.element = range elements.elements {
				if v, err := test(f); err != nil || v.isTrue() == decisive {
					return fromBool(decisive), err
				}
			}
			return fromBool(!decisive), nil
		}
	}
}
