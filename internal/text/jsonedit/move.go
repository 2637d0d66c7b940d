package jsonedit

import (
	"cmp"
	"errors"
)

// ErrExists means that a move would replace a value.
var ErrExists = errors.New("exists already")

// Move is a rename, prepared once.
type Move struct {
	from, to  Path
	overwrite bool
	// parent is what both paths begin with, and inner is the move inside each object there.
	parent Path
	inner  *Move
}

// NewMove prepares to move a field. Where both paths begin with the same array, the field moves
// inside each element.
func NewMove(from, to Path, overwrite bool) Move {
	m := Move{from: from, to: to, overwrite: overwrite}
	shared := 0
	for shared < min(len(from.keys), len(to.keys)) && from.keys[shared] == to.keys[shared] {
		shared++
	}
	if shared > 0 && !from.Overlaps(to) {
		m.parent = NewPath(from.keys[:shared]...)
		m.inner = &Move{from: NewPath(from.keys[shared:]...), to: NewPath(to.keys[shared:]...), overwrite: overwrite}
	}
	return m
}

// Move moves a field, and reports whether it was there. After an error, o is half edited.
func (o *Object) Move(m *Move) (found bool, err error) {
	if m.inner != nil {
		var element Object
		o.Update(m.parent, func(value string) string {
			return MapLeaves(value, func(leaf string) string {
				if !IsObject(leaf) || err != nil {
					return leaf
				}
				element.Reset(leaf)
				var moved bool
				moved, err = element.move(m.inner)
				found = found || moved
				return element.JSON()
			})
		})
		if err != nil {
			return false, err
		}
	}
	// After the moves inside the parent, this finds spellings with dotted keys.
	moved, err := o.move(m)
	return found || moved, err
}

func (o *Object) move(m *Move) (found bool, err error) {
	if i := o.index(m.from.keys[0]); i >= 0 && len(m.from.keys) == 1 && len(m.to.keys) == 1 && o.Count(m.from) == 1 && o.Count(m.to) == 0 {
		o.members[i].key, o.members[i].quoted, o.text = m.to.keys[0], m.to.quoted[0], ""
		return true, nil
	}
	value, dotted, err := o.take(m.from)
	if err != nil || value == "" {
		return false, err
	}
	for _, below := range dotted {
		key := m.to.String() + "." + below.key
		o.members = append(o.members, member{key, Quote(key), below.value})
	}
	old, err := o.Get(m.to)
	switch {
	case err != nil:
		return false, err
	case old != "" && old != "null" && !m.overwrite:
		return false, m.to.wrap(ErrExists)
	default:
		return true, o.Set(m.to, value)
	}
}

// take removes a field and returns its value. Dotted keys below it, such as "user.ssn" for user,
// become members of that value or, if it is no object, are returned beside it.
func (o *Object) take(p Path) (value string, dotted []member, err error) {
	if value, err = o.Get(p); err != nil {
		return "", nil, err
	}
	o.walk(p.parts, false, func(at place) string {
		if at.inArray {
			err = p.wrap(errInArray)
		} else if at.below != "" {
			dotted = append(dotted, member{at.below, Quote(at.below), at.value})
		}
		return ""
	})
	if dotted == nil || value != "" && !IsObject(value) {
		return value, dotted, err
	}
	whole := Object{members: append(split(nil, cmp.Or(value, "{}")), dotted...)}
	return whole.JSON(), nil, err
}
