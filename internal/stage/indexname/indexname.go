// Package indexname turns configured names and templates into names that the engine accepts.
package indexname

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/match"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// DeadLetterPrefix begins the name of every default dead-letter index.
const DeadLetterPrefix = "kebridge-dead-letters-"

const (
	maxBytes  = 255
	forbidden = `\/*?"<>|,#: `
)

// Name is a fixed index name, or a template of one.
type Name struct {
	text     string
	pattern  string
	template *expression.Template
}

var wildcards = regexp.MustCompile(`\*+`)

// Parse reads a name from a config.
func Parse(text string) (Name, error) {
	if !IsTemplate(text) {
		if strings.Contains(text, "*") {
			return Name{}, errors.New("an index name cannot hold *; for many indices write a template, as in \"logs-{{ date($timestamp, 'yyyy.MM.dd') }}\"")
		}
		if err := expression.CheckBraces(text); err != nil {
			return Name{}, err
		}
		fixed := Canonical(text)
		return Name{text: fixed, pattern: fixed}, Check(fixed)
	}
	template, err := expression.CompileTemplate(text)
	if err != nil {
		return Name{}, err
	}
	if template.BeginsWithSendersText() {
		return Name{}, errors.New(`begins with a message's own text, so a message could write to any index; begin with fixed text, as in "team-{{ $.team }}"`)
	}
	pattern := wildcards.ReplaceAllString(strings.ToLower(strings.Join(template.Literals(), "*")), "*")
	return Name{text: text, pattern: pattern, template: template}, CheckUndeclared(strings.ToLower(strings.Join(template.Literals(), "x")))
}

// IsTemplate reports whether a configured name is filled in for each message.
func IsTemplate(text string) bool { return strings.Contains(text, "{{") }

// Canonical returns the spelling under which a configured name is listed.
func Canonical(text string) string {
	if IsTemplate(text) {
		return text
	}
	return strings.ToLower(text)
}

// String returns the canonical spelling.
func (n Name) String() string { return n.text }

// Pattern returns a wildcard pattern for every index that the name can stand for.
func (n Name) Pattern() string { return n.pattern }

// Template returns nil for a fixed name.
func (n Name) Template() *expression.Template { return n.template }

// Covers reports whether the name can stand for index.
func (n Name) Covers(index string) bool { return match.Match(index, n.Pattern()) }

// For returns the index for a message. The error does not quote the message.
func (n Name) For(msg *transform.Message) (string, error) {
	if n.template == nil {
		return n.text, nil
	}
	index, err := n.template.RenderWith(msg, Clean)
	if err != nil {
		return "", err
	}
	index = strings.ToLower(index)
	return index, CheckUndeclared(index)
}

// Clean lower-cases text, and replaces what no index name may hold with an underscore.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		if isForbidden(r) {
			return '_'
		}
		return unicode.ToLower(r)
	}, text)
}

func isForbidden(r rune) bool {
	if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '-' || r == '.' {
		return false
	}
	return !unicode.IsGraphic(r) || r == utf8.RuneError || strings.ContainsRune(forbidden, r)
}

// Check says why the engine would refuse a lower-case name.
func Check(index string) error {
	switch {
	case index == "" || index == "." || index == "..":
		return errors.New("an index needs a name")
	case len(index) > maxBytes:
		return fmt.Errorf("an index name may have at most %d bytes", maxBytes)
	case strings.ContainsFunc(index, isForbidden):
		return errors.New(`an index name cannot hold any of \/*?"<>|,#: or a space or control character`)
	case strings.ContainsAny(index[:1], "_-+"):
		return errors.New("an index name cannot begin with _, - or +")
	}
	return nil
}

// CheckUndeclared is Check for a name that no person wrote down. It also keeps writes out of
// system and dead-letter indices.
func CheckUndeclared(index string) error {
	if strings.HasPrefix(index, ".") || strings.HasPrefix(index, DeadLetterPrefix) {
		return errors.New("the name is that of a system or dead-letter index")
	}
	return Check(index)
}
