package filter

import (
	"regexp"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

// HiderOf returns the place of a filter that would have hidden one of a document's values, or "". Such a document was
// not made by this chain. It judges only by filters that run on every message, and whose work no later filter may undo.
func (c *Chain) HiderOf(body string) string {
	var written []jsonedit.Path
	for _, f := range slices.Backward(c.filters) {
		settings := f.settings()
		if len(settings.does.secrets) > 0 && settings.handlers == 0 && !settings.isConditional() && shows(f, jsonedit.Parse(body), written) {
			return "transformConfig." + settings.path
		}
		written = append(written, settings.does.writes...)
	}
	return ""
}

// shows reports whether a document has a value that the filter hides, other than in the fields that are written after it.
func shows(f filter, doc *jsonedit.Object, written []jsonedit.Path) (found bool) {
	for _, field := range written {
		if field.IsRoot() {
			return false
		}
		doc.Remove(field)
	}
	switch f := f.(type) {
	case *excludeFilter:
		return slices.ContainsFunc(f.Fields, func(field jsonedit.Path) bool { return doc.Count(field) > 0 })
	case *keepFilter:
		for _, field := range f.Fields {
			doc.Remove(field)
		}
		return hasValue(doc.JSON())
	case *maskFilter:
		for _, field := range f.Fields {
			doc.UpdateTree(field, func(value string) string {
				return jsonedit.MapLeaves(value, func(leaf string) string {
					found = found || !f.isMasked(leaf)
					return leaf
				})
			})
		}
	}
	return found
}

var hashes = regexp.MustCompile(`[0-9a-f]{64}`)

func (f *maskFilter) isMasked(value string) bool {
	switch {
	case f.hashers == nil:
		return f.mask(value) == value
	case f.pattern == nil || jsonedit.IsObject(value):
		return value == "null" || hashes.ReplaceAllString(value, "") == `""`
	default:
		return !f.pattern.MatchString(hashes.ReplaceAllString(jsonedit.Text(value), " "))
	}
}

// hasValue is false for objects and arrays that hold only their like.
func hasValue(value string) (found bool) {
	jsonedit.MapLeaves(value, func(leaf string) string {
		if !jsonedit.IsObject(leaf) {
			found = true
			return leaf
		}
		jsonedit.Parse(leaf).UpdateMembers(func(_, member string) string {
			found = found || hasValue(member)
			return member
		})
		return leaf
	})
	return found
}
