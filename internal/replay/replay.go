// Package replay sends dead letters or rescued documents through today's config, and clears those
// that now succeed.
package replay

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/backlog"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/importer"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/progress"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// batchBytes bounds the records that are held at a time.
const batchBytes = 16 << 20

// Options say what to replay, and how. The zero value is every dead letter.
type Options struct {
	// Rescued takes the rescued documents in place of the dead letters.
	Rescued bool
	Topics  []string
	// Since and Until bound when a letter was written, or a rescued record's timestamp. Until itself is left out.
	Since, Until time.Time
	// Reason is part of the reason, in any letter case.
	Reason string
	// DryRun writes nothing.
	DryRun bool
	// Force allows another indexer than the group's.
	Force bool
	// OutOfOrder writes what cannot be put in order with the other writes to its id.
	OutOfOrder bool
}

// Parts are what a replay works with.
type Parts struct {
	Kit     *recovery.Kit
	Backlog backlog.Backlog
	// Rewrites is set if a new dead letter can take the place of an old one.
	Rewrites bool
	// Deletes and Pipelines are set if the config may delete documents, and may name an ingest pipeline.
	Deletes, Pipelines bool
}

func (o Options) selects(e backlog.Entry) bool {
	return (len(o.Topics) == 0 || slices.Contains(o.Topics, e.Topic)) &&
		!e.Since.Before(o.Since) && (o.Until.IsZero() || e.Since.Before(o.Until)) &&
		strings.Contains(strings.ToLower(e.Reason), strings.ToLower(o.Reason))
}

type replay struct {
	Parts
	opts   Options
	report Report
	bar    *progress.Bar
	// batch holds records in the order of their partitions.
	batch []*job
	bytes int
}

// Run returns what it has done, even with an error.
func Run(ctx context.Context, parts Parts, opts Options) (Report, error) {
	r := &replay{Parts: parts, opts: opts, report: Report{DryRun: opts.DryRun, Remaining: []Remainder{}}}
	partitions, err := r.Kit.Reader.Partitions(ctx)
	if err == nil {
		err = r.Kit.CheckIndexer(partitions, opts.Force || opts.DryRun)
	}
	if err != nil {
		return r.report, err
	}
	var end func()
	r.bar, end = r.Kit.Begin("replaying", 0)
	defer end()
	err = r.Backlog.Pages(ctx, func(page []backlog.Entry) error { return r.page(ctx, page) })
	r.report.sort()
	return r.report, err
}

// page takes each record from Kafka if it is still there: an entry's copy may lack the value or some
// headers, and a rescued document's has been through the filters.
func (r *replay) page(ctx context.Context, page []backlog.Entry) error {
	waiting := make(map[transform.Position][]backlog.Entry)
	for _, e := range page {
		if r.opts.selects(e) {
			waiting[e.Position] = append(waiting[e.Position], e)
		}
	}
	ranges, err := r.locate(ctx, waiting)
	if err != nil {
		return err
	}
	err = r.Kit.Reader.Read(ctx, ranges, func(record pipeline.Record) error {
		j := &job{record: record}
		j.entries, waiting[record.Position] = split(waiting[record.Position], &record)
		if len(j.entries) == 0 {
			return nil
		}
		return r.add(ctx, j)
	})
	if err == nil {
		err = r.flush(ctx)
	}
	if err != nil {
		return err
	}
	for _, position := range slices.SortedFunc(maps.Keys(waiting), comparePositions) {
		if err := r.addCopies(ctx, waiting[position]); err != nil {
			return err
		}
	}
	return r.flush(ctx)
}

func comparePositions(a, b transform.Position) int {
	return cmp.Or(kafkaread.IDAt(a).Compare(kafkaread.IDAt(b)), cmp.Compare(a.Offset, b.Offset))
}

func split(entries []backlog.Entry, record *pipeline.Record) (own, others []backlog.Entry) {
	for _, e := range entries {
		if e.IsOf(record) {
			own = append(own, e)
		} else {
			others = append(others, e)
		}
	}
	return own, others
}

// locate returns the ranges of the positions that Kafka still covers.
func (r *replay) locate(ctx context.Context, waiting map[transform.Position][]backlog.Entry) ([]kafkaread.Range, error) {
	if len(waiting) == 0 {
		return nil, nil
	}
	topics := make(map[string]bool)
	for position := range waiting {
		topics[position.Topic] = true
	}
	partitions, err := r.Kit.Reader.Partitions(ctx, slices.Collect(maps.Keys(topics))...)
	held := make(map[kafkaread.ID]kafkaread.Range)
	for _, p := range partitions {
		held[p.ID] = p.All()
	}
	var ranges []kafkaread.Range
	for position := range waiting {
		if at := kafkaread.RangeAt(position); held[at.ID].From <= at.From && at.To <= held[at.ID].To {
			ranges = append(ranges, at)
		}
	}
	return ranges, err
}

// addCopies takes the entries at a position whose record Kafka no longer has.
func (r *replay) addCopies(ctx context.Context, entries []backlog.Entry) error {
	for len(entries) > 0 {
		first := entries[0]
		copied, whole, err := r.Backlog.Copy(ctx, first)
		if err != nil {
			return err
		}
		j := &job{record: copied.Record, entries: []backlog.Entry{first}, gone: true, trace: copied.Trace}
		if entries = entries[1:]; !whole {
			r.report.add(first, held, reasonGone)
			continue
		}
		if importer.IsPartial(&j.record) {
			r.report.add(first, held, reasonPartial)
			continue
		}
		if !first.Rescued {
			var own []backlog.Entry
			own, entries = split(entries, &j.record)
			j.entries = append(j.entries, own...)
		}
		if err := r.add(ctx, j); err != nil {
			return err
		}
	}
	return nil
}

func (r *replay) add(ctx context.Context, j *job) error {
	r.batch = append(r.batch, j)
	if r.bytes += len(j.record.Value); r.bytes < batchBytes {
		return nil
	}
	return r.flush(ctx)
}

func (r *replay) flush(ctx context.Context) error {
	jobs := r.batch
	r.batch, r.bytes = nil, 0
	if len(jobs) == 0 {
		return nil
	}
	watch, err := r.plan(ctx, jobs)
	if err != nil {
		return err
	}
	if !r.opts.DryRun {
		return r.deliver(ctx, jobs, watch)
	}
	for _, j := range jobs {
		j.foresee()
		r.count(j)
	}
	return nil
}
