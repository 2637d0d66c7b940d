package jsonedit

import (
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// Value is a value that has not been written yet. The zero Value is none.
type Value struct {
	text          string
	isText, isSet bool
}

// TextValue is text that is to be written as a JSON string.
func TextValue(text string) Value { return Value{text, true, true} }

// JSONValue is valid JSON, or none for "".
func JSONValue(json string) Value { return Value{json, false, json != ""} }

// JSON returns the value as JSON, or "" for none.
func (v Value) JSON() string {
	if v.isText {
		return Quote(v.text)
	}
	return v.text
}

func (v Value) appendTo(json []byte) []byte {
	if v.isText {
		return jsonscan.AppendString(json, v.text)
	}
	return append(json, v.text...)
}

// Layout is a list of fields, sorted once into the objects that hold them, so that each object is written once.
type Layout struct{ roots []*branch }

// branch is one key of a Layout.
type branch struct {
	key, quoted string
	// own are the fields that end here, and all adds those below. Both are positions in the list.
	own, all []int
	children []*branch
	// dotted is set if a key here or below holds a dot, so that a field may have two spellings.
	dotted bool
}

// NewLayout prepares to write fields. One may occur several times.
func NewLayout(fields []Path) Layout {
	var top branch
	for i, field := range fields {
		b := &top
		for level, key := range field.keys {
			at := slices.IndexFunc(b.children, func(child *branch) bool { return child.key == key })
			if at < 0 {
				at, b.children = len(b.children), append(b.children, &branch{key: key, quoted: field.quoted[level]})
			}
			b = b.children[at]
			b.all, b.dotted = append(b.all, i), b.dotted || len(field.parts) != len(field.keys)
		}
		b.own = append(b.own, i)
	}
	return Layout{top.children}
}

// appendTo writes the branch's value, which may be nothing. It fails if two values want one place.
func (b *branch) appendTo(json []byte, values []Value) (_ []byte, ok bool) {
	start, separator := len(json), byte('{')
	for _, child := range b.children {
		before := len(json)
		json = append(append(append(json, separator), child.quoted...), ':')
		valueAt := len(json)
		if json, ok = child.appendTo(json, values); !ok {
			return json, false
		}
		if len(json) == valueAt {
			json = json[:before]
		} else {
			separator = ','
		}
	}
	if len(json) > start {
		json = append(json, '}')
	}
	for _, i := range b.own {
		if values[i].isSet {
			if len(json) > start {
				return json, false
			}
			json = values[i].appendTo(json)
		}
	}
	return json, true
}

// Fill gives each field of a layout its value, if that is set. A value that may meet another,
// of o's or of the layout's, is left to put, which gets its position and its JSON.
func (o *Object) Fill(l Layout, values []Value, put func(i int, json string) error) error {
	const contested = -1
	o.buffer, o.ends = o.buffer[:0], o.ends[:0]
	for _, root := range l.roots {
		end := contested
		if !root.dotted && !o.hasName(root.key) {
			if json, ok := root.appendTo(o.buffer, values); ok {
				o.buffer, end = json, len(json)
			}
		}
		o.ends = append(o.ends, end)
	}
	written, start := string(o.buffer), 0
	for r, root := range l.roots {
		if end := o.ends[r]; end > start {
			o.members, o.text, start = append(o.members, member{root.key, root.quoted, written[start:end]}), "", end
		} else if end == contested {
			for _, i := range root.all {
				if !values[i].isSet {
					continue
				}
				if err := put(i, values[i].JSON()); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// hasName reports whether a key is name, or begins with it and a dot.
func (o *Object) hasName(name string) bool {
	for i := range o.members {
		if key := o.members[i].key; mayMatch(key, name) {
			if first, _, _ := strings.Cut(strings.TrimLeft(key, "."), "."); first == name {
				return true
			}
		}
	}
	return false
}
