// Package verify accounts for each record that the group has committed, and indexes those that are missing.
package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/recovery"
)

// Options say what to verify. The zero value is everything that Kafka still has.
type Options struct {
	// Topics and Ranges, where given, each narrow it down.
	Topics []string
	Ranges []kafkaread.Range
	// Since and Until bound the records' timestamps. Until itself is left out.
	Since, Until time.Time
	// Repair indexes what is missing. Force allows that with another indexer than the group's.
	Repair, Force bool
}

// ErrNotRead is wrapped by the error for a topic or partition that the options name in vain.
var ErrNotRead = errors.New("does not exist, or is not among sourceConfig.topics")

// Run verifies. A repair is followed by a second verification, which is the one that it reports.
func Run(ctx context.Context, kit *recovery.Kit, opts Options) (Report, error) {
	partitions, err := kit.Reader.Partitions(ctx)
	if err != nil {
		return Report{}, err
	}
	if partitions, err = opts.narrow(partitions); err != nil {
		return Report{}, err
	}
	if err := kit.CheckIndexer(partitions, !opts.Repair || opts.Force); err != nil {
		return Report{}, err
	}
	plan, err := opts.plan(ctx, kit, partitions)
	if err != nil {
		return Report{}, err
	}
	report, err := newAudit(kit, opts, plan).run(ctx)
	if err != nil || !opts.Repair || report.Missing == 0 {
		return report, err
	}
	opts.Repair = false
	after, err := newAudit(kit, opts, plan).run(ctx)
	after.Repaired = max(report.Missing-after.Missing, 0)
	return after, err
}

func (o Options) narrow(partitions []kafkaread.Partition) ([]kafkaread.Partition, error) {
	if len(partitions) == 0 {
		return nil, errors.New("none of sourceConfig.topics exists in Kafka; check their names and the brokers")
	}
	for _, topic := range o.Topics {
		if !slices.ContainsFunc(partitions, func(p kafkaread.Partition) bool { return p.Topic == topic }) {
			return nil, fmt.Errorf("topic %q %w", topic, ErrNotRead)
		}
	}
	for _, r := range o.Ranges {
		if !slices.ContainsFunc(partitions, func(p kafkaread.Partition) bool { return p.ID == r.ID }) {
			return nil, fmt.Errorf("partition %q %w", r.ID, ErrNotRead)
		}
	}
	return slices.DeleteFunc(partitions, func(p kafkaread.Partition) bool {
		return len(o.Topics) > 0 && !slices.Contains(o.Topics, p.Topic) ||
			len(o.Ranges) > 0 && !slices.ContainsFunc(o.Ranges, func(r kafkaread.Range) bool { return r.ID == p.ID })
	}), nil
}

// plan is the offsets to read, and how many of those asked for cannot be verified.
type plan struct {
	ranges               []kafkaread.Range
	uncommitted, expired int64
	// read holds the offsets that the bridge has read of each partition, since it took over the group.
	read map[kafkaread.ID]kafkaread.Range
}

// plan does not cut at Until, since one record that is stamped too late would hide all after it.
func (o Options) plan(ctx context.Context, kit *recovery.Kit, partitions []kafkaread.Partition) (plan, error) {
	var firsts map[kafkaread.ID]int64
	if !o.Since.IsZero() {
		var err error
		if firsts, err = kit.Reader.OffsetsAt(ctx, partitions, o.Since); err != nil {
			return plan{}, err
		}
	}
	result := plan{read: make(map[kafkaread.ID]kafkaread.Range)}
	for _, p := range partitions {
		read := kafkaread.Range{ID: p.ID, From: p.End, To: p.Committed}
		if p.Note != nil {
			read.From = p.Note.From
		}
		result.read[p.ID] = read
		asked := o.Ranges
		if len(asked) == 0 {
			asked = []kafkaread.Range{{ID: p.ID, From: min(read.From, p.Start), To: p.End}}
		}
		for _, r := range kafkaread.Merge(asked) {
			if r.ID != p.ID {
				continue
			}
			within := func(from, to int64) kafkaread.Range {
				return kafkaread.Range{ID: p.ID, From: max(r.From, from, firsts[p.ID]), To: min(r.To, to, p.End)}
			}
			result.expired += within(0, p.Start).Len()
			result.uncommitted += within(max(p.Start, p.Committed), p.End).Len()
			result.ranges = append(result.ranges, within(p.Start, p.Committed))
		}
	}
	return result, nil
}

func (a *audit) run(ctx context.Context) (Report, error) {
	a.kit.Store.Forget()
	a.kit.Letters.Forget()
	label := "verifying"
	if a.opts.Repair {
		label = "repairing"
	}
	bar, end := a.kit.Begin(label, kafkaread.Total(a.plan.ranges))
	defer end()
	next := make(map[kafkaread.ID]int64)
	visit := func(record pipeline.Record) error {
		id := kafkaread.IDAt(record.Position)
		from := next[id]
		if from != record.Offset {
			i := slices.IndexFunc(a.plan.ranges, func(r kafkaread.Range) bool { return r.ID == id && r.From <= record.Offset && record.Offset < r.To })
			from = max(from, a.plan.ranges[i].From)
		}
		next[id] = record.Offset + 1
		bar.Add(next[id] - from)
		if at := record.Timestamp; at.Before(a.opts.Since) || !a.opts.Until.IsZero() && !at.Before(a.opts.Until) {
			return nil
		}
		return a.add(ctx, &record, from)
	}
	for full := true; full; {
		err := a.kit.Read(ctx, a.plan.from(next), visit)
		if full = errors.Is(err, errFull); full || err == nil {
			err = a.check(ctx)
		}
		if err == nil {
			err = a.settle(ctx, a.plan.from(next))
		}
		if err != nil {
			return a.report, err
		}
	}
	return a.report, nil
}

// from returns what is left of the ranges without the offsets before next.
func (p plan) from(next map[kafkaread.ID]int64) (ranges []kafkaread.Range) {
	for _, r := range p.ranges {
		if r.From = max(r.From, next[r.ID]); r.Len() > 0 {
			ranges = append(ranges, r)
		}
	}
	return ranges
}
