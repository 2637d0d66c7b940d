package flow

import (
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
)

// A worker hands over part of a batch when it has taken this long or grown this large, so that
// neither a slow indexer nor a prolific one holds back what is ready.
const (
	handOverAfter = 2 * time.Millisecond
	handOverBytes = 1 << 20
)

// transformBatches is the stream's worker. It runs for as long as there are batches.
func (s *Stream) transformBatches() {
	for {
		s.pipeline.mu.Lock()
		b := s.untransformed
		if b == nil {
			s.hasWorker = false
			delete(s.pipeline.working, s)
			s.pipeline.mu.Unlock()
			return
		}
		s.untransformed = b.next
		s.pipeline.mu.Unlock()
		s.transformBatch(b)
	}
}

func (s *Stream) transformBatch(b *batch) {
	p := s.pipeline
	b.items = slices.Grow(b.items, len(b.records))[:len(b.records)]
	items, records := b.items[:0], b.records
	for len(records) > 0 {
		var wanted bool
		p.await(s.ctx, func() bool {
			wanted = records[0].Offset <= s.barrier
			if p.derived >= p.opts.BufferBytes/2 {
				return false
			}
			s.transforming = observe.Held{Position: records[0].Position, Since: time.Now()}
			return true
		})
		done, bytes := 0, 0
		for start := time.Now(); wanted && done < len(records) && bytes < handOverBytes && !overdue(start, done); done++ {
			from := len(items)
			if items, wanted = s.transformRecord(items, &records[done]); !wanted {
				break
			}
			for i := from; i < len(items); i++ {
				bytes += items[i].size()
			}
		}

		p.mu.Lock()
		if done > 0 && len(items) == 0 {
			p.stats.Moved = s.transforming.Since
		}
		s.transforming = observe.Held{}
		s.handOver(records[:done], items)
		// Handed-over items are others' now, so later appends must not copy them.
		items, records = items[len(items):], records[done:]
		if !wanted {
			for i := range records {
				records[i].outcome = outcomeAbandoned
				s.finishRecord(&records[i])
			}
			records = nil
		}
		if len(records) == 0 {
			s.release(b)
		}
		p.unlock()
	}
}

// overdue reads the clock after each of the first few records, and then only now and again.
func overdue(start time.Time, done int) bool {
	return done > 0 && (done < 4 || done%16 == 0) && time.Since(start) >= handOverAfter
}

// transformRecord appends a record's items. It returns false, and none, if the stream ended meanwhile:
// a failure may then be the cancellation's doing, and no fault of the record's.
func (s *Stream) transformRecord(items []Item, record *Record) ([]Item, bool) {
	p, from := s.pipeline, len(items)
	if slices.Contains(p.opts.Skip, record.Position) {
		cause := &pipeline.Cause{Stage: pipeline.StageRoute, Reason: "named in sinkConfig.deadLetter.skip"}
		return append(items, Item{Record: record, Result: Result{Verdict: pipeline.Rejected, Cause: cause}}), true
	}
	s.transformingAt.Store(record.Offset)
	var blocked *Item
	for s.ctx.Err() == nil {
		items = p.opts.Transformer.AppendItems(s.ctx, items[:from], record)
		for i := from; i < len(items); i++ {
			items[i].Record = record
		}
		if len(items) == from || items[from].Result.Verdict != pipeline.Blocked {
			break
		}
		if blocked == nil {
			blocked = &Item{Record: record}
			defer s.clearStall(blocked)
		}
		blocked.Result = items[from].Result
		p.mu.Lock()
		s.transforming.Since = time.Now()
		p.documents.noteWait(blocked, s.transforming.Since)
		p.unlock()
		var retried observe.Writes
		retried.Retries[observe.Registry]++
		p.opts.Observer.Count(&retried)
		if items[from].Result = blocked.Result; blocked.Result.Verdict == pipeline.Rejected {
			break
		}
		_ = backoff.Wait(s.ctx, blocked.wait.failures) // the loop's condition sees a cancellation
	}
	if s.ctx.Err() != nil {
		clear(items[from:])
		return items[:from], false
	}
	return items, true
}

// handOver queues the items, which are those of the records, in order.
func (s *Stream) handOver(records []Record, items []Item) {
	p, derived := s.pipeline, 0
	for i := range records {
		record, count := &records[i], 0
		for count < len(items) && items[count].Record == record {
			count++
		}
		if record.unfinished = int32(count); count == 0 {
			if !record.IsTombstone() {
				record.outcome = OutcomeDropped
			}
			s.finishRecord(record)
		}
		for j := range count {
			it := &items[j]
			derived += it.derivedBytes()
			if it.Result.Verdict == pipeline.Rejected {
				p.reject(it)
			} else {
				p.documents.add(it)
			}
		}
		items = items[count:]
	}
	p.derived += derived
}
