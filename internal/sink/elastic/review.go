package elastic

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// This file finds the values that an engine would accept and yet index wrongly. A stream has few
// outlines, so most documents cost one look-up.

// maxOutlines bounds the memory of harmless outlines, for all indices together.
const maxOutlines = 1 << 15

// outlines is a set of outlines, each salted for its index.
type outlines struct {
	mu  sync.Mutex
	set map[uint64]struct{}
}

// lacks returns the positions of the items whose outline is not in the set.
func (o *outlines) lacks(items []*flow.Item, salt uint64) (positions []int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	known := salt // which is no outline
	for i, it := range items {
		if it.Shape.Outline == known {
			continue
		}
		if _, found := o.set[it.Shape.Outline^salt]; found {
			known = it.Shape.Outline
		} else if it.Action != transform.ActionDelete {
			positions = append(positions, i)
		}
	}
	return positions
}

func (o *outlines) add(outline, salt uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.set == nil || len(o.set) >= maxOutlines {
		o.set = make(map[uint64]struct{})
	}
	o.set[outline^salt] = struct{}{}
}

// reviewed is an item, and what the mapping makes of it.
type reviewed struct {
	item *flow.Item
	misfit.Review
	hints misfit.Hints
}

// review reads the items that are not known to be harmless.
func (s *Sink) review(t *target) {
	unknown := s.catalog.harmless.lacks(t.items, t.view.salt)
	if t.retime(unknown) {
		unknown = s.catalog.harmless.lacks(t.items, t.view.salt)
	}
	t.dropOldRescues()
	for _, i := range unknown {
		it := t.items[i]
		switch review := t.view.mapping.Review(it.Body); {
		case len(review.New)+len(review.Inexact) > 0:
			t.reviewed = append(t.reviewed, reviewed{item: it, Review: review})
		case !review.Varies:
			s.noteHarmless(it, t.view)
		}
	}
	if s.opts.Rescue {
		t.index.keys.limitNewFields(t.reviewed, t.view)
	}
}

func (s *Sink) noteHarmless(it *flow.Item, v view) {
	if it.Shape.Outline != 0 && !v.mayRetime(it.Body) { // a body that was never scanned has no outline
		s.catalog.harmless.add(it.Shape.Outline, v.salt)
	}
}

// see reviews the items again if the mapping has changed.
func (t *target) see(v view) {
	if v.mappingText != t.view.mappingText {
		for i := range t.reviewed {
			t.reviewed[i].Review = v.mapping.Review(t.reviewed[i].item.Body)
		}
	}
	t.view = v
}

// unfit returns the items that the engine would take, and that must be rescued all the same.
func (t *target) unfit() map[*flow.Item]misfit.Hints {
	unfit := make(map[*flow.Item]misfit.Hints)
	for _, r := range t.reviewed {
		if r.hints.Wide || len(r.hints.Unshared) > 0 || slices.ContainsFunc(r.Inexact, func(f misfit.Inexact) bool { return f.Field.IsDetected() }) {
			unfit[r.item] = r.hints
		}
	}
	return unfit
}

// countInexact notes on each stored item the values that its index has changed. It comes after the
// write, because the write itself may have mapped their fields.
func (s *Sink) countInexact(ctx context.Context, t *target) {
	for _, it := range t.items {
		if len(it.Unknown)+len(it.Unchanged) == 0 || !it.Result.Verdict.IsStored() || it.Action == transform.ActionDelete {
			continue
		}
		for _, field := range it.Unknown {
			s.noteInexact(t, it, field, flow.Unknown)
		}
		for _, field := range it.Unchanged {
			if !flow.Merges(it.Action) { // nothing was carried over
				s.noteInexact(t, it, field, flow.Unknown)
			}
		}
	}
	t.reviewed = slices.DeleteFunc(t.reviewed, func(r reviewed) bool { return !r.item.Result.Verdict.IsStored() })
	before := t.view
	if slices.ContainsFunc(t.reviewed, func(r reviewed) bool { return len(r.New) > 0 }) {
		v, blocked := s.catalog.prepare(ctx, t.index, true)
		if blocked != nil {
			return
		}
		t.see(v)
	}
	for _, r := range t.reviewed {
		it := r.item
		if it.Result.Verdict == pipeline.Stored && !r.Varies && t.view.salt == before.salt {
			s.noteHarmless(it, t.view)
		}
		if t.view.ingests || stored.IsPipeline(it.Pipeline) || it.Script != nil {
			continue // what was indexed may not be what was sent
		}
		if m, ok := it.Memo.(*memo); ok && m.rescue.moved != "" {
			r.Review = t.view.mapping.Review(m.rescue.kept)
		}
		for _, f := range r.Inexact {
			s.noteInexact(t, it, f.Path, inexactReason(f))
		}
	}
}

func inexactReason(f misfit.Inexact) flow.Flaw {
	switch kind := f.Field.Type(); {
	case strings.HasPrefix(kind, "date"):
		return flow.NotMillis
	case kind == "double" && f.Field.HasSubField(exactField):
		return flow.RoundedWithCopy
	case kind == "double" || kind == "float":
		return flow.Rounded
	}
	return flow.Cut
}

// noteInexact logs a field's flaw once for each write, since every document may have it.
func (s *Sink) noteInexact(t *target, it *flow.Item, field string, flaw flow.Flaw) {
	inexact := flow.Inexact{Field: field, Flaw: flaw}
	if it.Result.Inexact = append(it.Result.Inexact, inexact); slices.Contains(t.logged, inexact) {
		return
	}
	t.logged = append(t.logged, inexact)
	s.opts.Observer.Folded.Warn("stored documents with a field that is not exact", it.Index+field+string(flaw),
		"position", it.Record.Position.String(), "index", it.Index, "field", field, "reason", flaw.Explanation())
}
