package jsonedit

import (
	"errors"
	"fmt"
)

// The reasons why a path does not lead to one place.
var (
	errRepeated = errors.New("occurs more than once")
	errInArray  = errors.New("is inside an array; explode the array first")
	errBlocked  = errors.New("cannot be set, because a field on the way to it is not an object")
)

// place is one occurrence of a path.
type place struct {
	value string
	// below is the rest of a dotted key that goes on past the path: ssn, for user and "user.ssn".
	below   string
	inArray bool
}

// walk gives each occurrence of a path the value that edit returns, or removes it for "".
func (o *Object) walk(parts []string, inArray bool, edit func(place) string) {
	if len(parts) == 0 {
		return
	}
	removed := false
	for i := range o.members {
		if !mayMatch(o.members[i].key, parts[0]) {
			continue
		}
		matched, below := matchKey(o.members[i].key, parts)
		if matched == 0 {
			continue
		}
		value := o.members[i].value
		if matched == len(parts) {
			removed = o.replace(i, edit(place{value, below, inArray})) || removed
			continue
		}
		o.replace(i, MapLeaves(value, func(leaf string) string {
			if !IsObject(leaf) {
				return leaf
			}
			inner := o.open(leaf)
			inner.walk(parts[matched:], inArray || IsArray(value), edit)
			return inner.JSON()
		}))
	}
	if removed {
		o.sweep()
	}
}

// Update passes every value of a field through edit, which must not use o. "" removes the field.
func (o *Object) Update(p Path, edit func(value string) string) {
	o.walk(p.parts, false, func(at place) string {
		if at.below != "" {
			return at.value
		}
		return edit(at.value)
	})
}

// UpdateTree is Update for the field and for dotted keys below it, such as "user.ssn" for user.
func (o *Object) UpdateTree(p Path, edit func(value string) string) {
	o.walk(p.parts, false, func(at place) string { return edit(at.value) })
}

// Count returns how often a field, or a dotted key below it, occurs.
func (o *Object) Count(p Path) (count int) {
	o.UpdateTree(p, func(value string) string {
		count++
		return value
	})
	return count
}

// Remove removes a field and all below it.
func (o *Object) Remove(p Path) { o.UpdateTree(p, func(string) string { return "" }) }

// Get returns the one value of a field, or "" if it is missing.
func (o *Object) Get(p Path) (value string, err error) {
	o.walk(p.parts, false, func(at place) string {
		switch {
		case at.below != "":
		case at.inArray:
			err = errInArray
		case value != "":
			err = errRepeated
		default:
			value = at.value
		}
		return at.value
	})
	return value, p.wrap(err)
}

// Set gives a field one value. It creates a missing field and the objects on the way to it.
func (o *Object) Set(p Path, value string) error { return o.set(p, value, false) }

// Replace is Set, and also removes the dotted keys below the field, so nothing of the old value is left.
func (o *Object) Replace(p Path, value string) error { return o.set(p, value, true) }

// set writes the value only once: a copy for each repeat of a key could square a message's size.
func (o *Object) set(p Path, value string, wholeTree bool) (err error) {
	found := false
	o.walk(p.parts, false, func(at place) string {
		switch {
		case at.below != "" && !wholeTree:
			return at.value
		case at.inArray:
			err = errInArray
			return at.value
		case at.below != "" || found:
			return ""
		default:
			found = true
			return value
		}
	})
	if err == nil && !found {
		err = o.create(p.keys, p.quoted, value)
	}
	return p.wrap(err)
}

func (o *Object) create(keys, quoted []string, value string) error {
	i := o.index(keys[0])
	if len(keys) > 1 {
		parent := "{}"
		if i >= 0 && o.members[i].value != "null" {
			parent = o.members[i].value
		}
		if !IsObject(parent) {
			return errBlocked
		}
		inner := o.open(parent)
		if err := inner.create(keys[1:], quoted[1:], value); err != nil {
			return err
		}
		value = inner.JSON()
	}
	if i >= 0 {
		o.replace(i, value)
	} else {
		o.members, o.text = append(o.members, member{keys[0], quoted[0], value}), ""
	}
	return nil
}

func (p Path) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("field %q %w", p, err)
}
