package flow

import (
	"context"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
)

// These bound the records that a Transformer is shown ahead of their turn.
const (
	AheadRecords = 1000
	AheadBytes   = 4 << 20
)

// Lookahead is what a Transformer does with records ahead of their turn. A Transformer without Probe has no Prepare.
type Lookahead struct {
	// Prepare does at once what would be slow for each record by itself. It sets Prepared on the
	// first, and on each other that it is done with.
	Prepare func(ctx context.Context, records []*Record)
	// Probe tries another record than the one that is Blocked at the indexer, and reports whether it passed.
	// The blocked one is then to blame if it fails again.
	Probe func(ctx context.Context, blocked *Record, others []*Record) bool
}

// AppendItems has t transform a record. It calls later only if it needs the records that follow.
func (l Lookahead) AppendItems(ctx context.Context, t Transformer, items []Item, record *Record, later func() []*Record) []Item {
	if l.Prepare != nil && !record.Prepared {
		l.Prepare(ctx, slices.Insert(later(), 0, record))
	}
	from := len(items)
	items = t.AppendItems(ctx, items, record)
	if l.Probe != nil && WaitsForIndexer(items[from:]) && l.Probe(ctx, record, later()) {
		items = t.AppendItems(ctx, items[:from], record)
	}
	return items
}

// WaitsForIndexer reports whether a record's items say that it is Blocked at the indexer.
func WaitsForIndexer(items []Item) bool {
	return len(items) > 0 && items[0].Result.Verdict == pipeline.Blocked && items[0].cause().Stage == pipeline.StageIndexer
}

// after returns the stream's records that follow the one which its worker is at.
func (s *Stream) after(record *Record) (later []*Record) {
	s.pipeline.mu.Lock()
	defer s.pipeline.mu.Unlock()
	bytes, passed := 0, false
	for b := record.batch; b != nil; b = b.next {
		b.begin() // so that a pause does not take it back
		for i := b.transformed; i < len(b.records); i++ {
			next := &b.records[i]
			if passed && !s.pipeline.skips(next) {
				later, bytes = append(later, next), bytes+next.Cost()
			}
			if passed = passed || next == record; len(later) == AheadRecords-1 || bytes >= AheadBytes {
				return later
			}
		}
	}
	return later
}
