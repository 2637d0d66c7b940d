package grok

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// class is a set of characters.
type class struct {
	// bytes has the ASCII members. If every other character is a member, it has all other bytes too.
	bytes [256]bool
	// ranges are pairs of a first and a last member, in order.
	ranges []rune
	// all is set if every character is a member.
	all bool
}

func newClass(ranges ...rune) *class {
	c := &class{ranges: ranges}
	for pair := range slices.Chunk(ranges, 2) {
		last := min(pair[1], utf8.RuneSelf-1)
		if pair[0] <= utf8.RuneSelf && pair[1] == unicode.MaxRune {
			last, c.all = 255, pair[0] == 0
		}
		for b := pair[0]; b <= last; b++ {
			c.bytes[b] = true
		}
	}
	return c
}

// width returns the length of the character at text[at] if that is a member, and otherwise 0.
func (c *class) width(text string, at int) int {
	if at == len(text) {
		return 0
	}
	if b := text[at]; b >= utf8.RuneSelf {
		return c.widthBeyondASCII(text[at:])
	} else if c.bytes[b] {
		return 1
	}
	return 0
}

func (c *class) widthBeyondASCII(text string) int {
	r, size := utf8.DecodeRuneInString(text)
	if i, found := slices.BinarySearch(c.ranges, r); found || i%2 == 1 {
		return size
	}
	return 0
}

// span returns where the run of members that begins at text[at] ends.
func (c *class) span(text string, at int) int {
	if c.all {
		return len(text)
	}
	for {
		for at < len(text) && c.bytes[text[at]] {
			at++
		}
		if at == len(text) || text[at] < utf8.RuneSelf {
			return at
		}
		size := c.widthBeyondASCII(text[at:])
		if at += size; size == 0 {
			return at
		}
	}
}

var (
	// rubyPart matches what a class or an escape may hold that package syntax reads otherwise, or not at all.
	rubyPart = regexp.MustCompile(`\\u[0-9A-Fa-f]{4}|\\p\{\w+\}|\\.|\[:\w+:\]`)
	// rubyParts has each as the inside of a class.
	rubyParts = map[string]string{
		`\h`: `0-9A-Fa-f`, `\H`: `[:^xdigit:]`, `\e`: `\x1b`,
		`[:alpha:]`: `\pL\pM`, `[:alnum:]`: `\pL\pM\p{Nd}`, `[:upper:]`: `\p{Lu}`, `[:lower:]`: `\p{Ll}`, `[:word:]`: `\pL\pM\p{Nd}_`,
		`\p{Alpha}`: `\pL\pM`, `\p{Alnum}`: `\pL\pM\p{Nd}`, `\p{Upper}`: `\p{Lu}`, `\p{Lower}`: `\p{Ll}`, `\p{Word}`: `\pL\pM\p{Nd}_`,
		`\p{Digit}`: `\d`, `\p{Space}`: `\s`, `\p{Blank}`: `[:blank:]`, `\p{Punct}`: `[:punct:]`,
	}
)

// parseClass reads a class in [ ].
func parseClass(text string, foldCase bool) (*class, error) {
	if strings.Contains(text, "&&[") {
		return nil, errors.New("&& in a class is not available; list the characters, or use a look-ahead")
	}
	inside := rubyPart.ReplaceAllStringFunc(text[1:], func(part string) string {
		if digits, found := strings.CutPrefix(part, `\u`); found {
			return `\x{` + digits + `}`
		} else if translated, found := rubyParts[part]; found {
			return translated
		}
		return part
	})
	mode := syntax.Perl
	if foldCase {
		mode |= syntax.FoldCase
	}
	tree, err := syntax.Parse("["+inside, mode)
	if mistake, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("not a regular expression: %s: %s", mistake.Code, mistake.Expr)
	}
	return newClass(rangesOf(tree)...), nil
}

// rangesOf undoes the short forms that package syntax gives some classes.
func rangesOf(tree *syntax.Regexp) []rune {
	switch tree.Op {
	case syntax.OpAnyChar:
		return []rune{0, unicode.MaxRune}
	case syntax.OpAnyCharNotNL:
		return []rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}
	case syntax.OpLiteral:
		r := tree.Rune[0]
		ranges := []rune{r, r}
		for other := unicode.SimpleFold(r); other != r && tree.Flags&syntax.FoldCase != 0; other = unicode.SimpleFold(other) {
			ranges = append(ranges, other, other)
		}
		slices.Sort(ranges)
		return ranges
	default:
		return tree.Rune
	}
}
