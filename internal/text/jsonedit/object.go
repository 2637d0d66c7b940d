// Package jsonedit edits valid JSON text without decoding it. An object is split into its members
// once, and joined once; only the objects on the way to an edit are opened, so every other value
// keeps its bytes and its place. Values are JSON text throughout, and "" stands for none.
package jsonedit

import (
	"slices"
	"strings"
)

// Object is a JSON object split into its members. It is not safe for concurrent use.
type Object struct {
	members []member
	// text is the whole object, or "" if it has been edited since it was last joined.
	text string
	// inner is reused for each nested object that an edit opens.
	inner *Object
	// buffer and ends are reused to write several new members in one piece of memory.
	buffer []byte
	ends   []int
}

type member struct {
	// key is decoded, and quoted is as it was written.
	key, quoted, value string
}

// Parse splits a valid JSON object.
func Parse(text string) *Object {
	o := &Object{members: make([]member, 0, 8)}
	o.Reset(text)
	return o
}

// Reset is Parse into o's memory.
func (o *Object) Reset(text string) {
	clear(o.members)
	o.members, o.text = split(o.members[:0], text), text
}

func split(members []member, text string) []member {
	for i := skipSeparators(text, 1); i < len(text) && text[i] == '"'; {
		keyEnd := stringEnd(text, i)
		start := skipSeparators(text, keyEnd)
		if start == len(text) {
			break
		}
		end := ValueEnd(text, start)
		if len(members) == cap(members) && len(members) >= manyMembers {
			members = slices.Grow(members, countMembers(text, i))
		}
		members = append(members, member{Text(text[i:keyEnd]), text[i:keyEnd], text[start:end]})
		i = skipSeparators(text, end)
	}
	return members
}

// manyMembers is where to count the rest costs less than to grow the list by steps, which leaves four times its size behind.
const manyMembers = 1 << 12

func countMembers(text string, i int) (count int) {
	for ; i < len(text) && text[i] != '}'; count++ {
		i = skipSeparators(text, ValueEnd(text, i))
	}
	return count / 2
}

// CopyFrom makes o equal to other.
func (o *Object) CopyFrom(other *Object) {
	clear(o.members)
	o.members, o.text = append(o.members[:0], other.members...), other.text
}

// Len counts the members.
func (o *Object) Len() int { return len(o.members) }

// Member returns the first value under exactly this key.
func (o *Object) Member(key string) string {
	if i := o.index(key); i >= 0 {
		return o.members[i].value
	}
	return ""
}

// Members yields each key and its value.
func (o *Object) Members(yield func(key, value string) bool) {
	for i := range o.members {
		if !yield(o.members[i].key, o.members[i].value) {
			return
		}
	}
}

// UpdateMembers passes the value of each member through edit. "" removes the member.
func (o *Object) UpdateMembers(edit func(key, value string) string) {
	for i := range o.members {
		o.replace(i, edit(o.members[i].key, o.members[i].value))
	}
	o.sweep()
}

func (o *Object) index(key string) int {
	return slices.IndexFunc(o.members, func(m member) bool { return m.key == key })
}

// JSON returns the object's text, which is the original if nothing has changed.
func (o *Object) JSON() string {
	if o.text != "" {
		return o.text
	}
	size := len("{}")
	for i := range o.members {
		size += len(o.members[i].quoted) + len(o.members[i].value) + len(":,")
	}
	var joined strings.Builder
	joined.Grow(size)
	joined.WriteByte('{')
	for i := range o.members {
		if i > 0 {
			joined.WriteByte(',')
		}
		joined.WriteString(o.members[i].quoted)
		joined.WriteByte(':')
		joined.WriteString(o.members[i].value)
	}
	joined.WriteByte('}')
	o.text = joined.String()
	return o.text
}

// Merge adds the members of another object. Where o had the key already, resolve gives the value.
func (o *Object) Merge(other *Object, resolve func(key, old, added string) string) {
	unmerged := make(map[string]int, len(o.members))
	for i, m := range o.members {
		unmerged[m.key] = i
	}
	for _, m := range other.members {
		if i, found := unmerged[m.key]; found {
			o.members[i].value = resolve(m.key, o.members[i].value, m.value)
			delete(unmerged, m.key)
		} else {
			o.members = append(o.members, m)
		}
	}
	o.text = ""
}

// replace gives member i a value, and reports whether that was "", which sweep must then remove.
func (o *Object) replace(i int, value string) (removed bool) {
	if o.members[i].value != value {
		o.members[i].value, o.text = value, ""
	}
	return value == ""
}

func (o *Object) sweep() {
	o.members = slices.DeleteFunc(o.members, func(m member) bool { return m.value == "" })
}

// open splits a nested object. The result is valid until the next call.
func (o *Object) open(text string) *Object {
	if o.inner == nil {
		o.inner = new(Object)
	}
	o.inner.Reset(text)
	return o.inner
}
