// Package expression is the language of conditions and {{ }} templates in config.json.
//
// The syntax is that of expr-lang/expr, whose parser reads it. The tree is compiled once into
// closures over JSON text, not into a program for expr's VM, which would round long numbers, fail on
// a missing field and quote values in its errors. Fields are read only when they are needed.
// Everything compiled is safe for concurrent use, and no error at run time quotes a message.
package expression

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Scope says which variables an expression may name. The zero Scope has those of a message.
type Scope struct {
	// Failure allows $error.
	Failure bool
}

// Env is what an expression reads.
type Env struct {
	Message *transform.Message
	// Body, if set, is read in place of the message's own.
	Body Body
	// Failure is $error.
	Failure *Failure
	Extent  Extent
}

// Body is a JSON object that is being edited.
type Body interface {
	// Member returns the JSON text under a top-level key, or "" if there is none.
	Member(key string) string
	// JSON returns the whole object.
	JSON() string
}

// Failure describes a failed filter to the filters that handle it.
type Failure struct {
	Message, Stacktrace, ClassName, Filter string
}

// Condition is an expression that a message matches or not. The zero Condition matches every message.
type Condition struct{ program }

// Condition compiles a condition.
func (s Scope) Condition(text string) (*Condition, error) {
	p, err := s.compileBare(text)
	if err != nil {
		return nil, err
	}
	return &Condition{p}, nil
}

// UnmarshalJSON compiles a JSON string.
func (c *Condition) UnmarshalJSON(data []byte) error { return unmarshal(data, c, Scope{}.Condition) }

// Match evaluates the condition. A missing field or a value of another type equals nothing and is
// in no order, so only arithmetic can fail.
func (c *Condition) Match(msg *transform.Message) (bool, error) { return c.MatchIn(Env{Message: msg}) }

// MatchIn is Match for a message that is being filtered.
func (c *Condition) MatchIn(env Env) (bool, error) {
	if c.eval == nil {
		return true, nil
	}
	result, err := c.run(env)
	return result.isTrue(), err
}

// Reads returns the keys that lead to each field of the body that the condition may read.
func (c *Condition) Reads() [][]string { return c.reads }

// Value is one bare expression, such as $.transaction or $headers['x-request-id'].
type Value struct{ program }

// CompileValue compiles a Value.
func CompileValue(text string) (*Value, error) {
	p, err := Scope{}.compileBare(text)
	if err != nil {
		return nil, err
	}
	return &Value{p}, nil
}

// Strings returns the value as text: none if it is missing or null or cannot be computed, and one
// for each element of an array.
func (v *Value) Strings(msg *transform.Message) []string {
	if v.eval == nil {
		return nil
	}
	result, err := v.eval(frame{Env: Env{Message: msg}})
	if err != nil || result.kind == absent {
		return nil
	}
	if result.kind != list {
		return []string{result.text}
	}
	var texts []string
	for element := range result.elements {
		if element.kind != absent {
			texts = append(texts, element.text)
		}
	}
	return texts
}

// program is one compiled expression.
type program struct {
	source string
	eval   evaluator
	reads  [][]string
}

// String returns the expression as it was written.
func (p *program) String() string { return p.source }

func (p *program) run(env Env) (value, error) {
	result, err := p.eval(frame{Env: env})
	if err != nil {
		return value{}, fmt.Errorf("%s: %w", p.source, err)
	}
	return result, nil
}

// compileBare also takes an expression in {{ }}, which is how FilePulse writes conditions.
func (s Scope) compileBare(text string) (program, error) {
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "{{") {
		start := strings.Index(text, "{{") + len("{{")
		if end := holeEnd(text, start); end >= 0 && strings.TrimSpace(text[end:]) == "}}" {
			return s.compile(text, start, end)
		}
		return program{}, mistakeAt(text, start-len("{{"), "write the expression without {{ }}, as in $.level == 'ERROR'")
	}
	return s.compile(text, 0, len(text))
}

func unmarshal[T any](data []byte, into *T, compile func(string) (*T, error)) error {
	source := gjson.ParseBytes(data)
	if source.Type == gjson.JSON {
		return fmt.Errorf("must be text in quotes, not %s", conf.Describe(source))
	}
	compiled, err := compile(source.String())
	if err == nil {
		*into = *compiled
	}
	return err
}
