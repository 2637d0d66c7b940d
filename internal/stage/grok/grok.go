// Package grok matches grok patterns, and the regular expressions in them, as Logstash reads them.
//
// Package regexp cannot do that: Logstash's patterns look ahead and behind, and a pattern with an
// address in it is too large for regexp's faster matchers. The matcher here backtracks, and begins to
// remember its dead ends once a text proves hard, which keeps its time linear. Inside a look-around
// or an atomic group it cannot, so it also has a limit, counted in steps.
package grok

import "errors"

// Capture is a group whose text is kept.
type Capture struct {
	// Field is the group's name, such as user.name. Type is the word after it, if any.
	Field, Type string
}

// Pattern is a compiled pattern. It is safe for concurrent use.
type Pattern struct {
	start *instruction
	// size counts the instructions.
	size     int
	captures []Capture
}

// Captures lists the captures in the order in which they open.
func (p *Pattern) Captures() []Capture { return p.captures }

// Compile compiles a grok pattern. Unless namedOnly, %{NAME} is captured under NAME. A dot also
// matches a line break, so %{GREEDYDATA} takes a whole stack trace.
func (l Library) Compile(pattern string, namedOnly bool) (*Pattern, error) {
	return compile(&parser{library: l, namedOnly: namedOnly}, pattern, flags{dotAll: true})
}

// CompileRegexp compiles a plain regular expression, in which every group in ( ) is a capture.
func CompileRegexp(pattern string) (*Pattern, error) { return compile(&parser{}, pattern, flags{}) }

func compile(p *parser, pattern string, f flags) (*Pattern, error) {
	if pattern == "" {
		return nil, errors.New("the pattern is empty")
	}
	tree, err := p.whole(pattern, f)
	if err != nil {
		return nil, err
	}
	var c compiler
	start := c.compile(tree, c.accept())
	if c.size > maxSize {
		return nil, errTooLarge
	}
	return &Pattern{start, c.size, p.captures}, nil
}
