package filter

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

// A filter hides its fields, and whatever earlier filters would make them from. This file follows
// the fields back through those filters. Dead letters and failure chains both go by the result.

// secret is a field that holds a value which a filter hides, or will once it has been moved.
type secret struct {
	field jsonedit.Path
	// except, unless it is nil, has the fields below field that are no part of the secret.
	except []jsonedit.Path
	// pattern, if set, matches the only parts of the value that are secret.
	pattern *regexp.Regexp
	// hider is the filter that hides it.
	hider *common
	// masked tells a value that is replaced from one that is removed.
	masked bool
	// lenient is set if only a dead letter must go without it, and a document that has met a failure need not.
	lenient bool

	holder holder
	// mention is the key that text must name to hold the value, or "" if any text may.
	mention string
	// layers counts the JSON texts that field leads into.
	layers int
}

// holder is what the field of a secret must be to hold the value.
type holder uint8

const (
	anyValue holder = iota
	// namingText is text that mentions the key.
	namingText
	// brokenText is namingText that is no JSON. Another secret leads into the text that is.
	brokenText
)

// mostLayers bounds the secrets of a chain that has many json filters.
const mostLayers = 2

func secretsOf(hider *common, masked bool, fields ...jsonedit.Path) []secret {
	secrets := make([]secret, len(fields))
	for i, field := range fields {
		secrets[i] = secret{field: field, hider: hider, masked: masked}
	}
	return secrets
}

func (s secret) at(field jsonedit.Path) secret {
	s.field = field
	return s
}

// touches reports whether some part of a field is secret.
func (s secret) touches(field jsonedit.Path) bool {
	rest, inside := field.Below(s.field)
	spared := inside && !field.HasWildcard() && slices.ContainsFunc(s.except, func(kept jsonedit.Path) bool { return isBelow(rest, kept) })
	return s.field.Overlaps(field) && !spared
}

// mayBeIn reports whether text that has not been parsed may use the secret's key.
func (s secret) mayBeIn(value string) bool {
	text := jsonedit.Text(value)
	if s.mention == "" || strings.Contains(text, `\u`) || s.holder == namingText && strings.Contains(text, s.mention) {
		return true
	}
	return slices.ContainsFunc([]string{`"`, `\`, "'", ":", "=", "."}, func(after string) bool {
		return strings.Contains(text, s.mention+after)
	})
}

// shifted returns the secret once the value of one field is that of another.
func (s secret) shifted(from, to jsonedit.Path) secret {
	rest, _ := s.field.Below(from)
	if part, inside := from.Below(s.field); inside && s.except != nil {
		except := []jsonedit.Path{}
		for _, kept := range s.except {
			if below, ok := kept.Below(part); ok {
				except = append(except, below)
			}
		}
		s.except = except
	}
	return s.at(to.Join(rest))
}

// before returns where s was before a move, if the move brought it.
func (s secret) before(m move) []secret {
	if !s.touches(m.to) || m.source == stays { // a source that stays is in the document for all to see
		return nil
	}
	// A hiding filter gets by itself at a value that has not left its reach.
	inReach := isBelow(m.from, s.field)
	origin := secret{field: m.from, hider: s.hider, masked: s.masked, lenient: s.lenient || inReach || m.source == doubtful}
	switch m.how {
	case moved:
		origin = s.shifted(m.to, m.from)
		origin.lenient = s.lenient || isBelow(origin.field, s.field)
	case reshaped:
		origin.field, origin.layers, origin.lenient = s.shifted(m.to, m.from).field, s.layers, true
	case decoded:
		origin.holder, origin.mention = namingText, s.keyBelow(m.to)
		if s.layers < mostLayers {
			inside := s.shifted(m.to, m.from)
			inside.layers, inside.lenient, origin.holder = s.layers+1, true, brokenText
			origin.layers = inside.layers
			return []secret{origin, inside}
		}
		origin.layers = s.layers
	case paired:
		origin.holder, origin.mention = namingText, s.keyBelow(m.to)
	case cut:
		// A piece that is only excluded later is mostly a working field, such as the text of a date.
		if origin.lenient = origin.lenient || !s.masked; inReach && s.pattern != nil && !isAnchored(s.pattern) {
			origin.pattern = s.pattern
		}
	case computed:
		origin.lenient = true
	}
	return []secret{origin}
}

// keyBelow returns the key that text must name for its parsed form in target to have the secret.
func (s secret) keyBelow(target jsonedit.Path) string {
	rest, _ := s.field.Below(target)
	names := rest.Names()
	if s.mention != "" || len(names) == 0 || strings.Contains(names[len(names)-1], "*") {
		return s.mention
	}
	return names[len(names)-1]
}

// originsOf returns where secrets were before the filter, in so far as it brought them.
func (e effect) originsOf(secrets []secret) (origins []secret) {
	for _, s := range secrets {
		for _, m := range e.moves {
			origins = append(origins, s.before(m)...)
		}
		if e.respell != nil {
			for _, field := range e.respell(s.field) {
				origins = append(origins, s.at(field))
			}
		}
	}
	return origins
}

// secretsBefore returns the secrets of the filter and of those that follow, as they lie before it.
func (c *common) secretsBefore(later []secret) []secret {
	secrets := slices.Concat(c.does.secrets, later, c.does.originsOf(later))
	// A value that is sure to leave its field is judged by where it goes, and not by a keep's silence on that field.
	for i := range later {
		s := &secrets[len(c.does.secrets)+i]
		for _, m := range c.does.moves {
			if rest, inside := m.from.Below(s.field); inside && s.except != nil && c.alwaysRuns() && (m.how == moved || m.how == decoded) {
				s.except = append(slices.Clip(s.except), rest)
			}
		}
	}
	seen := make(map[string]bool)
	return slices.DeleteFunc(secrets, func(s secret) bool {
		key := fmt.Sprintf("%q %q %p %v", s.field, s.except, s.pattern, []any{s.masked, s.lenient, s.holder, s.mention, s.layers})
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// strict returns the secrets that no document may hold.
func strict(secrets []secret) []secret {
	return slices.DeleteFunc(slices.Clone(secrets), func(s secret) bool { return s.lenient })
}
