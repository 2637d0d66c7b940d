package replay

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/backlog"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// clearPatience bounds the clearing of what was stored before an interruption.
const clearPatience = 5 * time.Second

// result is what became of a job: the highest outcome of its steps.
type result struct {
	outcome outcome
	reason  string
	// settled is set once the pipeline is done with the job.
	settled bool
}

func (r *result) conclude(o outcome, reason string) {
	if o > r.outcome {
		r.outcome, r.reason = o, reason
	}
}

func (j *job) sends() bool { return slices.ContainsFunc(j.steps, func(s step) bool { return s.send }) }

// foresee concludes as much as is known without the engine.
func (j *job) foresee() {
	for _, s := range j.steps {
		if s.send && s.item.Result.Verdict == pipeline.Rejected {
			j.conclude(failed, s.item.Result.Cause.Reason)
		} else if s.send {
			j.conclude(placed, "")
		}
	}
}

func (r *replay) count(j *job) {
	for _, e := range j.entries {
		reason := j.reason
		if j.outcome == rescued && e.Rescued {
			reason = "it needs a rescue still; before: " + e.Reason
		}
		r.report.add(e, j.outcome, reason)
	}
	r.bar.Add(int64(len(j.entries)))
}

// shipment is the pipeline's Source and Transformer for a batch. Its items are made already, so the
// indexer is called once for each record.
type shipment struct {
	jobs []*job
	// rewrites is set if a failure gets a new dead letter.
	rewrites func(*job) bool

	mu sync.Mutex
	// transformed counts jobs. They share one stream, so they come in order.
	transformed int
	byRecord    map[*pipeline.Record]*job
}

func (s *shipment) Run(ctx context.Context, intake *pipeline.Intake) error {
	stream := intake.Open()
	stream.OnSettled = s.onSettled
	for _, j := range s.jobs {
		if !intake.AwaitRoom(ctx) {
			return ctx.Err()
		}
		intake.Add(stream, j.record)
	}
	return nil
}

func (s *shipment) AppendItems(_ context.Context, items []pipeline.Item, record *pipeline.Record) []pipeline.Item {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.jobs[s.transformed]
	s.byRecord[record] = j
	s.transformed++
	for _, step := range j.steps {
		if step.send {
			items = append(items, *step.item)
		}
	}
	return items
}

func (s *shipment) onFailure(it *pipeline.Item) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.byRecord[it.Record]
	j.conclude(failed, it.Failure.Reason)
	return s.rewrites(j)
}

func (s *shipment) onSettled(record *pipeline.Record, o pipeline.Outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.byRecord[record]
	j.conclude(placed, "")
	if j.settled = true; o == pipeline.OutcomeRescued {
		j.conclude(rescued, "")
	}
}

// rewrites is false for a copy, since a new letter may hold less of the record than the old one.
func (r *replay) rewrites(j *job) bool { return r.Rewrites && !j.gone }

// deliver sends the jobs, and then clears those that are done: after an interruption too.
func (r *replay) deliver(ctx context.Context, jobs []*job, watch *recovery.Watch) error {
	load := &shipment{rewrites: r.rewrites, byRecord: make(map[*pipeline.Record]*job)}
	var writes []*recovery.Write
	for _, j := range jobs {
		if j.settled = !j.sends(); !j.settled {
			load.jobs = append(load.jobs, j)
		}
		for _, s := range j.steps {
			if s.send && s.write != nil {
				writes = append(writes, s.write)
			}
		}
	}
	var err error
	if len(load.jobs) > 0 {
		err = r.Kit.Send(ctx, recovery.Delivery{Source: load, Transformer: load, OnFailure: load.onFailure})
	}
	if err == nil {
		err = r.Kit.Restore(ctx, watch, writes)
	}
	if err != nil {
		// The next replay restores the later writes only for an entry that it finds. A script must not run twice.
		jobs = slices.DeleteFunc(jobs, func(j *job) bool {
			return !j.settled || slices.ContainsFunc(j.steps, func(s step) bool { return s.send && s.write != nil && s.item.Script == nil })
		})
	}
	clearing, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(clearPatience, stop) })()
	return cmp.Or(err, r.clear(clearing, jobs))
}

func (r *replay) clear(ctx context.Context, jobs []*job) error {
	if err := r.confirm(ctx, jobs); err != nil {
		return err
	}
	var (
		stale   []query.Hit
		entries []backlog.Entry
	)
	for _, j := range jobs {
		if j.outcome == held || j.outcome == failed && !r.rewrites(j) {
			continue
		}
		for _, s := range j.steps {
			if j.outcome != failed {
				stale = append(stale, s.stale...)
			}
		}
		for _, e := range j.entries {
			// A rescued document under an item's id has been rewritten, is stale, or awaits a later write.
			if !e.Rescued || !slices.ContainsFunc(j.steps, func(s step) bool { return s.holds(e) }) {
				entries = append(entries, e)
			}
		}
	}
	if err := r.Kit.Store.Remove(ctx, stale); err != nil {
		return err
	}
	if err := r.Backlog.Clear(ctx, entries); err != nil {
		return err
	}
	for _, j := range jobs {
		r.count(j)
	}
	return nil
}

// confirm checks that each item that was to replace a document was written. The engine answers
// alike when it ignores one, as a data stream does for an id that it has.
func (r *replay) confirm(ctx context.Context, jobs []*job) error {
	var (
		items  []*pipeline.Item
		owners []*job
		before [][]query.Hit
	)
	for _, j := range jobs {
		for _, s := range j.steps {
			if s.send && len(s.stale) > 0 && j.outcome < failed && s.item.Action != transform.ActionDelete {
				items, owners, before = append(items, s.item), append(owners, j), append(before, s.found.Docs)
			}
		}
	}
	findings, err := r.Kit.Store.Find(ctx, items, stored.ByID)
	for i, found := range findings {
		isNew := func(doc query.Hit) bool {
			return !slices.ContainsFunc(before[i], func(old query.Hit) bool { return stored.Unchanged(old, doc) })
		}
		if !slices.ContainsFunc(found.Docs, isNew) {
			owners[i].conclude(held, reasonNotTaken)
		}
	}
	return err
}
