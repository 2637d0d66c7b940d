package expression

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Template is text with {{ expression }} holes. The zero Template is the empty text.
type Template struct {
	source   string
	literals []string
	holes    []program
}

// CompileTemplate compiles a template that reads a message.
func CompileTemplate(text string) (*Template, error) { return Scope{}.Template(text) }

// Template compiles a template.
func (s Scope) Template(text string) (*Template, error) {
	t := &Template{source: text}
	for at := 0; ; {
		literal, _, found := strings.Cut(text[at:], "{{")
		if t.literals = append(t.literals, literal); !found {
			return t, nil
		}
		open := at + len(literal)
		end := holeEnd(text, open+len("{{"))
		if end < 0 {
			return nil, mistakeAt(text, open, "this {{ is not closed by }}, or a quote in it is not closed")
		}
		hole, err := s.compile(text, open+len("{{"), end)
		if err != nil {
			return nil, err
		}
		t.holes, at = append(t.holes, hole), end+len("}}")
	}
}

// holeEnd returns the index of the }} that closes the hole whose expression begins at start, or -1.
func holeEnd(text string, start int) int {
	for i := range unquoted(text[start:]) {
		if strings.HasPrefix(text[start+i:], "}}") {
			return start + i
		}
	}
	return -1
}

// UnmarshalJSON compiles a JSON string.
func (t *Template) UnmarshalJSON(data []byte) error { return unmarshal(data, t, CompileTemplate) }

// String returns the template as it was written.
func (t *Template) String() string { return t.source }

// Literals returns the text around the holes, so one more than there are holes.
func (t *Template) Literals() []string {
	if t.literals == nil {
		return []string{""}
	}
	return slices.Clone(t.literals)
}

var strayReference = regexp.MustCompile(`\$(\.|\[|topic|key|headers|partition|timestamp)|%\{`)

// CheckBraces refuses fixed text that looks meant as an expression, or as Logstash's %{field}.
func CheckBraces(text string) error {
	if strayReference.MatchString(text) {
		return errors.New("is used as it is written, since it has no expression in double braces; write one as in \"{{ $.team }}\" or \"logs-{{ date($timestamp, 'yyyy.MM.dd') }}\"")
	}
	return nil
}

func (t *Template) isOneHole() bool {
	return len(t.holes) == 1 && t.literals[0] == "" && t.literals[1] == ""
}

// Render fills the holes. A value that is missing or null, and has no default, is an error.
func (t *Template) Render(msg *transform.Message) (string, error) { return t.RenderWith(msg, nil) }

// RenderWith is Render with each hole's text passed through clean, unless that is nil.
func (t *Template) RenderWith(msg *transform.Message, clean func(value string) string) (string, error) {
	return t.render(Env{Message: msg}, clean)
}

// JSON renders a JSON value: a string, except that a template of just one hole keeps its value's type.
func (t *Template) JSON(env Env) (string, error) {
	if t.isOneHole() {
		result, err := t.holes[0].fill(env)
		return result.json(), err
	}
	rendered, err := t.render(env, nil)
	return jsonedit.Quote(rendered), err
}

func (t *Template) render(env Env, clean func(string) string) (string, error) {
	if len(t.holes) == 0 {
		return t.source, nil
	}
	rendered := append(make([]byte, 0, 128), t.literals[0]...)
	for i := range t.holes {
		result, err := t.holes[i].fill(env)
		if err != nil {
			return "", err
		}
		if clean != nil {
			result.text = clean(result.text)
		}
		if t.isOneHole() {
			return result.text, nil
		}
		rendered = append(append(rendered, result.text...), t.literals[i+1]...)
	}
	return string(rendered), nil
}

func (p *program) fill(env Env) (value, error) {
	result, err := p.run(env)
	if err == nil && result.kind == absent {
		err = fmt.Errorf("{{ %s }} has no value in this message; give it a default with ??", p.source)
	}
	return result, err
}

// Reads returns the keys that lead to each field of the body that the template may read.
func (t *Template) Reads() [][]string {
	var reads [][]string
	for _, hole := range t.holes {
		reads = append(reads, hole.reads...)
	}
	return reads
}
