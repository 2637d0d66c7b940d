package grok

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

const (
	// maxSize bounds a pattern whose definitions or counts multiply each other.
	maxSize = 200_000
	// unbounded is the upper count of * and +.
	unbounded = -1
)

var errTooLarge = fmt.Errorf("the pattern grows past %d parts when its definitions and counts are filled in", maxSize)

// node is a part of a pattern.
type node struct {
	kind  kind
	parts []*node
	class *class
	// min and max count a repeat, or the characters of a look-behind.
	min, max      int
	lazy, negated bool
	capture       int
	assertion     syntax.EmptyOp
}

type kind uint8

const (
	sequence kind = iota
	choice
	character
	repeat
	captured
	assertion
	atomic
	ahead
	behind
)

type flags struct{ foldCase, dotAll, extended, ungreedy bool }

// parser reads Ruby's regular expressions, with RE2's additions. With a library, it also reads %{…}.
type parser struct {
	library   Library
	namedOnly bool

	rest     string
	within   []string
	captures []Capture
	size     int
	// classes saves reading the same text again: an IPv6 address alone has hundreds.
	classes map[classText]*class
}

type classText struct {
	text     string
	foldCase bool
}

var (
	quotedText  = regexp.MustCompile(`(?s)\\Q(.*?)(?:\\E|\z)|\\.`)
	reference   = regexp.MustCompile(`^%\{(\w+)(?::([^:{}]+))?(?::(\w+))?\}`)
	groupStart  = regexp.MustCompile(`^\((?:\?(?:(<?[=!]|>)|P?<([^>]+)>|'([^']+)'|([imsxU]*(?:-[imsxU]+)?[:)])))?`)
	quantifier  = regexp.MustCompile(`^(?:[*+?]|\{(\d+)\}|\{(\d+),(\d*)\}|\{,(\d+)\})`)
	escape      = regexp.MustCompile(`(?s)^\\(?:[pPx]\{[^}]*\}|[pP].|x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|0[0-7]{0,2}|[1-3][0-7]{2}|.)`)
	classPart   = regexp.MustCompile(`(?s)^(?:\[(\[:\^?\w+:\])\]|\[:\^?\w+:\]|\\?.)`)
	comment     = regexp.MustCompile(`^\(\?#[^)]*\)`)
	freeSpacing = regexp.MustCompile(`^(?:\s|#.*)+`)

	assertions = map[string]syntax.EmptyOp{
		`^`: syntax.EmptyBeginLine, `$`: syntax.EmptyEndLine, `\A`: syntax.EmptyBeginText, `\z`: syntax.EmptyEndText,
		`\b`: syntax.EmptyWordBoundary, `\B`: syntax.EmptyNoWordBoundary,
	}
)

// whole reads a pattern or a definition.
func (p *parser) whole(pattern string, f flags) (*node, error) {
	outer := p.rest
	defer func() { p.rest = outer }()
	p.rest = quotedText.ReplaceAllStringFunc(pattern, func(found string) string {
		if text, quoted := strings.CutPrefix(found, `\Q`); quoted {
			return regexp.QuoteMeta(strings.TrimSuffix(text, `\E`))
		}
		return found
	})
	n, err := p.choice(f)
	if err == nil && p.rest != "" {
		return nil, errors.New(`not a regular expression: unexpected ); write \) for the character`)
	}
	return n, err
}

// take consumes what matches, and returns its groups or nil.
func (p *parser) take(token *regexp.Regexp) []string {
	found := token.FindStringSubmatch(p.rest)
	if found != nil {
		p.rest = p.rest[len(found[0]):]
	}
	return found
}

func (p *parser) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) skipComments(f flags) {
	for more := true; more; {
		more = p.take(comment) != nil || f.extended && p.take(freeSpacing) != nil
	}
}

// choice reads up to a ) or the end.
func (p *parser) choice(f flags) (*node, error) {
	current := &node{kind: sequence}
	all := &node{kind: choice, parts: []*node{current}}
	for p.skipComments(f); p.rest != "" && p.rest[0] != ')'; p.skipComments(f) {
		if p.size++; p.size > maxSize {
			return nil, errTooLarge
		}
		if p.skip("|") {
			current = &node{kind: sequence}
			all.parts = append(all.parts, current)
			continue
		}
		n, err := p.atom(&f)
		if err != nil {
			return nil, err
		}
		if n, err = p.repeated(n, f); err != nil {
			return nil, err
		}
		current.parts = append(current.parts, n)
	}
	if len(all.parts) > 1 {
		return all, nil
	} else if len(current.parts) == 1 {
		return current.parts[0], nil
	}
	return current, nil
}

