package expression

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/decimal"
)

// atSign is a letter that stands in for @ while parsing, so that $.@timestamp is a name.
const atSign = 'ꙮ'

// frame is an Env and, inside any() or all(), the element that is being tested.
type frame struct {
	Env
	element value
}

type evaluator func(frame) (value, error)

// compiler turns one expression into an evaluator, and keeps its first mistake.
type compiler struct {
	scope Scope
	// whole is the user's text, in which the expression begins at byte start.
	whole  string
	start  int
	source []rune

	inPredicate bool
	reads       [][]string
	err         error
}

func (s Scope) compile(whole string, start, end int) (program, error) {
	source := whole[start:end]
	if strings.TrimSpace(source) == "" {
		return program{}, mistakeAt(whole, start, "the expression is empty; write one such as $.level")
	}
	c := compiler{scope: s, whole: whole, start: start, source: []rune(source)}
	tree, err := parser.Parse(parsable(source))
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		c.failAt(syntax.From, "%s", explainSyntax(syntax.Message))
		return program{}, c.err
	} else if err != nil {
		return program{}, err
	}
	eval := c.node(tree.Node)
	return program{source: strings.TrimSpace(source), eval: eval, reads: c.reads}, c.err
}

// parsable replaces what expr's parser refuses, an @ in a name and an integer beyond int64, rune
// for rune, so that positions stay true. Numbers are read from the source afterwards.
func parsable(source string) string {
	var named strings.Builder
	copied := 0
	for i := range unquoted(source) {
		if source[i] == '@' {
			named.WriteString(source[copied:i] + string(atSign))
			copied = i + 1
		}
	}
	source = named.String() + source[copied:]
	runes := []rune(source)
	tokens, _ := lexer.Lex(file.NewSource(source)) // the parser reports the error
	for _, token := range tokens {
		if token.Kind == lexer.Number && strings.Trim(token.Value, "0123456789") == "" {
			copy(runes[token.From:token.To], []rune(strings.Repeat("0", len(token.Value))))
		}
	}
	return string(runes)
}

// unquoted yields the index of each byte that is outside string literals.
func unquoted(source string) iter.Seq[int] {
	return func(yield func(int) bool) {
		var quote byte
		for i := 0; i < len(source); i++ {
			switch c := source[i]; {
			case quote == 0 && (c == '\'' || c == '"' || c == '`'):
				quote = c
			case quote == 0:
				if !yield(i) {
					return
				}
			case c == quote:
				quote = 0
			case c == '\\' && quote != '`':
				i++
			}
		}
	}
}

func explainSyntax(message string) string {
	switch {
	case strings.Contains(message, `Operator("=")`):
		return "compare with ==, not ="
	case strings.Contains(message, "token EOF"):
		return "the expression ends too early"
	case strings.Contains(message, "escape"):
		return "unknown escape; put a regular expression in backticks, as in `\\d+`"
	case strings.Contains(message, "expected name"):
		return "expected a field's name; write an unusual one as $['user agent']"
	}
	token := regexp.MustCompile(`token \w+\((".*")\)`)
	return strings.ReplaceAll(token.ReplaceAllString(message, "$1"), string(atSign), "@")
}

// mistakeAt describes a mistake at a byte of the user's text.
func mistakeAt(whole string, at int, cause string) error {
	return fmt.Errorf("column %d of %q: %s", utf8.RuneCountInString(whole[:at])+1, whole, cause)
}

func (c *compiler) failAt(runeIndex int, format string, args ...any) {
	if c.err == nil {
		at := c.start
		for range min(runeIndex, len(c.source)) {
			_, size := utf8.DecodeRuneInString(c.whole[at:])
			at += size
		}
		c.err = mistakeAt(c.whole, at, fmt.Sprintf(format, args...))
	}
}

func (c *compiler) fail(at ast.Node, format string, args ...any) evaluator {
	c.failAt(at.Location().From, format, args...)
	return constant(value{})
}

// written returns a node's own token as the user wrote it.
func (c *compiler) written(node ast.Node) string {
	return string(c.source[node.Location().From:node.Location().To])
}

func (c *compiler) node(node ast.Node) evaluator {
	if literal, ok := c.literal(node); ok {
		return constant(literal)
	}
	switch n := node.(type) {
	case *ast.IdentifierNode, *ast.MemberNode, *ast.ChainNode, *ast.PointerNode:
		return c.read(n)
	case *ast.UnaryNode:
		return c.unary(n)
	case *ast.BinaryNode:
		return c.binary(n)
	case *ast.ConditionalNode:
		return choose(c.node(n.Cond), c.node(n.Exp1), c.node(n.Exp2))
	case *ast.BuiltinNode:
		return c.call(n, n.Name, n.Arguments)
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok {
			return c.call(n, callee.Value, n.Arguments)
		}
		return c.fail(n, "a value has no methods; call a function, as in lower($.name)")
	case *ast.ArrayNode:
		return c.fail(n, "a list may hold only fixed values, as in ['a', 'b']")
	default:
		return c.fail(n, "this is not part of the language, which has fields, operators and functions")
	}
}

// literal returns the value of a node that does not depend on the message.
func (c *compiler) literal(node ast.Node) (value, bool) {
	switch n := node.(type) {
	case *ast.NilNode:
		return value{}, true
	case *ast.IdentifierNode:
		return value{}, n.Value == "null"
	case *ast.BoolNode:
		return fromBool(n.Value), true
	case *ast.StringNode:
		return value{text, n.Value}, true
	case *ast.IntegerNode, *ast.FloatNode:
		digits, ok := decimal.Normalize(strings.ReplaceAll(c.written(n), "_", ""))
		if !ok {
			c.fail(n, "write a decimal number of at most %d digits", decimal.MaxDigits)
		}
		return value{number, digits}, true
	case *ast.UnaryNode:
		if operand, ok := c.literal(n.Node); ok && n.Operator == "-" && operand.kind == number {
			digits, ok := decimal.Normalize("-" + operand.text)
			return value{number, digits}, ok
		}
	case *ast.ArrayNode:
		elements := make([]string, len(n.Nodes))
		for i, node := range n.Nodes {
			element, ok := c.literal(node)
			if !ok {
				return value{}, false
			}
			elements[i] = element.json()
		}
		return value{list, "[" + strings.Join(elements, ",") + "]"}, true
	}
	return value{}, false
}

func constant(v value) evaluator {
	return func(frame) (value, error) { return v, nil }
}

// apply passes an operand's value through a function that cannot fail.
func apply(operand evaluator, function func(value) value) evaluator {
	return func(f frame) (value, error) {
		v, err := operand(f)
		if err != nil {
			return value{}, err
		}
		return function(v), nil
	}
}

func choose(condition, ifTrue, ifFalse evaluator) evaluator {
	return func(f frame) (value, error) {
		switch v, err := condition(f); {
		case err != nil:
			return value{}, err
		case v.isTrue():
			return ifTrue(f)
		default:
			return ifFalse(f)
		}
	}
}
