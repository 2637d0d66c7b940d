// Package verify accounts for each record that the group has committed, and repairs what is wrong.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/audit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// Options say what to verify. The zero value is everything that Kafka still has.
type Options struct {
	// Topics and Ranges, where given, each narrow it down.
	Topics []string
	Ranges []offsets.Range
	// Since and Until bound the records' timestamps. Until itself is left out.
	Since, Until time.Time
	// Repair indexes what is missing, and deletes duplicates and stale copies. Force allows that with another indexer than the group's.
	Repair, Force bool
	// StandIn is as for a recovery.Examination.
	StandIn flow.Transformer
}

// ErrNotRead is wrapped by the error for a topic or partition that the options name in vain.
var ErrNotRead = errors.New("does not exist, or is not among sourceConfig.topics")

// Run verifies. A repair is followed by a second verification, which is the one that it reports.
func Run(ctx context.Context, bridge *recovery.Bridge, opts Options) (Report, error) {
	partitions, err := bridge.Reader.Partitions(ctx)
	if err != nil {
		return Report{}, err
	}
	if partitions, err = opts.narrow(partitions); err != nil {
		return Report{}, err
	}
	if err := bridge.CheckIndexer(partitions, !opts.Repair || opts.Force); err != nil {
		return Report{}, err
	}
	plan, err := opts.plan(ctx, bridge, partitions)
	if err != nil {
		return Report{}, err
	}
	v := &verification{bridge: bridge, opts: opts, plan: plan, partitions: partitions}
	report, err := v.pass(ctx, opts.Repair, opts.Repair)
	if err != nil || !opts.Repair || report.Flaws() == 0 {
		return report, err
	}
	// A write that was missing may have had copies, which show only once it is in place.
	after, err := v.pass(ctx, false, report.Missing > 0)
	if err == nil && report.Missing > 0 && after.Flaws() > after.Missing {
		after, err = v.pass(ctx, false, false)
	}
	after.Repaired, after.Unrepaired = max(report.Flaws()-after.Flaws(), 0), append(report.Unrepaired, after.Unrepaired...)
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
			len(o.Ranges) > 0 && !slices.ContainsFunc(o.Ranges, func(r offsets.Range) bool { return r.ID == p.ID })
	}), nil
}

// plan is the offsets to read, and how many of those asked for cannot be verified.
type plan struct {
	ranges               []offsets.Range
	uncommitted, expired int64
}

// plan does not cut at Until, since one record that is stamped too late would hide all after it.
func (o Options) plan(ctx context.Context, bridge *recovery.Bridge, partitions []kafkaread.Partition) (plan, error) {
	var firsts map[offsets.ID]int64
	if !o.Since.IsZero() {
		var err error
		if firsts, err = bridge.Reader.OffsetsAt(ctx, partitions, o.Since); err != nil {
			return plan{}, err
		}
	}
	var result plan
	for _, p := range partitions {
		first := p.Start
		if p.Note != nil {
			first = min(first, p.Note.From)
		}
		asked := o.Ranges
		if len(asked) == 0 {
			asked = []offsets.Range{{ID: p.ID, From: first, To: p.End}}
		}
		for _, r := range offsets.Merge(asked) {
			if r.ID != p.ID {
				continue
			}
			within := func(from, to int64) offsets.Range {
				return offsets.Range{ID: p.ID, From: max(r.From, from, firsts[p.ID]), To: min(r.To, to, p.End)}
			}
			result.expired += within(0, p.Start).Len()
			result.uncommitted += within(max(p.Start, p.Committed), p.End).Len()
			result.ranges = append(result.ranges, within(p.Start, p.Committed))
		}
	}
	return result, nil
}

// verification makes passes over a plan.
type verification struct {
	bridge     *recovery.Bridge
	opts       Options
	plan       plan
	partitions []kafkaread.Partition
	// repaired is set after the first repair, and refusals has the reasons of the indices that kept their copies.
	repaired bool
	refusals map[string]error
}

// pass reports what it finds, and then writes what is missing and deletes the copies, if asked to.
func (v *verification) pass(ctx context.Context, resend, remove bool) (Report, error) {
	v.bridge.Store.Forget()
	v.bridge.Letters.Forget()
	report := Report{Doubts: make(map[audit.Doubt]int64), MissingRanges: []Span{}, CopiedRanges: []Span{}, Uncommitted: v.plan.uncommitted, Expired: v.plan.expired}
	exam := v.bridge.Examine(v.partitions, resend, func(account recovery.Account) {
		if report.count(account); v.repaired && account.Verdict.IsFlaw() {
			report.Unrepaired.Add(v.obstacle(account), account.Position)
		}
	})
	defer exam.Close()
	exam.StandIn = v.opts.StandIn
	err := v.read(ctx, exam)
	if err == nil {
		err = exam.Finish(ctx)
	}
	if err == nil && remove {
		v.refusals, err = exam.RemoveCopies(ctx)
	}
	if err == nil && resend {
		var mu sync.Mutex
		err = exam.Resend(ctx, func(it *flow.Item) {
			mu.Lock()
			defer mu.Unlock()
			report.Unrepaired.Add("the write failed: "+it.Failure.Error(), it.Record.Position)
		})
	}
	v.repaired = v.opts.Repair
	return report, err
}

func (v *verification) obstacle(account recovery.Account) string {
	for _, doc := range account.Copies {
		if err := v.refusals[doc.Index]; err != nil {
			return err.Error()
		}
	}
	return account.Obstacle.String()
}

func (v *verification) read(ctx context.Context, exam *recovery.Examination) error {
	bar, end := v.bridge.Begin("verifying", offsets.Total(v.plan.ranges))
	defer end()
	// leftOut runs from the first to the last record of each partition that is outside the period.
	next, leftOut := make(map[offsets.ID]int64), make(map[offsets.ID]offsets.Range)
	err := v.bridge.Reader.Read(ctx, v.plan.ranges, func(record flow.Record) error {
		id := offsets.IDAt(record.Position)
		from := next[id]
		if from != record.Offset {
			i := slices.IndexFunc(v.plan.ranges, func(r offsets.Range) bool { return r.Has(record.Position) })
			from = max(from, v.plan.ranges[i].From)
		}
		next[id] = record.Offset + 1
		bar.Add(next[id] - from)
		if at := record.Timestamp; at.Before(v.opts.Since) || !v.opts.Until.IsZero() && !at.Before(v.opts.Until) {
			leftOut[id] = offsets.Range{ID: id, From: cmp.Or(leftOut[id], offsets.RangeAt(record.Position)).From, To: next[id]}
			return nil
		}
		return exam.Add(ctx, &record, from)
	})
	if exam.StandIn == nil { // or the records that the indexer was spared may have writes that nobody has noted
		exam.Watch.Noted = offsets.Without(v.plan.ranges, slices.Collect(maps.Values(leftOut)))
	}
	return err
}
