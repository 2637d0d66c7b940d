package elastic

import (
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// coalesce leaves out the writes that the next one to their id makes needless, and has a draft of that one stand for them.
// The pipeline puts the writes to one id next to each other.
func (t *target) coalesce(items []*flow.Item) []*flow.Item {
	var kept []*flow.Item // nil until a write is left out
	for i := 0; i < len(items); {
		end := i + 1
		for end < len(items) && items[end].Ordered && t.view.supersedes(items[end], items[end-1]) {
			end++
		}
		if end-i > 1 {
			if kept == nil {
				kept = items[:i:i]
			}
			kept = append(kept, t.draft(items[i:end], items[end-1].Body))
		} else if kept != nil {
			kept = append(kept, items[i])
		}
		i = end
	}
	if kept == nil {
		return items
	}
	return kept
}

// supersedes reports whether the index holds the same after a write, whether or not the one before it was sent.
// An ingest pipeline may drop either, or send it elsewhere.
func (v *view) supersedes(it, before *flow.Item) bool {
	if addressOf(it) != addressOf(before) || !before.Ordered || !isOpen(before) || it.Pipeline != "" || v.ingests || v.dataStream || v.timeSeries {
		return false
	}
	if (it.Version == nil) != (before.Version == nil) || it.Version != nil && *it.Version < *before.Version {
		return false
	}
	return isWhole(it) && isWhole(before)
}

// isWhole reports whether the item says all that its id is to hold.
func isWhole(it *flow.Item) bool {
	return (it.Action == transform.ActionIndex || it.Action == transform.ActionDelete) && len(it.Unchanged) == 0 && !it.KeepsVersion
}
