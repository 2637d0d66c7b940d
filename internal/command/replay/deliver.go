package replay

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/audit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
)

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

// shipment is the pipeline's Source and Transformer for a batch. Its items are made already, so the
// indexer is called once for each record.
type shipment struct {
	jobs []*job
	// rewrites is set if a failure gets a new dead letter.
	rewrites func(*job) bool

	mu sync.Mutex
	// transformed counts jobs. They share one stream, so they come in order.
	transformed int
	byRecord    map[*flow.Record]*job
}

func (s *shipment) Run(ctx context.Context, intake *flow.Intake) error {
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

func (s *shipment) AppendItems(_ context.Context, items []flow.Item, record *flow.Record) []flow.Item {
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

func (s *shipment) onFailure(it *flow.Item) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.byRecord[it.Record]
	j.conclude(failed, it.Failure.Reason)
	return s.rewrites(j)
}

func (s *shipment) onSettled(record *flow.Record, o flow.Outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.byRecord[record]
	j.conclude(placed, "")
	if j.settled = true; o == flow.OutcomeRescued {
		j.conclude(rescued, "")
	}
}

// unload lets go of the jobs, since the sink's idle buffers may still lead to the shipment.
func (s *shipment) unload() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs, s.byRecord = nil, nil
}

// rewrites is false for a copy, since a new letter may hold less of the record than the old one.
func (r *replay) rewrites(j *job) bool { return r.Rewrites && !j.gone }

// deliver sends the jobs, and clears those that await no restore: after an interruption too.
func (r *replay) deliver(ctx context.Context, jobs []*job, later *laterWrites) error {
	load := &shipment{rewrites: r.rewrites, byRecord: make(map[*flow.Record]*job, len(jobs))}
	ordered := false
	for _, j := range jobs {
		if j.settled = !j.sends(); !j.settled {
			load.jobs = append(load.jobs, j)
		}
		for _, s := range j.steps {
			if s.send && s.write != nil {
				s.write.sent, ordered = true, true
			}
		}
	}
	var err error
	if len(load.jobs) > 0 {
		err = r.Bridge.Send(ctx, recovery.Delivery{Source: load, Transformer: load, OnFailure: load.onFailure})
		load.unload()
	}
	// Only under an id of the user's own does it matter to the next batch what this one has written.
	if ordered {
		r.Bridge.Store.Forget()
	}
	jobs = slices.DeleteFunc(jobs, func(j *job) bool { return err != nil && !j.settled })
	clearing, stop := outlast(ctx)
	defer stop()
	if failure := r.confirm(clearing, jobs); failure != nil {
		return cmp.Or(err, failure)
	}
	var done []remains
	for _, j := range jobs {
		// The next replay restores the later writes only for an entry that it finds. A script must not run twice.
		if slices.ContainsFunc(j.steps, func(s step) bool { return s.send && s.write != nil && s.item.Script == nil }) {
			later.unrestored = append(later.unrestored, r.remainsOf(j))
		} else {
			done = append(done, r.remainsOf(j))
		}
	}
	return cmp.Or(err, r.clear(clearing, done))
}

// restore applies again what came after the writes that were sent, and then clears their entries.
func (r *replay) restore(ctx context.Context, later *laterWrites) error {
	schedule := audit.NewSchedule(r.Bridge.Pipeline.Observer.Logger)
	defer schedule.Close()
	err := later.watch.Plan(schedule, func(q *audit.Question, _ audit.Answer) audit.Choice {
		return audit.Choice{Follow: later.writes[q.Ticket].sent}
	})
	if err == nil {
		err = later.watch.Rewrite(ctx, schedule, recovery.Delivery{OnFailure: func(*flow.Item) bool { return false }})
	}
	if err != nil {
		return err
	}
	clearing, stop := outlast(ctx)
	defer stop()
	return r.clear(clearing, later.unrestored)
}
