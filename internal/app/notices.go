package app

import (
	"maps"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Notices returns what a user should know about a valid config: the settings that have no effect,
// the writes whose order is not guaranteed, and the index names that are used in lower case.
func (a *App) Notices() []string {
	var notices, lowered []string
	c := &a.config
	ignored := slices.Concat(c.file.Source.Properties.Ignored(), c.file.Sink.Ignored())
	for _, option := range c.file.Transform.Filters.Ignored() {
		ignored = append(ignored, c.text.Written("transformConfig."+option))
	}
	if len(ignored) > 0 {
		notices = append(notices, "these settings have no effect: "+strings.Join(ignored, ", "))
	}
	for _, mention := range append(c.mentions(a.opts.Indexer), transform.Index{Name: c.file.Sink.DefaultIndex}) {
		if used := indexname.Canonical(mention.Name); used != mention.Name && !slices.Contains(lowered, used) {
			lowered = append(lowered, used)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.file.Transform.Extra)) {
		if c.file.Transform.Extra[name].If == nil && a.opts.Indexer == nil && name != c.file.Sink.DefaultIndex {
			notices = append(notices, "transformConfig."+name+" has no if, and there is no indexer, so that index stays empty")
		}
	}
	if unfenced := c.writes().Unfenced; len(unfenced) > 0 {
		notices = append(notices, "not guaranteed: a request that lands late leaves later writes alone, if it holds "+strings.Join(unfenced, ", or "))
	}
	if len(lowered) > 0 {
		notices = append(notices, "the engine takes index names in lower case only, so these are used: "+strings.Join(lowered, ", "))
	}
	return notices
}

func (a *App) logNotices() {
	for _, notice := range a.Notices() {
		a.opts.Logger.Info(notice)
	}
}
