package replay

import (
	"context"
	"maps"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/setaside"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/importer"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// feed makes jobs of entries, in order within each partition.
type feed func(ctx context.Context, entries []*setaside.Entry, take func(*job) error) error

// fromKafka is a feed that returns the entries whose records Kafka no longer has.
func (r *replay) fromKafka(ctx context.Context, entries []*setaside.Entry, take func(*job) error) ([]*setaside.Entry, error) {
	ranges, err := r.locate(ctx, entries)
	if err != nil {
		return nil, err
	}
	waiting := byPosition(entries)
	err = r.Bridge.Reader.Read(ctx, ranges, func(record flow.Record) error {
		j := &job{record: record}
		if j.entries, waiting[record.Position] = split(waiting[record.Position], &j.record); len(j.entries) == 0 {
			return nil
		}
		return take(j)
	})
	return slices.Concat(slices.Collect(maps.Values(waiting))...), err
}

func byPosition(entries []*setaside.Entry) map[transform.Position][]*setaside.Entry {
	groups := make(map[transform.Position][]*setaside.Entry, len(entries))
	for _, e := range entries {
		groups[e.Position] = append(groups[e.Position], e)
	}
	return groups
}

func split(entries []*setaside.Entry, record *flow.Record) (own, others []*setaside.Entry) {
	for _, e := range entries {
		if e.IsOf(record) {
			own = append(own, e)
		} else {
			others = append(others, e)
		}
	}
	return own, others
}

// locate returns the ranges of the entries' positions that Kafka still covers.
func (r *replay) locate(ctx context.Context, entries []*setaside.Entry) ([]offsets.Range, error) {
	topics := make(map[string]bool)
	for _, e := range entries {
		topics[e.Topic] = true
	}
	partitions, err := r.Bridge.Reader.Partitions(ctx, slices.Collect(maps.Keys(topics))...)
	held := make(map[offsets.ID]offsets.Range)
	for _, p := range partitions {
		held[p.ID] = p.All()
	}
	var ranges []offsets.Range
	for _, e := range entries {
		if at := offsets.RangeAt(e.Position); held[at.ID].Has(e.Position) {
			ranges = append(ranges, at)
		}
	}
	return ranges, err
}

// fromCopies is a feed that goes by what the entries hold, and holds back those that hold too little.
func (r *replay) fromCopies(ctx context.Context, entries []*setaside.Entry, take func(*job) error) error {
	waiting := byPosition(entries)
	for _, position := range slices.SortedFunc(maps.Keys(waiting), offsets.Compare) {
		if err := r.takeCopies(ctx, waiting[position], take); err != nil {
			return err
		}
	}
	return nil
}

// takeCopies is given the entries at one position.
func (r *replay) takeCopies(ctx context.Context, entries []*setaside.Entry, take func(*job) error) error {
	for len(entries) > 0 {
		first := entries[0]
		copied, whole, err := r.Place.Copy(ctx, first)
		if err != nil {
			return err
		}
		j := &job{record: copied.Record, entries: []*setaside.Entry{first}, gone: true, trace: copied.Trace, firstID: copied.FirstID}
		if entries = entries[1:]; !whole {
			r.report.add(first, held, reasonGone)
			continue
		}
		if copied.Record.Decoded && !r.opts.Partial {
			r.report.add(first, held, reasonHidden)
			continue
		}
		if importer.IsPartial(&j.record) {
			r.report.add(first, held, reasonPartial)
			continue
		}
		if !first.Rescued {
			var own []*setaside.Entry
			own, entries = split(entries, &j.record)
			j.entries = append(j.entries, own...)
		}
		if err := take(j); err != nil {
			return err
		}
	}
	return nil
}
