package filter

import "slices"

// Hides reports whether the chain can mask or remove a value, with mask, exclude, keep or an append
// that overwrites. The message as it was read must then be kept from the engine.
func (c *Chain) Hides() bool {
	return atAnyDepth(c.filters, func(f filter) bool { return f.effect().hides })
}

// Deletes reports whether the chain can turn a message into a delete.
func (c *Chain) Deletes() bool { return c.opens }

// Drops reports whether the chain has a drop filter.
func (c *Chain) Drops() bool { return c.drops }

// Explodes reports whether the chain can turn a message into several.
func (c *Chain) Explodes() bool { return atAnyDepth(c.filters, is[*explodeFilter]) }

func atAnyDepth(filters []filter, holds func(filter) bool) bool {
	return slices.ContainsFunc(filters, func(f filter) bool { return holds(f) || atAnyDepth(f.settings().onFailure, holds) })
}

func is[F filter](f filter) bool {
	_, ok := f.(F)
	return ok
}
