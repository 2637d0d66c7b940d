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
	// refusalMemory bounds how long a refusal is remembered, since settings can change what a mapping takes.
	refusalMemory = 30 * time.Second
	maxConfirmed  = 1000
)

// recentRefusals is what an index's documents and refusals have been like of late.
type recentRefusals struct {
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
	confirmed map[misfitKey]bool
	// tooManyNew is the smallest number of new fields that found no room, or 0.
	tooManyNew int
	depth      int
}

type misfitKey struct {
	kind misfit.Kind
	path string
}

func misfitKeyOf(m misfit.Misfit) misfitKey {
	if m.Kind == misfit.WrongType || m.Kind == misfit.MixedTypes {
		return misfitKey{m.Kind, m.Path}
	}
	return misfitKey{kind: m.Kind}
}

// checksFirst reports whether documents should be checked before they are sent.
func (rr *recentRefusals) checksFirst() bool {
	rr.mu.Lock()
	defer rr.mu.Unlock()
	return rr.common && rr.refuses.confirmed != nil && time.Now().Before(rr.expiry)
}

// tally takes how many of the documents that a write sent for the first time needed a rescue.
func (rr *recentRefusals) tally(misfits, sent int) {
	const oneIn = 10
	rr.mu.Lock()
	defer rr.mu.Unlock()
	if sent > 0 {
		rr.common = misfits*oneIn >= sent
	}
}

// under forgets the refusals if they are old, or happened under another mapping.
func (rr *recentRefusals) under(mappingText string) {
	if mappingText != rr.mappingText || time.Now().After(rr.expiry) {
		rr.refuses, rr.mappingText, rr.expiry = refusals{}, mappingText, time.Now().Add(refusalMemory)
	}
}

func (rr *recentRefusals) recall(mappingText string) refusals {
	rr.mu.Lock()
	defer rr.mu.Unlock()
	rr.under(mappingText)
	refuses := rr.refuses
	refuses.confirmed = maps.Clone(refuses.confirmed)
	return refuses
}

// note confirms the misfit that the engine named, or the first if it named none.
func (rr *recentRefusals) note(mappingText string, found []misfit.Misfit, named string, depth int) {
	i := slices.IndexFunc(found, func(m misfit.Misfit) bool {
		return strings.HasPrefix(named+".", m.Path+".") || strings.HasPrefix(m.Path, named+".") || misfitKeyOf(m).path == "" || named == ""
	})
	rr.mu.Lock()
	defer rr.mu.Unlock()
	if rr.under(mappingText); i < 0 || len(rr.refuses.confirmed) >= maxConfirmed {
		return
	}
	if rr.refuses.confirmed == nil {
		rr.refuses.confirmed = make(map[misfitKey]bool)
	}
	confirmed := misfitKeyOf(found[i])
	confirmed.path = strings.Clone(confirmed.path)
	rr.refuses.confirmed[confirmed] = true
	rr.refuses.depth = max(rr.refuses.depth, depth)
}

func (rr *recentRefusals) noteFull(mappingText string, newFields int) {
	rr.mu.Lock()
	defer rr.mu.Unlock()
	if rr.under(mappingText); rr.refuses.tooManyNew == 0 || newFields > 0 && newFields < rr.refuses.tooManyNew {
		rr.refuses.tooManyNew = newFields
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
		return m.Kind.IsCertain() || known.confirmed[misfitKeyOf(m)]
	}) {
		return rescue{}, false
	}
	r.cut(it.Body, found.Misfits)
	return r, true
}
