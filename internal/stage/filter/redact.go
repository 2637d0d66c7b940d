package filter

import (
	"regexp"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// pieceOfJSON matches what a log driver cuts from a long line. That may have a value without its key.
var pieceOfJSON = regexp.MustCompile(`"\s*[:}]|}\s*$`)

// Redact returns a message, which is a JSON object, without the values that the chain hides. It runs no
// filter and judges no condition, so it serves for a message that has failed anywhere. A message that
// has no such value is returned as it is.
func (c *Chain) Redact(body string) string {
	if kept := redact(body, nil, c.secrets); kept != "" {
		return kept
	}
	return "{}"
}

// deepestRedaction keeps the time linear. Only a wildcard or a keep leads so deep, and what is there is left out.
const deepestRedaction = 32

// redact returns what may be shown of the value at some keys, or "" for nothing.
func redact(value string, keys []string, secrets []secret) string {
	if slices.ContainsFunc(secrets, func(s secret) bool { return s.isPassedBy(keys) }) {
		return ""
	}
	field := jsonedit.NewPath(keys...)
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(s secret) bool { return !s.touches(field) })
	switch {
	case len(secrets) == 0:
		return value
	case len(keys) > deepestRedaction:
		return ""
	}
	kept := jsonedit.MapLeaves(value, func(leaf string) string { return redactLeaf(leaf, field, keys, secrets) })
	if kept != value && strings.Trim(kept, "[],") == "" {
		return ""
	}
	return kept
}

func redactLeaf(value string, field jsonedit.Path, keys []string, secrets []secret) string {
	embedded := embeddedJSON(value)
	switch {
	case value == "null":
		return value
	case slices.ContainsFunc(secrets, func(s secret) bool { return s.takes(field, value, embedded != "") }):
		return ""
	case jsonedit.IsObject(value):
		return redactMembers(value, keys, secrets)
	case embedded != "":
		inner := slices.DeleteFunc(slices.Clone(secrets), func(s secret) bool { return s.layers == 0 })
		if kept := redact(embedded, keys, inner); kept == "" {
			return ""
		} else if kept != embedded {
			value = jsonedit.Quote(kept)
		}
	}
	for _, s := range secrets {
		if text := jsonedit.Text(value); s.pattern != nil && isBelow(field, s.field) && s.pattern.MatchString(text) {
			value = jsonedit.Quote(s.pattern.ReplaceAllLiteralString(text, redacted))
		}
	}
	return value
}

func redactMembers(object string, keys []string, secrets []secret) string {
	members := jsonedit.Parse(object)
	members.UpdateMembers(func(key, value string) string {
		switch {
		case strings.Trim(key, ".") != "": // in a path, a * would match any name
			return redact(value, append(slices.Clip(keys), strings.ReplaceAll(key, "*", "\x00")), secrets)
		case slices.ContainsFunc(secrets, func(s secret) bool { return s.except != nil }):
			return ""
		default: // no filter can name such a key
			return value
		}
	})
	if members.Len() == 0 && members.JSON() != object {
		return ""
	}
	return members.JSON()
}

// embeddedJSON returns the object or array that a string holds as text, or "".
func embeddedJSON(value string) string {
	if !jsonedit.IsString(value) || !strings.ContainsAny(value, "{[") {
		return ""
	}
	valid, _, err := jsonscan.Value(jsonedit.Text(value))
	if err != nil || !jsonedit.IsObject(valid) && !jsonedit.IsArray(valid) {
		return ""
	}
	return valid
}

// isPassedBy reports whether the last key leads past a field whose parsed form is kept in part, as
// "log.level" does with log. Such a key is no part of what is parsed.
func (s secret) isPassedBy(keys []string) bool {
	if s.except == nil || s.layers == 0 || len(keys) == 0 {
		return false
	}
	rest, inside := jsonedit.NewPath(keys...).Below(s.field)
	return inside && !rest.IsRoot() && !isBelow(jsonedit.NewPath(keys[:len(keys)-1]...), s.field)
}

// takes reports whether the whole of a value, which is no array, must go. The secret touches its field.
func (s secret) takes(field jsonedit.Path, value string, holdsJSON bool) bool {
	rest, inside := field.Below(s.field)
	opens := jsonedit.IsObject(value) || holdsJSON && s.layers > 0
	switch {
	case !inside:
		return false
	case s.holder == brokenText && (holdsJSON || !jsonedit.IsString(value)), s.holder != anyValue && !rest.IsRoot():
		return false
	case s.holder != anyValue:
		text := jsonedit.Text(value)
		return s.mayBeIn(value) || strings.Contains(strings.ToLower(text), strings.ToLower(s.mention)) || s.holder == brokenText && pieceOfJSON.MatchString(text)
	case s.pattern != nil:
		return jsonedit.IsObject(value)
	default:
		return !opens || !slices.ContainsFunc(s.except, rest.Overlaps)
	}
}
