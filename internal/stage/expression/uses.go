package expression

import (
	"slices"
	"strings"
)

// Uses reports whether a hole of the template names a variable, such as $key. Reads tells of the body.
func (t *Template) Uses(variable string) bool {
	return slices.ContainsFunc(t.holes, func(hole program) bool { return hole.Uses(variable) })
}

// Uses reports whether the expression names a variable, such as $topic.
func (p program) Uses(variable string) bool {
	for i := range unquoted(p.source) {
		if strings.HasPrefix(p.source[i:], variable) {
			return true
		}
	}
	return false
}

func (p program) readsSendersText() bool {
	return len(p.reads) > 0 || p.Uses("$key") || p.Uses("$headers")
}

// ReadsSendersText reports whether the template reads the body, the key or a header.
func (t *Template) ReadsSendersText() bool {
	return slices.ContainsFunc(t.holes, program.readsSendersText)
}

// BeginsWithSendersText reports whether the template begins with a hole that reads the body, the key or a header.
func (t *Template) BeginsWithSendersText() bool {
	return len(t.holes) > 0 && t.literals[0] == "" && t.holes[0].readsSendersText()
}

// NeedsBody reports whether a hole reads the body, with no key or header to fall back on.
func (t *Template) NeedsBody() bool { return slices.ContainsFunc(t.holes, program.needsBody) }

func (p program) needsBody() bool {
	return len(p.reads) > 0 && !p.Uses("$key") && !p.Uses("$headers")
}
