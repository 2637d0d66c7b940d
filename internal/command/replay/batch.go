package replay

import (
	"context"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/setaside"
)

// batchBytes bounds the jobs that are held at a time.
const batchBytes = 4 << 20

// work replays entries, a batch at a time. To look for later writes is to read the rest of the topics,
// so batches that need it share one look: they are planned and let go, and made again afterwards.
func (r *replay) work(ctx context.Context, entries []*setaside.Entry, from feed) error {
	if len(entries) == 0 {
		return nil
	}
	defer r.Bridge.Store.Forget()
	later := laterWrites{watch: r.Bridge.NewWatch(!r.opts.DryRun), byStep: make(map[writeKey]*write)}
	defer later.watch.Close()
	var putOff []*setaside.Entry
	err := r.inBatches(ctx, entries, from, &later, func(jobs []*job, last bool) error {
		if !later.stale || last && putOff == nil {
			return r.finish(ctx, jobs, &later)
		}
		for _, j := range jobs {
			putOff = append(putOff, j.entries...)
		}
		return nil
	})
	if err == nil && putOff != nil {
		err = later.update(ctx) // now, while no batch is held
	}
	if err == nil && putOff != nil {
		err = r.inBatches(ctx, putOff, from, &later, func(jobs []*job, _ bool) error { return r.finish(ctx, jobs, &later) })
	}
	if err != nil {
		return err
	}
	return r.restore(ctx, &later)
}

// inBatches calls use with jobs that are planned.
func (r *replay) inBatches(ctx context.Context, entries []*setaside.Entry, from feed, later *laterWrites, use func(jobs []*job, last bool) error) error {
	var (
		batch []*job
		bytes int
	)
	flush := func(last bool) error {
		jobs := batch
		batch, bytes = nil, 0
		if err := r.plan(ctx, jobs, later); err != nil {
			return err
		}
		return use(jobs, last)
	}
	add := func(j *job) error {
		if batch, bytes = append(batch, j), bytes+recovery.Weight(&j.record, j.items); bytes < batchBytes {
			return nil
		}
		return flush(false)
	}
	queue := r.Bridge.NewQueue()
	err := from(ctx, entries, func(j *job) error { return r.route(ctx, queue, j, add) })
	if err == nil {
		err = queue.Flush(ctx)
	}
	if err != nil || len(batch) == 0 {
		return err
	}
	return flush(true)
}

// finish delivers and counts jobs that are planned.
func (r *replay) finish(ctx context.Context, jobs []*job, later *laterWrites) error {
	if err := later.update(ctx); err != nil {
		return err
	}
	for _, j := range jobs {
		r.order(j)
	}
	if !r.opts.DryRun {
		return r.deliver(ctx, jobs, later)
	}
	for _, j := range jobs {
		j.foresee()
		r.count(j.entries, j.result)
	}
	return nil
}
