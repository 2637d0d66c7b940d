package recovery

import (
	"context"
	"net/http"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/audit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/setaside"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// Backfilled counts the records of a backfill.
type Backfilled struct {
	flow.Counts
	// Superseded counts those that were not written, since later records have written to their ids.
	Superseded int64
}

// occupancy is what an index held when a backfill began.
type occupancy int64

const (
	// occupied may have later writes, so each id of the period is brought up to date.
	occupied occupancy = iota
	// empty can show no later write but a delete, and absent none. They get the period as it was.
	empty
	absent
)

type backfill struct {
	bridge   *Bridge
	watch    *Watch
	schedule *audit.Schedule
	indices  map[string]occupancy
	// fresh has the ids written to indices that were not occupied.
	fresh  audit.IDs
	period map[offsets.ID]offsets.Range

	counts  Backfilled
	records int64
}

// Backfill writes the records of one range for each partition, and undoes no later write to an id of
// the user's own. The partitions are as they were before the ranges were chosen.
func (b *Bridge) Backfill(ctx context.Context, partitions []kafkaread.Partition, ranges []offsets.Range) (Backfilled, error) {
	b.Letters = readable{b.Letters}
	run := &backfill{
		bridge: b, watch: b.NewWatch(true), schedule: audit.NewSchedule(b.Pipeline.Observer.Logger),
		indices: make(map[string]occupancy), period: make(map[offsets.ID]offsets.Range),
	}
	defer run.watch.Close()
	defer run.schedule.Close()
	run.watch.exhaustive, run.watch.Noted = true, ranges
	for _, r := range ranges {
		run.period[r.ID] = r
	}
	if err := run.plan(ctx, ranges); err != nil {
		return Backfilled{}, err
	}
	err := run.watch.Rewrite(ctx, run.schedule, Delivery{AsRun: true, OnSettled: run.count, OnFailure: func(*flow.Item) bool { return true }})
	if err != nil {
		return run.counts, err
	}
	run.counts.Superseded = run.records
	for _, count := range run.counts.Counts {
		run.counts.Superseded = max(run.counts.Superseded-count, 0)
	}
	return run.counts, run.yieldToBridge(ctx, partitions)
}

func (b *backfill) plan(ctx context.Context, ranges []offsets.Range) error {
	bar, end := b.bridge.Begin("planning", offsets.Total(ranges))
	defer end()
	var (
		batch [][]flow.Item
		bytes int
	)
	err := b.bridge.readRouted(ctx, ranges, func(record *flow.Record, items []flow.Item) (err error) {
		bar.Add(1)
		if b.records++; len(items) == 0 {
			b.counts.Counts[flow.OutcomeDropped]++
		}
		asked := false
		for i := range items {
			now, err := b.take(ctx, &items[i])
			if asked = asked || now; err != nil {
				return err
			}
		}
		if asked {
			batch, bytes = append(batch, items), bytes+Weight(record, items)
		}
		if bytes >= lookupBytes {
			err, batch, bytes = b.watch.noteBatch(ctx, batch), nil, 0
		}
		return err
	})
	if err == nil {
		err = b.watch.noteBatch(ctx, batch)
	}
	if err == nil {
		err = b.watch.LookAhead(ctx)
	}
	if err != nil {
		return err
	}
	return b.watch.Plan(b.schedule, func(q *audit.Question, answer audit.Answer) audit.Choice {
		end := b.period[offsets.IDAt(q.Position)].To
		switch {
		case occupancy(q.Ticket) == empty:
			return audit.Choice{Send: !answer.Deleted}
		case answer.LastScript >= end: // it cannot be run again afterwards
			return audit.Choice{}
		default:
			return audit.Choice{Send: !answer.Superseded, Follow: true}
		}
	})
}

// take schedules an item, or asks what later records did to its id.
func (b *backfill) take(ctx context.Context, it *flow.Item) (asked bool, err error) {
	state := absent
	if audit.Shares(it) {
		if state, err = b.occupancyOf(ctx, it.Index); state != occupied {
			b.fresh.Add(it.Index, it.ID)
		}
	}
	if state == absent {
		b.schedule.Add(audit.Task{Ref: audit.RefOf(it)})
	} else {
		b.watch.Ask(it, audit.Evidence{Item: it}.ClaimAll(), audit.Ruling{}, int64(state))
	}
	return state != absent, err
}

func (b *backfill) occupancyOf(ctx context.Context, index string) (occupancy, error) {
	state, known := b.indices[index]
	if known {
		return state, nil
	}
	vacant, exists, err := b.bridge.Store.Vacant(ctx, index)
	if vacant && exists {
		state = empty
	} else if vacant {
		state = absent
	}
	b.indices[index] = state
	return state, err
}

// count leaves out the later records that are applied too.
func (b *backfill) count(record *flow.Record, outcome flow.Outcome) {
	if b.period[offsets.IDAt(record.Position)].Has(record.Position) {
		b.counts.Counts[outcome]++
	}
}

// yieldToBridge applies again what a running bridge may have written to the indices that were not occupied.
// It had stored nothing there, so that is only what it had not committed.
func (b *backfill) yieldToBridge(ctx context.Context, before []kafkaread.Partition) error {
	if b.fresh.Empty() {
		return nil
	}
	members, err := b.bridge.Reader.Members(ctx)
	if err != nil {
		return err
	}
	after, err := b.bridge.Reader.Partitions(ctx)
	if err != nil {
		return err
	}
	running, from := len(members) > 0, make(map[offsets.ID]int64)
	for _, p := range before {
		from[p.ID] = p.Committed
	}
	for _, p := range after {
		committed, known := from[p.ID]
		if running = running || known && p.Committed != committed; p.Note != nil {
			from[p.ID] = max(committed, p.Note.From)
		}
	}
	if !running {
		return nil
	}
	return b.bridge.catchUp(ctx, from, &b.fresh)
}

// readable finds no letters where the login may not read them, which a run does not need.
type readable struct{ setaside.Letters }

func (r readable) At(ctx context.Context, records []*flow.Record) (setaside.Found, error) {
	found, err := r.Letters.At(ctx, records)
	if engine.StatusOf(err) == http.StatusForbidden || kafkaread.IsDenied(err) {
		return nil, nil
	}
	return found, err
}
