package filter

import "slices"

// Deletes reports whether the chain can turn a message into a delete.
func (c *Chain) Deletes() bool { return has[*debeziumFilter](c.filters) }

// Explodes reports whether the chain can turn a message into several.
func (c *Chain) Explodes() bool { return has[*explodeFilter](c.filters) }

func has[F filter](filters []filter) bool {
	return slices.ContainsFunc(filters, func(f filter) bool {
		_, is := f.(F)
		return is || has[F](f.settings().onFailure)
	})
}
