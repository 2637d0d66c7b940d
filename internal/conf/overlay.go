package conf

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Merge says how a value meets the one under it.
type Merge int

const (
	// ByKey merges two objects. Any other value replaces, and null removes.
	ByKey Merge = iota
	// Whole replaces an object too.
	Whole
	// After puts a list's elements after those under it.
	After
)

// Rule returns the slot that a key fills, and how. A key meets those under it that have its slot.
// parent has the slots that lead to the key, each followed by a slash.
type Rule func(parent, key string) (slot string, how Merge)

// Overlay is an object that has been laid over the top of its file.
type Overlay struct {
	JSON []byte
	// path is where the upper object was written, and moved has what was written elsewhere than below it.
	path  string
	moved []move
	rule  Rule
}

type move struct{ merged, written string }

// LayOver lays the object that was written at path over top.
func LayOver(top, over gjson.Result, path string, rule Rule) Overlay {
	o := Overlay{path: path, rule: rule}
	o.JSON = []byte(o.object("", "", "", top, over))
	return o
}

// Written returns the place in the file of a setting in JSON. One that is not set belongs in the upper object.
func (o Overlay) Written(path string) string {
	for _, m := range o.moved {
		if n := len(m.merged); len(path) >= n && strings.EqualFold(path[:n], m.merged) && (len(path) == n || path[n] == '.' || path[n] == '[') {
			return m.written + path[n:]
		}
	}
	return join(o.path, path)
}

// object takes the paths of the two objects too, since their keys may be spelled differently.
func (o *Overlay) object(parent, underPath, path string, under, over gjson.Result) string {
	type member struct {
		key   string
		value gjson.Result
	}
	filled, below := map[string]bool{}, map[string]member{}
	for key := range over.ForEach {
		slot, _ := o.rule(parent, key.Str)
		filled[slot] = true
	}
	var members []string
	for key, value := range under.ForEach {
		if slot, _ := o.rule(parent, key.Str); filled[slot] {
			below[slot] = member{key.Str, value}
		} else {
			members, o.moved = append(members, key.Raw+":"+value.Raw), append(o.moved, move{join(path, key.Str), join(underPath, key.Str)})
		}
	}
	for key, value := range over.ForEach {
		slot, how := o.rule(parent, key.Str)
		text := value.Raw
		switch old, met := below[slot]; {
		case met && how == After:
			text = o.list(join(underPath, old.key), join(path, key.Str), old.value.Array(), value.Array())
		case met && value.Type == gjson.Null && parent == "": // a part stays, or its lists could be lost
			text, o.moved = old.value.Raw, append(o.moved, move{key.Str, old.key})
		case value.Type == gjson.Null && met:
			continue
		case how == ByKey && old.value.IsObject() && value.IsObject():
			text = o.object(parent+slot+"/", join(underPath, old.key), join(path, key.Str), old.value, value)
		}
		members = append(members, key.Raw+":"+text)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (o *Overlay) list(underPath, path string, under, over []gjson.Result) string {
	var elements []string
	for i, element := range slices.Concat(under, over) {
		written := fmt.Sprintf("%s[%d]", underPath, i)
		if i >= len(under) {
			written = fmt.Sprintf("%s[%d]", join(o.path, path), i-len(under))
		}
		elements, o.moved = append(elements, element.Raw), append(o.moved, move{fmt.Sprintf("%s[%d]", path, i), written})
	}
	return "[" + strings.Join(elements, ",") + "]"
}

// Cut parts an object into the value of a key, in any letter case, and the rest.
func Cut(object gjson.Result, key string) (value, rest gjson.Result) {
	var members []string
	for name, member := range object.ForEach {
		if !value.Exists() && strings.EqualFold(name.Str, key) {
			value = member
		} else {
			members = append(members, name.Raw+":"+member.Raw)
		}
	}
	return value, gjson.Parse("{" + strings.Join(members, ",") + "}")
}
