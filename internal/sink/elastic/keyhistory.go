package elastic

import (
	"hash/maphash"
	"strings"
	"sync"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// maxSeenPaths bounds the memory of the paths that are not mapped.
const maxSeenPaths = 100_000

// keyHistory keeps keys that come once from using up an index's fields. Keys that recur are a stream's schema.
type keyHistory struct {
	mu sync.Mutex
	// seen maps the hash of a path to the first message that had it, or to shared once another has.
	seen map[uint64]uint64
	seed maphash.Seed
}

const shared = 0

type messageID struct {
	transform.Position
	part int32
}

// limitNewFields sets the hints of the documents that must leave new fields out: any with very many keys of its
// own, and in an index of the bridge's, any whose own keys would reach into the last quarter of the limit.
func (h *keyHistory) limitNewFields(documents []reviewed, v view) {
	if len(documents) == 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.note(documents)
	room, counted := v.fieldLimit*3/4-v.size, make(map[string]bool)
	for i := range documents {
		r, own, ownSize := &documents[i], make(map[string]bool), 0
		for _, f := range r.New {
			size := 1
			if strings.HasPrefix(f.First, `"`) {
				size++ // for the keyword
			}
			if first, known := h.seen[maphash.String(h.seed, f.Path)]; !known || first != shared {
				own[f.Path], ownSize = true, ownSize+size
			} else if !counted[f.Path] {
				counted[f.Path], room = true, room-size
			}
		}
		if r.hints.Wide = len(own) >= misfit.ManyKeys; r.hints.Wide {
			ownSize = min(ownSize, misfit.ManyKeys) // the rescue leaves it no more
		}
		if v.own && ownSize > max(room, 0) && !flow.Merges(r.item.Action) {
			r.hints.Unshared = own
		} else {
			room -= ownSize
		}
	}
}

func (h *keyHistory) note(documents []reviewed) {
	if h.seen == nil || len(h.seen) > maxSeenPaths {
		h.seen, h.seed = make(map[uint64]uint64), maphash.MakeSeed()
	}
	for _, r := range documents {
		message := maphash.Comparable(h.seed, messageID{r.item.Record.Position, r.item.Part}) | 1
		for _, f := range r.New {
			path := maphash.String(h.seed, f.Path)
			if first, known := h.seen[path]; known && first != message {
				h.seen[path] = shared
			} else if len(h.seen) <= maxSeenPaths {
				h.seen[path] = message
			}
		}
	}
}