func (p *parser) repeated(n *node, f flags) (*node, error) {
	p.skipComments(f)
	found := p.take(quantifier)
	if found == nil {
		return n, nil
	}
	n = &node{kind: repeat, parts: []*node{n}, max: unbounded, lazy: p.skip("?") != f.ungreedy}
	switch found[0] {
	case "*":
	case "+":
		n.min = 1
	case "?":
		n.max = 1
	default:
		// A count that is too large for an int is read as the largest.
		n.min, _ = strconv.Atoi(found[1] + found[2])
		if upper := found[1] + found[3] + found[4]; upper != "" {
			n.max, _ = strconv.Atoi(upper)
		}
		if max(n.min, n.max) > maxSize || n.max != unbounded && n.max < n.min {
			return nil, fmt.Errorf("not a regular expression: invalid repeat count: %s", found[0])
		}
	}
	if len(found[0]) == 1 && p.skip("+") {
		n = &node{kind: atomic, parts: []*node{n}}
	}
	return p.repeated(n, f)
}

// atom reads what a quantifier can follow. A group such as (?i) changes f.
func (p *parser) atom(f *flags) (*node, error) {
	_, size := utf8.DecodeRuneInString(p.rest)
	text := p.rest[:size]
	switch {
	case text == "(":
		return p.group(f)
	case text == "[":
		return p.bracketed(*f)
	case text == "*" || text == "+" || text == "?":
		return nil, fmt.Errorf(`not a regular expression: nothing to repeat before %s; write \%[1]s for the character`, text)
	case p.library != nil && strings.HasPrefix(p.rest, "%{"):
		// Logstash takes a reference with a ? for plain text, and its own Apache patterns have one.
		if found := reference.FindStringSubmatch(p.rest); found != nil && !strings.HasSuffix(found[2], "]?") {
			p.rest = p.rest[len(found[0]):]
			return p.include(found[1], Capture{found[2], found[3]}, *f)
		} else if len(p.within) == 0 {
			return nil, errors.New("a %{ is not closed or not well formed; write %{NAME}, %{NAME:field} or %{NAME:field:int}")
		}
	case text == `\`:
		if text = escape.FindString(p.rest); text == "" {
			return nil, errors.New("not a regular expression: it ends in a backslash")
		}
	}
	p.rest = p.rest[len(text):]
	return p.simple(text, *f)
}

// simple reads one character or escape.
func (p *parser) simple(text string, f flags) (*node, error) {
	switch op, asserts := assertions[text]; {
	case asserts:
		return &node{kind: assertion, assertion: op}, nil
	case text == `\Z`:
		return p.whole(`(?=\n?\z)`, f)
	case text == `\R`:
		return p.whole(`(?>\r\n|[\n\v\f\r])`, f)
	case text == "." && f.dotAll:
		return p.character(`[\s\S]`, f)
	case text == ".":
		return p.character(`[^\n]`, f)
	case len(text) == 2 && text[0] == '\\' && strings.ContainsAny(text, "123456789k"):
		return nil, fmt.Errorf("a back-reference such as %s is not available; capture both texts, and compare them in an if", text)
	case text[0] == '\\':
		return p.character("["+text+"]", f)
	default:
		return p.character("["+regexp.QuoteMeta(text)+"]", f)
	}
}

func (p *parser) character(text string, f flags) (_ *node, err error) {
	key := classText{text, f.foldCase}
	if p.classes == nil {
		p.classes = map[classText]*class{}
	}
	if p.classes[key] == nil {
		p.classes[key], err = parseClass(text, f.foldCase)
	}
	return &node{kind: character, class: p.classes[key]}, err
}

func (p *parser) bracketed(f flags) (*node, error) {
	var text strings.Builder
	for _, opening := range []string{"[", "^", "]"} {
		if p.skip(opening) {
			text.WriteString(opening)
		}
	}
	for !p.skip("]") {
		switch found := p.take(classPart); {
		case found == nil:
			return nil, errors.New(`not a regular expression: missing closing ]; write \[ for the character`)
		case found[1] != "": // Ruby lets [[:alpha:]] stand inside another class.
			text.WriteString(found[1])
		default:
			text.WriteString(found[0])
		}
	}
	return p.character(text.String()+"]", f)
}

func (p *parser) group(outer *flags) (*node, error) {
	found, inner := p.take(groupStart), *outer
	look, name, options := found[1], found[2]+found[3], found[4]
	var wrapper *node
	switch {
	case options != "":
		if inner.set(options); strings.HasSuffix(options, ")") {
			*outer = inner
			return &node{kind: sequence}, nil
		}
	case look != "":
		kinds := map[byte]kind{'>': atomic, '=': ahead, '!': ahead, '<': behind}
		wrapper = &node{kind: kinds[look[0]], negated: strings.HasSuffix(look, "!")}
	case strings.HasPrefix(p.rest, "?"):
		return nil, fmt.Errorf("not a regular expression: unknown kind of group: (%.2s", p.rest)
	case name != "" || p.library == nil:
		field, typeName, _ := strings.Cut(name, ":")
		wrapper = p.capture(Capture{field, typeName})
	}
	body, err := p.choice(inner)
	if err != nil {
		return nil, err
	}
	if !p.skip(")") {
		return nil, errors.New(`not a regular expression: missing closing ); write \( for the character`)
	}
	if wrapper != nil && wrapper.kind == behind {
		if wrapper.min, wrapper.max = body.width(); wrapper.max >= maxSize {
			return nil, errors.New("a look-behind must have a bounded length; write {0,20} or the like in place of * and +")
		}
	}
	return wrapper.around(body), nil
}

// set reads letters such as i-m. Ruby's m is RE2's s.
func (f *flags) set(letters string) {
	on := true
	for _, letter := range letters {
		if flag := map[rune]*bool{'i': &f.foldCase, 'm': &f.dotAll, 's': &f.dotAll, 'x': &f.extended, 'U': &f.ungreedy}[letter]; flag != nil {
			*flag = on
		}
		on = on && letter != '-'
	}
}

func (p *parser) capture(c Capture) *node {
	p.captures = append(p.captures, c)
	return &node{kind: captured, capture: len(p.captures)}
}

// around puts body inside n, which may be nil.
func (n *node) around(body *node) *node {
	if n == nil {
		return body
	}
	n.parts = []*node{body}
	return n
}

// definitionError is a mistake in the definition of a pattern.
type definitionError struct {
	name string
	err  error
}

func (e *definitionError) Error() string {
	return fmt.Sprintf("in the definition of %s: %v", e.name, e.err)
}

func (p *parser) include(name string, c Capture, f flags) (*node, error) {
	definition, known := p.library[name]
	if !known {
		return nil, fmt.Errorf("unknown pattern %s; %s", name, conf.Suggest(name, slices.Sorted(maps.Keys(p.library))))
	}
	if slices.Contains(p.within, name) {
		return nil, fmt.Errorf("the pattern %s is defined by way of itself", name)
	}
	if c.Field == "" && !p.namedOnly {
		c.Field = name
	}
	var wrapper *node
	if c.Field != "" {
		wrapper = p.capture(c)
	}
	p.within, f.extended = append(p.within, name), false
	body, err := p.whole(definition, f)
	p.within = p.within[:len(p.within)-1]
	if _, placed := errors.AsType[*definitionError](err); err != nil && !placed {
		err = &definitionError{name, err}
	}
	return wrapper.around(body), err
}

// width returns the fewest and the most characters that n matches, up to maxSize.
func (n *node) width() (fewest, most int) {
	switch n.kind {
	case character:
		return 1, 1
	case assertion, ahead, behind:
		return 0, 0
	case choice:
		fewest = maxSize
		for _, part := range n.parts {
			low, high := part.width()
			fewest, most = min(fewest, low), max(most, high)
		}
	case repeat:
		low, high := n.parts[0].width()
		if fewest, most = low*n.min, high*n.max; n.max == unbounded {
			most = maxSize
		}
	case sequence, captured, atomic:
		for _, part := range n.parts {
			low, high := part.width()
			fewest, most = fewest+low, most+high
		}
	}
	return min(fewest, maxSize), min(most, maxSize)
}
