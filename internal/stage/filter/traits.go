package filter

import (
	"fmt"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

// Hides reports whether the chain has a filter that hides values. The message as it was read must then be kept from the engine.
func (c *Chain) Hides() bool { return len(c.secrets) > 0 }

// Deletes reports whether the chain can turn a message into a delete.
func (c *Chain) Deletes() bool { return c.opens }

// Drops reports whether the chain has a drop filter.
func (c *Chain) Drops() bool { return c.drops }

// Explodes reports whether the chain can turn a message into several.
func (c *Chain) Explodes() bool { return slices.ContainsFunc(c.filters, is[*explodeFilter]) }

// DropsBy reports whether the condition of a drop filter reads a field for which holds is true.
func (c *Chain) DropsBy(holds func(keys []string) bool) bool {
	return slices.ContainsFunc(c.filters, func(f filter) bool {
		return is[*dropFilter](f) && f.settings().anyCondition(func(c *expression.Condition) bool { return slices.ContainsFunc(c.Reads(), holds) })
	})
}

// Eraser returns the place of the filter that takes a field out of every message, or "" if none is known to.
// With redacting, a mask that gives it one fixed value counts too.
func (c *Chain) Eraser(keys []string, redacting bool) string {
	field := jsonedit.NewPath(keys...)
	covers := func(parent jsonedit.Path) bool { return isBelow(field, parent) }
	if slices.ContainsFunc(c.filters, func(f filter) bool { return len(f.settings().onFailure) > 0 }) {
		return ""
	}
	for _, f := range slices.Backward(c.filters) {
		erases := false
		switch f := f.(type) {
		case *excludeFilter:
			erases = slices.ContainsFunc(f.Fields, covers)
		case *keepFilter:
			erases = !slices.ContainsFunc(f.Fields, field.Overlaps)
		case *renameFilter:
			erases = covers(f.Field) && !field.Overlaps(f.Target) && f.catcher() == nil
		case *maskFilter:
			erases = redacting && f.hashers == nil && f.pattern == nil && slices.ContainsFunc(f.Fields, covers)
		}
		if erases && !f.settings().isConditional() {
			return f.settings().path
		}
		if slices.ContainsFunc(f.effect().writes, field.Overlaps) {
			break
		}
	}
	return ""
}

// Unhidden returns the place of a filter, after the first shared ones, that may set a field which one of
// those hides and no later filter does. It is "" if there is none.
func (c *Chain) Unhidden(shared int) string {
	hiddenBy := func(filters []filter) (fields []jsonedit.Path) {
		for _, f := range filters {
			for _, s := range strict(f.effect().secrets) {
				fields = append(fields, s.field)
			}
		}
		return fields
	}
	for _, field := range hiddenBy(c.filters[:shared]) {
		for i := len(c.filters) - 1; i >= shared && !slices.ContainsFunc(hiddenBy(c.filters[i:i+1]), field.Overlaps); i-- {
			if slices.ContainsFunc(c.filters[i].effect().writes, field.Overlaps) {
				return c.filters[i].settings().path
			}
		}
	}
	return ""
}

// Ignored returns the options that other options leave without an effect.
func (c *Chain) Ignored() (options []string) {
	for _, f := range c.filters {
		s := f.settings()
		mustSucceed := s.does.mustSucceed && !is[*blockFilter](f) // a block's options are for its members too
		if s.IgnoreFailure && (mustSucceed || len(s.onFailure) > 0) {
			options = append(options, s.path+".ignoreFailure")
		}
		if mustSucceed && len(s.onFailure) > 0 {
			options = append(options, s.path+".withOnFailure")
		}
		if parser, ok := f.(interface{ unusedOverwrites() []int }); ok {
			for _, i := range parser.unusedOverwrites() {
				options = append(options, fmt.Sprintf("%s.overwrite[%d]", s.path, i))
			}
		}
	}
	return options
}

// Files lists the files that the filters were read from, such as dictionaries.
func (c *Chain) Files() (paths []string) {
	for _, f := range c.filters {
		if reader, ok := f.(interface{ files() []string }); ok {
			paths = append(paths, reader.files()...)
		}
	}
	return paths
}

func is[F filter](f filter) bool {
	_, ok := f.(F)
	return ok
}
