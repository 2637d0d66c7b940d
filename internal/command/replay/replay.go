// Package replay sends dead letters or rescued documents through today's config, and clears those
// that now succeed.
package replay

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/setaside"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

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
	// Partial writes from a letter that lacks what filters hide, if Kafka no longer has the record.
	Partial bool
}

// Parts are what a replay works with.
type Parts struct {
	Bridge *recovery.Bridge
	Place  setaside.Place
	// Rewrites is set if a new dead letter can take the place of an old one.
	Rewrites bool
	// Deletes and Pipelines are set if the config may delete documents, and may name an ingest pipeline.
	Deletes, Pipelines bool
	// Keyed is set if the config names documents by ids of its own.
	Keyed bool
}

func (o Options) selects(e *setaside.Entry) bool {
	return (len(o.Topics) == 0 || slices.Contains(o.Topics, e.Topic)) &&
		!e.Since.Before(o.Since) && (o.Until.IsZero() || e.Since.Before(o.Until)) &&
		strings.Contains(strings.ToLower(e.Reason), strings.ToLower(o.Reason))
}

type replay struct {
	Parts
	opts   Options
	report Report
	bar    *terminal.Bar
}

// Run returns what it has done, even with an error.
func Run(ctx context.Context, parts Parts, opts Options) (Report, error) {
	r := &replay{Parts: parts, opts: opts, report: Report{DryRun: opts.DryRun, Remaining: recovery.Reasons{}}}
	partitions, err := r.Bridge.Reader.Partitions(ctx)
	if err == nil {
		err = r.Bridge.CheckIndexer(partitions, opts.Force || opts.DryRun)
	}
	if err != nil {
		return r.report, err
	}
	var end func()
	r.bar, end = r.Bridge.Begin("replaying", 0)
	defer end()
	err = r.Place.Pages(ctx, func(page []*setaside.Entry) error { return r.page(ctx, page) })
	slices.SortStableFunc(r.report.Remaining, func(a, b recovery.Reason) int { return cmp.Compare(b.Count, a.Count) })
	return r.report, err
}

// page takes each record from Kafka if it is still there: an entry's copy may lack the value or some
// headers, and a rescued document's has been through the filters.
func (r *replay) page(ctx context.Context, page []*setaside.Entry) error {
	page = slices.DeleteFunc(page, func(e *setaside.Entry) bool { return !r.opts.selects(e) })
	var gone []*setaside.Entry
	err := r.work(ctx, page, func(ctx context.Context, entries []*setaside.Entry, take func(*job) error) error {
		left, err := r.fromKafka(ctx, entries, take)
		gone = append(gone, left...)
		return err
	})
	if err != nil {
		return err
	}
	return r.work(ctx, gone, r.fromCopies)
}
