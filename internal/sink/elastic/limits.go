package elastic

import (
	"context"
	"slices"
)

// tellLimits says at start what an index, or the login's rights on it, keep the bridge from guaranteeing.
func (s *Sink) tellLimits(ctx context.Context, ix *index) {
	ix.mu.Lock()
	t, keyed := &target{index: ix, view: ix.view}, slices.Contains(s.opts.Keyed, ix.name)
	ix.mu.Unlock()
	if !ix.known.Load() {
		return
	}
	warn := func(limit, remedy string) {
		s.opts.Observer.Warn("not guaranteed: "+limit, "index", ix.name, "remedy", remedy)
	}
	switch {
	case !keyed:
	case t.view.dataStream || t.view.timeSeries:
		warn("a later message replaces an earlier one with its id, which a data stream or a time series never does", "write to a plain index")
	case t.view.ingests && s.opts.Merges:
		warn("an update that lands late leaves later values alone, since the index's ingest pipeline needs the engine's own update", "do the pipeline's work in filters")
	}
	if keyed && s.opts.Merges || t.view.rollsOver() {
		if _, err := s.readHoldings(ctx, t, []question{{address: address{id: "kebridge"}}}); isDenied(err) {
			s.catalog.noteUnreadable(ix)
		}
	}
}

// noteUnreadable has the bridge write without reading, until the view expires.
func (c *catalog) noteUnreadable(ix *index) view {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if ix.view.unreadable, ix.view.pinned = true, false; !ix.toldUnreadable {
		ix.toldUnreadable = true
		c.log.Warn("not guaranteed: an update, a replay or an import that lands late leaves later values alone, and a document stays one across a rollover or a change of the hiding filters; this login may not read",
			"index", ix.name, "remedy", "grant it the read privilege on the index")
	}
	return ix.view
}
