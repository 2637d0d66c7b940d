package elastic

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
)

const (
	// habitLife bounds how long a refusal is remembered, since settings can change what a mapping takes.
	habitLife = 30 * time.Second
	maxHabits = 1000
)

// habits is what an index's documents and refusals have been like of late.
type habits struct {
	mu      sync.Mutex
	refuses refusals
	// mappingText is the mapping under which the refusals happened.
	mappingText string
	expiry      time.Time
	// common is set while enough documents need a rescue that checking all costs less than the refusals.
	common bool
}

// refusals are the misfits that the engine has confirmed. Only those are acted on unasked, because
// an ingest pipeline or a setting may make the engine take what its mapping alone would not.
type refusals struct {
	confirmed map[habit]bool
	// tooManyNew is the smallest number of new fields that found no room, or 0.
	tooManyNew int
	depth      int
}

type habit struct {
	kind misfit.Kind
	path string
}

func habitOf(m misfit.Misfit) habit {
	if m.Kind == misfit.WrongType || m.Kind == misfit.MixedTypes {
		return habit{m.Kind, m.Path}
	}
	return habit{kind: m.Kind}
}

// wary reports whether documents should be checked before they are sent.
func (h *habits) wary() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.common && h.refuses.confirmed != nil && time.Now().Before(h.expiry)
}

// tally takes how many of the documents that a write sent for the first time needed a rescue.
func (h *habits) tally(misfits, sent int) {
	const oneIn = 10
	h.mu.Lock()
	defer h.mu.Unlock()
	if sent > 0 {
		h.common = misfits*oneIn >= sent
	}
}

// under forgets the refusals if they are old, or happened under another mapping.
func (h *habits) under(mappingText string) {
	if mappingText != h.mappingText || time.Now().After(h.expiry) {
		h.refuses, h.mappingText, h.expiry = refusals{}, mappingText, time.Now().Add(habitLife)
	}
}

func (h *habits) recall(mappingText string) refusals {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.under(mappingText)
	refuses := h.refuses
	refuses.confirmed = maps.Clone(refuses.confirmed)
	return refuses
}

// note confirms the misfit that the engine named, or the first if it named none.
func (h *habits) note(mappingText string, found []misfit.Misfit, named string, depth int) {
	i := slices.IndexFunc(found, func(m misfit.Misfit) bool {
		return strings.HasPrefix(named+".", m.Path+".") || strings.HasPrefix(m.Path, named+".") || habitOf(m).path == "" || named == ""
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.under(mappingText); i < 0 || len(h.refuses.confirmed) >= maxHabits {
		return
	}
	if h.refuses.confirmed == nil {
		h.refuses.confirmed = make(map[habit]bool)
	}
	confirmed := habitOf(found[i])
	confirmed.path = strings.Clone(confirmed.path)
	h.refuses.confirmed[confirmed] = true
	h.refuses.depth = max(h.refuses.depth, depth)
}

func (h *habits) noteFull(mappingText string, newFields int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.under(mappingText); h.refuses.tooManyNew == 0 || newFields > 0 && newFields < h.refuses.tooManyNew {
		h.refuses.tooManyNew = newFields
	}
}

// foresee returns the rescue of an item that is bound to need one.
func (known refusals) foresee(it *flow.Item, mapping *misfit.Mapping, hints misfit.Hints) (rescue, bool) {
	r := rescue{hints: hints}
	r.hints.Depth = known.depth
	found := misfit.Find(it.Body, mapping, r.hints)
	if r.hints.Full = known.tooManyNew > 0 && found.NewFields >= known.tooManyNew; r.hints.Full {
		found = misfit.Find(it.Body, mapping, r.hints)
	}
	if !slices.ContainsFunc(found.Misfits, func(m misfit.Misfit) bool {
		return m.Kind.IsCertain() || known.confirmed[habitOf(m)]
	}) {
		return rescue{}, false
	}
	r.cut(it.Body, found.Misfits)
	return r, true
}
