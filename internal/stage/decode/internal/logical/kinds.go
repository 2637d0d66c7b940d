package logical

import (
	"iter"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
)

// A few types that use each other have more paths than any index has fields.
const (
	maxPaths     = 10_000
	maxPathBytes = 512
)

// Shape is a type of a compiled schema.
type Shape[S any] interface {
	comparable
	// Holds returns the kind of the type's values or, if they are objects with known fields, those fields.
	// A type that adds nothing to the path, such as an array, has one field with no name.
	Holds() (fieldtype.Kind, iter.Seq2[string, S])
}

// Kinds returns the kinds of a schema's fields by path. It does not follow a type into itself.
func Kinds[S Shape[S]](root S, isObject bool) map[string]fieldtype.Kind {
	kinds, left := make(map[string]fieldtype.Kind), maxPaths
	var visit func(shape S, path string, within []S)
	visit = func(shape S, path string, within []S) {
		if left--; left < 0 || len(path) > maxPathBytes || slices.Contains(within, shape) {
			return
		}
		kind, fields := shape.Holds()
		if kind != 0 && path != "" {
			kinds[path[1:]] = kind
		}
		if fields != nil {
			for name, field := range fields {
				visit(field, strings.TrimSuffix(path+"."+name, "."), append(within, shape))
			}
		}
	}
	if isObject {
		visit(root, "", nil)
	} else {
		visit(root, ".value", nil)
	}
	return kinds
}
