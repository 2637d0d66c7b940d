// Package grok compiles grok patterns to Go regular expressions, which match in linear time.
//
// The standard patterns are those of elastic/go-grok. Its matcher is not used: it returns captures
// in a map, in no order, cannot tell a miss from a match without captures, and refuses @timestamp.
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

	"github.com/elastic/go-grok/patterns"
)

// Library maps the names of patterns to their definitions.
type Library map[string]string

// NewLibrary returns the standard patterns and the user's own, which win.
func NewLibrary(own map[string]string) Library {
	corrections := map[string]string{
		// Counting to 63 in each label would make a pattern too large for regexp's faster matcher.
		"HOSTNAME": `\b[0-9A-Za-z][0-9A-Za-z-]*(?:\.[0-9A-Za-z][0-9A-Za-z-]*)*\.?`,
		// Logstash's take the path "/", and a month without a leading zero.
		"URIPATH":   `(?:/[A-Za-z0-9$.+!*'(){},~:;=@#%&_\-]*)+`,
		"UNIXPATH":  `(?:/[\pL\pN_%!$@:.,+~-]*)+`,
		"MONTHNUM":  `1[0-2]|0?[1-9]`,
		"MONTHNUM2": `1[0-2]|0[1-9]`,
	}
	library := Library{}
	for _, set := range []map[string]string{
		patterns.Default, patterns.AWS, patterns.Bind9, patterns.Bro, patterns.Exim, patterns.Firewalls,
		patterns.HAProxy, patterns.Httpd, patterns.Java, patterns.Junos, patterns.Maven, patterns.MCollective,
		patterns.MongoDB, patterns.PostgreSQL, patterns.Rails, patterns.Redis, patterns.Ruby, patterns.Squid,
		patterns.Syslog, corrections, own,
	} {
		maps.Copy(library, set)
	}
	return library
}

// Capture is a named part of a pattern.
type Capture struct {
	// Field is where the text goes, such as user.name. Type is the word after it, if any.
	Field, Type string
}

// Pattern is a compiled pattern. It is safe for concurrent use.
type Pattern struct {
	regexp   *regexp.Regexp
	captures []Capture
	// takesRest is set if the last capture is all the remaining text. It is not part of regexp, which
	// would step through that text a character at a time.
	takesRest bool
	// withoutIPv6, if set, is the same pattern for a text with no IPv6 address. The definition of one
	// is so large that regexp takes a much slower matcher for any pattern that includes it.
	withoutIPv6 *Pattern
}

// Compile compiles a pattern. Unless namedOnly, %{NAME} is captured under NAME. A dot also matches
// a line break, so %{GREEDYDATA} takes a whole stack trace.
func (l Library) Compile(pattern string, namedOnly bool) (*Pattern, error) {
	if pattern == "" {
		return nil, errors.New("the pattern is empty")
	}
	p, err := l.compile(pattern, namedOnly)
	if err != nil || l["IPV6"] != patterns.Default["IPV6"] {
		return p, err
	}
	reduced := maps.Clone(l)
	reduced["IPV6"] = `::` // which no such text holds
	small, err := reduced.compile(pattern, namedOnly)
	if err == nil && small.regexp.String() != p.regexp.String() {
		p.withoutIPv6 = small
	}
	return p, err
}

// mayHoldIPv6 looks for what every address has: two colons in a row, or six among hex digits.
func mayHoldIPv6(text string) bool {
	colons := 0
	for i := 0; i < len(text) && colons < 6; i++ {
		if c := text[i]; c == ':' {
			colons++
		} else if c-'0' > 9 && (c|0x20)-'a' > 5 {
			colons = 0
		}
	}
	return colons == 6 || strings.Contains(text, "::")
}

func (l Library) compile(pattern string, namedOnly bool) (*Pattern, error) {
	e := expansion{library: l, namedOnly: namedOnly}
	if err := e.expand(pattern, nil); err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(e.text.String(), syntax.Perl|syntax.DotNL)
	if err != nil {
		return nil, explain(err)
	}
	p := &Pattern{}
	tree = p.keepNamedGroups(tree, e.captures)
	if last := len(tree.Sub) - 1; tree.Op == syntax.OpConcat && isRest(tree.Sub[last]) {
		tree.Sub, p.takesRest = tree.Sub[:last], true
	}
	if p.regexp, err = regexp.Compile(tree.String()); err != nil {
		return nil, explain(err)
	}
	return p, nil
}

func explain(err error) error {
	mistake, ok := errors.AsType[*syntax.Error](err)
	switch {
	case !ok:
		return err
	case mistake.Code == syntax.ErrInvalidPerlOp || mistake.Code == syntax.ErrInvalidNamedCapture:
		return errors.New("look-ahead, look-behind and atomic groups are not available; write the pattern without (?=, (?!, (?<=, (?<! and (?>")
	case len(mistake.Expr) > 20: // the expansion, which the user would not recognise
		return fmt.Errorf("not a regular expression: %s", mistake.Code)
	default:
		return fmt.Errorf("not a regular expression: %s: %s", mistake.Code, mistake.Expr)
	}
}

// keepNamedGroups drops the other groups, which only slow a match, and lists the captures in order.
func (p *Pattern) keepNamedGroups(node *syntax.Regexp, captures []Capture) *syntax.Regexp {
	if node.Op == syntax.OpCapture {
		i, err := strconv.Atoi(node.Name)
		if err != nil {
			return p.keepNamedGroups(node.Sub[0], captures)
		}
		p.captures = append(p.captures, captures[i])
	}
	for i, sub := range node.Sub {
		node.Sub[i] = p.keepNamedGroups(sub, captures)
	}
	return node
}

func isRest(node *syntax.Regexp) bool {
	if node.Op != syntax.OpCapture {
		return false
	}
	star := node.Sub[0]
	return star.Op == syntax.OpStar && star.Flags&syntax.NonGreedy == 0 && star.Sub[0].Op == syntax.OpAnyChar
}

// Captures lists the captures in the order in which they open.
func (p *Pattern) Captures() []Capture { return p.captures }

// Find returns the start and the end of each capture in text, which are -1 for one that took no
// part. It returns nil if the pattern matches nowhere.
func (p *Pattern) Find(text string) []int {
	if p.withoutIPv6 != nil && !mayHoldIPv6(text) {
		return p.withoutIPv6.Find(text)
	}
	spans := p.regexp.FindStringSubmatchIndex(text)
	if spans == nil {
		return nil
	}
	if !p.takesRest {
		return spans[2:]
	}
	end := spans[1]
	return append(slices.Delete(spans, 0, 2), end, len(text))
}
