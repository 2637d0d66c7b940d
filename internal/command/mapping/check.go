package mapping

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
)

// maxFlatBytes is a little below what Lucene takes for a key and its value in a flat field.
const maxFlatBytes = 32_000

// check takes the root, and returns why a document does not fit the mapping as it is, or "".
func (f *field) check(body string, mapping *misfit.Mapping) string {
	word := func(path string, kind misfit.Kind) string { return fmt.Sprintf("the field %.200q %s", path, kind) }
	// All that has a value is mapped, unless there was no room for it or it has a note that says why not.
	for _, m := range misfit.Find(body, mapping, misfit.Hints{Full: true, Refused: engineNames}).Misfits {
		left := f
		for name := range strings.SplitSeq(m.Path, ".") {
			left = cmp.Or(left.children[name], new(field))
		}
		switch {
		case m.Kind == misfit.Refused:
			return word(m.Path, misfit.BadName)
		case m.Kind == misfit.NoRoom && left.depth == maxDepth:
			return word(m.Path, misfit.TooDeep)
		case m.Kind != misfit.NoRoom || left.note == "":
			return word(m.Path, m.Kind)
		}
	}
	for _, inexact := range mapping.Review(body).Inexact {
		if !inexact.Field.HasSubField("exact") && !strings.HasPrefix(inexact.Field.Type(), "date") {
			return word(inexact.Path, "has a number that its type does not hold exactly")
		}
	}
	if refused := f.refuser(gjson.Parse(body)); refused != nil {
		return word(refused.path(), misfit.WrongType)
	}
	return ""
}

// refuser returns a field that refuses a value where package misfit leaves the last word to the engine, or nil.
func (f *field) refuser(member gjson.Result) (found *field) {
	eachValue(member, func(value gjson.Result) {
		switch {
		case f.isFlat() && (!value.IsObject() || !fitsFlat(value, 1, len(f.path()))),
			f.isTimestamp() && !f.configured && readTimestamp(value).kind != date:
			found = f
		case value.IsObject() && (f.depth == 0 || f.mapping == asObject):
			for key, inner := range value.ForEach {
				found = cmp.Or(found, f.refuserAt(key.Str, inner))
			}
		}
	})
	return found
}

func (f *field) refuserAt(key string, member gjson.Result) *field {
	name, rest, dotted := strings.Cut(key, ".")
	switch child := f.children[name]; {
	case child == nil:
	case !dotted:
		return child.refuser(member)
	case !child.isFlat():
		return child.refuserAt(rest, member)
	case !fitsFlat(member, 2+strings.Count(rest, "."), len(key)):
		return child
	}
	return nil
}

func (f *field) isFlat() bool { return f.mapping == asFlattened || f.mapping == asFlatObject }

// fitsFlat reports whether both engines take a value inside a flat field, at a depth and under keys of some length.
func fitsFlat(member gjson.Result, depth, keyBytes int) bool {
	fits := true
	eachValue(member, func(value gjson.Result) {
		if !value.IsObject() {
			fits = fits && keyBytes+len(value.Raw) <= maxFlatBytes
			return
		}
		seen := make(map[string]bool)
		for key, inner := range value.ForEach {
			fits = fits && depth < maxDepth && !seen[key.Str] && !strings.Contains(key.Str, "\x00") && fitsFlat(inner, depth+1, keyBytes+len(key.Str)+1)
			seen[key.Str] = true
		}
	})
	return fits
}
