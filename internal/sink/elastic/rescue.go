package elastic

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

const (
	// maxRounds is how often a document is cut further before all of it is moved.
	maxRounds = 8
	// maxListedFields bounds kebridge.rescued.fields and kebridge.rescued.values, and maxValueBytes is what a keyword indexes.
	maxListedFields = 100
	maxValueBytes   = 1024
)

// rescue is a document on its way to fitting. Its zero value is a document that is sent whole.
type rescue struct {
	hints  misfit.Hints
	rounds int
	// kept is whole without what was moved, and moved the members of kebridge.rescued that describe that.
	whole, kept, moved string
	reason             string
	// values is kebridge.rescued.values, where the index has that field.
	values []string
}

func (s *Sink) rescues(it *flow.Item) bool {
	return s.opts.Rescue && (it.Action == transform.ActionIndex || it.Action == transform.ActionCreate)
}

// rescueAhead deals with the items that must not be sent as they are, or are known to be refused.
// It leaves in t the items to send.
func (s *Sink) rescueAhead(ctx context.Context, t *target) {
	var suspects []*flow.Item
	checksFirst, unfit := t.index.recent.checksFirst(), t.unfit()
	for _, it := range t.items {
		if _, found := unfit[it]; it.Shape.Reserved || (checksFirst || found) && s.rescues(it) {
			suspects = append(suspects, it)
		}
	}
	if len(suspects) == 0 {
		return
	}

	held := make(map[*flow.Item]bool)
	var cut []*flow.Item
	v, blocked := s.catalog.prepare(ctx, t.index, true)
	refuses := t.index.recent.recall(v.mappingText)
	for _, it := range suspects {
		m, sentBefore := it.Memo.(*memo)
		if sentBefore && m.rescue.rounds > 0 {
			continue // already cut after a refusal of its own
		}
		if it.Shape.Reserved && !s.rescues(it) {
			held[it], it.Result = true, flow.Result{Verdict: pipeline.Rejected, Cause: &pipeline.Cause{
				Stage: pipeline.StageIndex, Reason: "the field kebridge " + string(misfit.Reserved), Remedy: "rename it with a filter",
			}}
		} else if blocked != nil {
			held[it], it.Result = true, blocked.result()
		} else if r, needed := refuses.foresee(it, v.mapping, unfit[it]); needed {
			memoOf(it).rescue, cut = r, append(cut, it)
		} else if sentBefore {
			m.rescue = rescue{}
		}
	}
	if len(cut) > 0 && !s.ensureField(ctx, t, cut) {
		for _, it := range cut {
			held[it] = true
		}
	}
	if len(held) > 0 {
		t.items = slices.DeleteFunc(slices.Clone(t.items), func(it *flow.Item) bool { return held[it] })
	}
}

// rescueRefused cuts down the items that the mapping refused, and has them sent again.
func (s *Sink) rescueRefused(ctx context.Context, t *target, items []*flow.Item) {
	v, blocked := s.catalog.prepare(ctx, t.index, true)
	if blocked != nil {
		blocked.apply(items)
		return
	}
	var cut []*flow.Item
	for _, it := range items {
		if m := memoOf(it); m.rescue.next(it.Body, m.refusal, v, &t.index.recent) {
			it.Result.Verdict = pipeline.Resend
			if m.rescue.moved != "" {
				cut = append(cut, it)
			}
		}
	}
	if len(cut) > 0 {
		s.ensureField(ctx, t, cut)
	}
}

// ensureField maps the kebridge field for items about to be rescued. If it cannot, it sets their results.
func (s *Sink) ensureField(ctx context.Context, t *target, items []*flow.Item) bool {
	t.index.mu.Lock()
	blocked := s.catalog.addField(ctx, t.index)
	if blocked == nil {
		blocked = s.catalog.addValuesField(ctx, t.index)
	}
	v := t.index.view
	t.index.mu.Unlock()
	if blocked == nil {
		for _, it := range items {
			if v.mapping.Field(ownfield.RescuedValues) == nil || cmp.Or(t.homeOf(it), v.current) != v.current {
				memoOf(it).rescue.values = nil
			}
		}
		return true
	}
	for _, it := range items {
		m := memoOf(it)
		if it.Result = blocked.result(); blocked.isFinal() {
			it.Result = flow.Result{Verdict: pipeline.Rejected, Cause: &pipeline.Cause{
				Stage:  pipeline.StageIndex,
				Reason: m.rescue.reason + ", and the index refuses the kebridge mapping that a rescue needs",
				Remedy: "make room for that mapping or allow it, then run kebridge replay",
				Err:    blocked.err,
			}}
		}
		m.rescue = rescue{}
	}
	return false
}

var (
	noRoom     = regexp.MustCompile(`Limit of total fields \[\d+\]`)
	depthLimit = regexp.MustCompile(`(?:Limit of mapping depth|depth of the field has exceeded the allowed limit of) \[(\d+)\]`)
)

// next takes in a refusal and cuts the body further. It returns false once the whole body as text was refused too.
func (r *rescue) next(body string, refused refusal, v view, learned *recentRefusals) bool {
	if r.rounds > maxRounds {
		return false
	}
	r.rounds++
	said := refused.ownWords()
	if limit := depthLimit.FindStringSubmatch(said); limit != nil {
		r.hints.Depth, _ = strconv.Atoi(limit[1])
	}
	if noRoom.MatchString(said) && !r.hints.Full {
		learned.noteFull(v.mappingText, misfit.Find(body, v.mapping, r.hints).NewFields)
		r.hints.Full = true
	}

	before, field := r.kept, refused.field()
	found := misfit.Find(body, v.mapping, r.hints).Misfits
	if r.cut(body, found); r.kept != before && r.rounds <= maxRounds {
		learned.note(v.mappingText, found, field, r.hints.Depth)
		return true
	}
	if r.rounds == 1 && (strings.Contains(said, "cannot be changed from type") || strings.Contains(said, "merge")) {
		return true // it raced with the document that mapped the field, and may fit now
	}
	// The engine may name a multi-field, such as name.keyword, of the path that the document has.
	for path := field; path != "" && r.rounds <= maxRounds; path = path[:max(strings.LastIndexByte(path, '.'), 0)] {
		r.hints.Refused = append(r.hints.Refused, path)
		if r.cut(body, misfit.Find(body, v.mapping, r.hints).Misfits); r.kept != before {
			return true
		}
	}
	r.rounds = maxRounds + 1
	r.describe("{}", "the whole body was refused: "+refused.cause().Reason, nil, []string{jsonscan.Words(body)})
	return true
}

func (r *rescue) cut(body string, misfits []misfit.Misfit) {
	if r.whole = body; len(misfits) == 0 {
		r.kept, r.moved, r.reason, r.values = "", "", "", nil
		return
	}
	var fields []string
	for _, m := range misfits {
		if len(fields) < maxListedFields && !slices.Contains(fields, m.Path) {
			fields = append(fields, m.Path)
		}
	}
	kept, texts := misfit.Cut(body, misfits)
	r.describe(kept, fmt.Sprintf("the field %.200q %s", misfits[0].Path, misfits[0].Kind), fields, texts)
	r.values = misfit.Values(body, misfits, maxListedFields, maxValueBytes)
}

func (r *rescue) describe(kept, reason string, fields, texts []string) {
	moved := jsonscan.AppendString([]byte(`"reason":`), reason)
	moved = jsonscan.AppendStrings(append(moved, `,"fields":`...), fields)
	moved = jsonscan.AppendStrings(append(moved, `,"text":`...), texts)
	r.kept, r.moved, r.reason, r.values = kept, string(moved), reason, nil
}
