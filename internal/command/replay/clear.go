package replay

import (
	"context"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/setaside"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// clearPatience bounds the clearing of what was stored before an interruption.
const clearPatience = 5 * time.Second

// outlast returns a context that ends clearPatience after ctx.
func outlast(ctx context.Context) (context.Context, func()) {
	clearing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(clearPatience, cancel) })
	return clearing, func() { stop(); cancel() }
}

// remains is as much of a job as it takes to clear and count it.
type remains struct {
	result
	entries, cleared []*setaside.Entry
	stale            []query.Hit
}

func (r *replay) remainsOf(j *job) remains {
	left := remains{result: j.result, entries: j.entries}
	if j.outcome == held || j.outcome == failed && !r.rewrites(j) {
		return left
	}
	for _, s := range j.steps {
		if j.outcome != failed {
			left.stale = append(left.stale, s.stale...)
		}
	}
	stepOf := j.stepFinder()
	for _, e := range j.entries {
		// A rescued document under an item's id has been rewritten, is stale, or awaits a later write.
		if !e.Rescued || stepOf(e) < 0 {
			left.cleared = append(left.cleared, e)
		}
	}
	return left
}

func (r *replay) clear(ctx context.Context, done []remains) error {
	var (
		stale   []query.Hit
		entries []*setaside.Entry
	)
	for _, left := range done {
		stale, entries = append(stale, left.stale...), append(entries, left.cleared...)
	}
	if err := r.Bridge.Store.Remove(ctx, stale); err != nil {
		return err
	}
	if err := r.Place.Clear(ctx, entries); err != nil {
		return err
	}
	for _, left := range done {
		r.count(left.entries, left.result)
	}
	return nil
}

func (r *replay) count(entries []*setaside.Entry, end result) {
	for _, e := range entries {
		reason := end.reason
		if end.outcome == rescued && e.Rescued {
			reason = "it needs a rescue still; before: " + e.Reason
		}
		r.report.add(e, end.outcome, reason)
	}
	r.bar.Add(int64(len(entries)))
}

// confirm checks that each item that was to replace a document was written. The engine answers
// alike when it ignores one, as a data stream does for an id that it has.
func (r *replay) confirm(ctx context.Context, jobs []*job) error {
	var (
		items  []*flow.Item
		steps  []*step
		owners []*job
	)
	for _, j := range jobs {
		for i := range j.steps {
			if s := &j.steps[i]; s.send && len(s.stale) > 0 && j.outcome < failed && s.item.Action != transform.ActionDelete {
				items, steps, owners = append(items, s.item), append(steps, s), append(owners, j)
			}
		}
	}
	if len(items) == 0 {
		return nil
	}
	r.Bridge.Store.Forget()
	findings, err := r.Bridge.Store.Find(ctx, items, stored.IDsOnly)
	for i, found := range findings {
		s := steps[i]
		written := slices.DeleteFunc(found.Docs, func(doc query.Hit) bool {
			return slices.ContainsFunc(s.found.Docs, func(old query.Hit) bool { return stored.Unchanged(old, doc) })
		})
		if len(written) == 0 {
			owners[i].conclude(held, reasonNotTaken)
		}
		// What was written over needs no delete.
		s.stale = slices.DeleteFunc(slices.Clone(s.stale), func(old query.Hit) bool {
			return slices.ContainsFunc(written, func(doc query.Hit) bool { return stored.Same(old, doc) })
		})
	}
	return err
}
