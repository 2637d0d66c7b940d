package route

import (
	"context"
	"time"
)

// deadline gives calls in quick succession one context, since a timer for each would cost as much as a small indexer.
type deadline struct {
	parent, ctx context.Context
	cancel      context.CancelFunc
	made        time.Time
}

// within returns a context that ends with parent, or between one and 1.01 timeouts from now.
func (d *deadline) within(parent context.Context, timeout time.Duration) context.Context {
	slack := timeout / 100
	if d.parent != parent || time.Since(d.made) > slack {
		if d.cancel != nil {
			d.cancel()
		}
		d.parent, d.made = parent, time.Now()
		d.ctx, d.cancel = context.WithTimeout(parent, timeout+slack)
	}
	return d.ctx
}
