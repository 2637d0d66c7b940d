package replay

import (
	"context"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/setaside"
)

// match marks the steps that the job's entries stand for.
func (r *replay) match(ctx context.Context, j *job) error {
	stepOf := j.stepFinder()
	for _, e := range j.entries {
		i := stepOf(e)
		switch {
		case i >= 0 && e.Rescued:
			j.steps[i].named, j.steps[i].own = true, append(j.steps[i].own, e.Doc)
		case i >= 0 && (e.Index != "" || slices.ContainsFunc(j.steps, func(s step) bool { return s.item.Once() })):
			j.steps[i].named = true
		case e.Index == "": // it may stand for any of the record's messages
			for i := range j.steps {
				j.steps[i].named = true
			}
		case e.Unclaimed:
			j.conclude(held, reasonUnclaimed)
		default:
			if err := r.matchMoved(ctx, j, e); err != nil {
				return err
			}
		}
	}
	return nil
}

// stepFinder returns a function that gives the index of the step which holds a rescued entry, or
// which a dead letter names, or -1. A record may have thousands of steps, and as many entries.
func (j *job) stepFinder() func(*setaside.Entry) int {
	type place struct {
		index, id, routing string
		ordinal            int
	}
	after := make(map[place]int, len(j.steps))
	for i := len(j.steps); i > 0; i-- {
		s := &j.steps[i-1]
		after[place{index: s.item.Index, ordinal: int(s.item.Ordinal)}] = i
		for _, doc := range s.found.Docs {
			after[place{index: doc.Index, id: doc.ID, routing: doc.Routing}] = i
		}
	}
	return func(e *setaside.Entry) int {
		if e.Rescued {
			return after[place{index: e.Doc.Index, id: e.Doc.ID, routing: e.Doc.Routing}] - 1
		}
		return after[place{index: e.Index, ordinal: e.Ordinal}] - 1
	}
}

// holds reports whether the entry is a document under the step's id.
func (s *step) holds(e *setaside.Entry) bool {
	return slices.ContainsFunc(s.found.Docs, func(doc query.Hit) bool { return stored.Same(doc, e.Doc) })
}

// matchMoved marks the steps for an entry whose index or id no item has today. Items that do harm
// if sent twice are narrowed down as far as is certain. Beyond that, a duplicate is better than a loss.
func (r *replay) matchMoved(ctx context.Context, j *job, e *setaside.Entry) error {
	var (
		once     []*step
		homeless bool
	)
	for i := range j.steps {
		s := &j.steps[i]
		if s.item.Result.Verdict != pipeline.Rejected && (s.found.State == stored.Untraceable || s.found.State == stored.Opaque && s.item.Script != nil) {
			once = append(once, s)
		} else {
			s.named, homeless = true, homeless || s.found.State != stored.InPlace
		}
	}
	narrow := func(fits func(*step) bool) bool {
		some := slices.ContainsFunc(once, fits)
		once = slices.DeleteFunc(once, func(s *step) bool { return some && !fits(s) })
		return some
	}
	if !narrow(func(s *step) bool { return s.item.Index == e.Index }) && homeless && !e.Once {
		return nil
	}
	if narrow(func(s *step) bool { return !s.named }); len(once) > 1 && e.Rescued {
		copied, _, err := r.Place.Copy(ctx, e)
		if err != nil {
			return err
		}
		if narrow(func(s *step) bool { return s.item.Body == string(copied.Record.Value) && s.item.Index == e.Index }) {
			once = once[:1]
		}
	}
	for _, s := range once {
		s.named = true
	}
	return nil
}
