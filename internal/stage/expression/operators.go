package expression

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/decimal"
)

var (
	errDivisionByZero = errors.New("division by zero")
	errTooManyDigits  = fmt.Errorf("arithmetic takes numbers of at most %d digits", decimal.MaxDigits)
)

func (c *compiler) unary(n *ast.UnaryNode) evaluator {
	operand := c.node(n.Node)
	if n.Operator == "-" || n.Operator == "+" {
		return combine(constant(fromInt(0)), operand, arithmetic(n.Operator))
	}
	return apply(presence(operand), func(v value) value { return fromBool(!v.isTrue()) })
}

func (c *compiler) binary(n *ast.BinaryNode) evaluator {
	left, right := c.node(n.Left), c.node(n.Right)
	switch n.Operator {
	case "&&", "and":
		return logic(left, right, false)
	case "||", "or":
		return logic(left, right, true)
	case "??":
		return orElse(left, right)
	case "matches":
		return c.matches(left, n.Right)
	case "+", "-", "*", "/", "%":
		return combine(left, right, arithmetic(n.Operator))
	}
	holds := comparison(n.Operator)
	if holds == nil {
		return c.fail(n, "the operator %s is not part of the language", n.Operator)
	}
	if negation, ok := n.Left.(*ast.UnaryNode); ok && (negation.Operator == "not" || negation.Operator == "!") {
		return c.fail(negation, "%[1]s binds tighter than %[2]s; write %[1]s (a %[2]s b)", negation.Operator, n.Operator)
	}
	if (c.isEmpty(n.Left) || c.isEmpty(n.Right)) && (n.Operator == "==" || n.Operator == "!=") {
		left, right = presence(left), presence(right)
	}
	if c.isNull(n.Left) || c.isNull(n.Right) || n.Operator != "==" && n.Operator != "!=" {
		return combine(left, right, func(a, b value) (value, error) { return fromBool(holds(a, b)), nil })
	}
	// Two fields that are both missing are not equal to each other.
	return combine(left, right, func(a, b value) (value, error) {
		if a.kind == absent {
			return fromBool(n.Operator == "!="), nil
		}
		return fromBool(holds(a, b)), nil
	})
}

func (c *compiler) isNull(node ast.Node) bool {
	v, ok := c.literal(node)
	return ok && v.kind == absent
}

func (c *compiler) isEmpty(node ast.Node) bool {
	v, ok := c.literal(node)
	return ok && v.text == ""
}

func orElse(first, fallback evaluator) evaluator {
	return func(f frame) (value, error) {
		if v, err := first(f); err != nil || v.kind != absent {
			return v, err
		}
		return fallback(f)
	}
}

func combine(left, right evaluator, operator func(a, b value) (value, error)) evaluator {
	return func(f frame) (value, error) {
		a, err := left(f)
		if err != nil {
			return value{}, err
		}
		b, err := right(f)
		if err != nil {
			return value{}, err
		}
		return operator(a, b)
	}
}

func comparison(operator string) func(a, b value) bool {
	switch operator {
	case "==":
		return value.equals
	case "!=":
		return func(a, b value) bool { return !a.equals(b) }
	case "<":
		return inOrder(-1, -1)
	case "<=":
		return inOrder(-1, 0)
	case ">":
		return inOrder(1, 1)
	case ">=":
		return inOrder(0, 1)
	case "in":
		return func(a, b value) bool { return b.contains(a) }
	case "contains":
		return value.contains
	case "startsWith":
		return onTexts(strings.HasPrefix)
	case "endsWith":
		return onTexts(strings.HasSuffix)
	default:
		return nil
	}
}

func inOrder(least, most int) func(a, b value) bool {
	return func(a, b value) bool {
		order, ordered := a.compare(b)
		return ordered && order >= least && order <= most
	}
}

func onTexts(holds func(a, b string) bool) func(a, b value) bool {
	return func(a, b value) bool { return a.kind == text && b.kind == text && holds(a.text, b.text) }
}

func (c *compiler) matches(subject evaluator, pattern ast.Node) evaluator {
	compiled, err := regexp.Compile(c.fixed(pattern, text, "the pattern"))
	if err != nil {
		return c.fail(pattern, "%v", err)
	}
	return apply(subject, func(v value) value { return fromBool(v.kind == text && compiled.MatchString(v.text)) })
}

// arithmetic is exact, apart from a quotient that never ends. + also joins two texts.
func arithmetic(operator string) func(a, b value) (value, error) {
	return func(a, b value) (value, error) {
		if operator == "+" && a.kind == text && b.kind == text {
			return value{text, a.text + b.text}, nil
		}
		if a.kind != number || b.kind != number {
			return value{}, nil
		}
		x, y := rational(a), rational(b)
		switch {
		case x == nil || y == nil:
			return value{}, errTooManyDigits
		case operator == "+":
			x.Add(x, y)
		case operator == "-":
			x.Sub(x, y)
		case operator == "*":
			x.Mul(x, y)
		case y.Sign() == 0:
			return value{}, errDivisionByZero
		case operator == "/":
			x.Quo(x, y)
		default:
			quotient := new(big.Rat).Quo(x, y)
			quotient.SetInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))
			x.Sub(x, quotient.Mul(quotient, y))
		}
		const endlessPlaces = 16
		places, exact := x.FloatPrec()
		if !exact {
			places += endlessPlaces
		}
		return value{number, x.FloatString(places)}, nil
	}
}

func rational(v value) *big.Rat {
	if small, err := strconv.ParseInt(v.text, 10, 64); err == nil {
		return new(big.Rat).SetInt64(small)
	}
	digits, _ := decimal.Normalize(v.text) // empty when too long, which SetString refuses
	r, _ := new(big.Rat).SetString(digits)
	return r
}
