package jsonedit

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Path names a field as the engine sees it: user.ssn is both {"user":{"ssn":1}} and {"user.ssn":1},
// and it leads through arrays of objects. A * in a name stands for any characters but a dot.
// The zero Path is the whole object.
type Path struct {
	// keys are those under which a missing field is created, and quoted are their JSON forms.
	keys, quoted []string
	// parts are the keys split at their dots.
	parts []string
}

// NewPath makes a path of keys, which may hold dots.
func NewPath(keys ...string) Path {
	p := Path{keys: keys}
	for _, key := range keys {
		p.quoted = append(p.quoted, Quote(key))
		p.parts = append(p.parts, strings.FieldsFunc(key, func(r rune) bool { return r == '.' })...)
	}
	return p
}

// pathStep matches .name, ['name'], ["name"], and [] or [*], which a path through an array may spell out.
var pathStep = regexp.MustCompile(`^(?:\.([^.\[\]]+)|\.?\['([^']+)'\]|\.?\["([^"]+)"\]|\[\*?\])`)

// ParsePath reads user.name, $.user.name or $['user.name'].
func ParsePath(text string) (Path, error) {
	rest := strings.TrimSpace(text)
	variable, _, _ := strings.Cut(strings.ReplaceAll(rest, "[", "."), ".")
	switch variable {
	case "$", "$value":
		rest = rest[len(variable):]
	case "$key", "$headers", "$topic", "$partition", "$offset", "$timestamp", "$error":
		return Path{}, fmt.Errorf("%s is not a field of the message's value; copy it to one with an append filter", variable)
	default:
		rest = "." + rest
	}
	var keys []string
	for rest != "" {
		step := pathStep.FindStringSubmatch(rest)
		if step == nil || strings.Contains(step[1], "{{") || strings.Contains(step[0], "**") {
			return Path{}, fmt.Errorf("%q is not a field; write user.name or $['user.name'], with no position: a path covers every element of an array", text)
		}
		if key := step[1] + step[2] + step[3]; strings.Trim(key, ".") != "" {
			keys = append(keys, key)
		}
		rest = rest[len(step[0]):]
	}
	if len(keys) == 0 {
		return Path{}, errors.New("must name a field, such as user.name")
	}
	return NewPath(keys...), nil
}

// UnmarshalJSON parses a JSON string.
func (p *Path) UnmarshalJSON(data []byte) (err error) {
	text := gjson.ParseBytes(data)
	if text.Type != gjson.String {
		return errors.New("must be a field's name in quotes")
	}
	*p, err = ParsePath(text.Str)
	return err
}

func (p Path) String() string { return strings.Join(p.keys, ".") }

// IsRoot reports whether p is the zero Path.
func (p Path) IsRoot() bool { return len(p.parts) == 0 }

// HasWildcard reports whether p holds a *.
func (p Path) HasWildcard() bool { return strings.Contains(p.String(), "*") }

// Equal reports whether both paths name the same field.
func (p Path) Equal(other Path) bool { return slices.Equal(p.parts, other.parts) }

// Names returns the name at each level.
func (p Path) Names() []string { return slices.Clone(p.parts) }

// Join returns the path of a field below p.
func (p Path) Join(below Path) Path { return NewPath(slices.Concat(p.keys, below.keys)...) }

// Below reports whether p is parent or lies below it, and returns the rest of p.
func (p Path) Below(parent Path) (rest Path, ok bool) {
	if len(p.parts) < len(parent.parts) || !p.Overlaps(parent) {
		return Path{}, false
	}
	return NewPath(p.parts[len(parent.parts):]...), true
}

// Overlaps reports whether one of the paths is the other or lies below it.
func (p Path) Overlaps(other Path) bool {
	for i := range min(len(p.parts), len(other.parts)) {
		if !glob(p.parts[i], other.parts[i]) && !glob(other.parts[i], p.parts[i]) {
			return false
		}
	}
	return true
}

// mayMatch rules out most keys by their first byte, and is small enough to be inlined.
func mayMatch(key, part string) bool {
	return key != "" && (key[0] == part[0] || key[0] == '.' || part[0] == '*')
}

// matchKey returns how many of the parts a key spells, which is 0 if it spells something else, and
// what is left of a key that goes on past them all.
func matchKey(key string, parts []string) (matched int, below string) {
	for {
		for key != "" && key[0] == '.' {
			key = key[1:]
		}
		if key == "" || matched == len(parts) {
			return matched, key
		}
		var name string
		if name, key, _ = strings.Cut(key, "."); !mayMatch(name, parts[matched]) || !glob(parts[matched], name) {
			return 0, ""
		}
		matched++
	}
}

func glob(pattern, name string) bool {
	piece, pattern, wild := strings.Cut(pattern, "*")
	name, found := strings.CutPrefix(name, piece)
	if !found || !wild {
		return found && name == ""
	}
	for {
		if piece, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(name, piece)
		}
		if _, name, found = strings.Cut(name, piece); !found {
			return false
		}
	}
}
