package flow

import (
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

// startWorker starts the stream's worker if it has something to do.
func (s *Stream) startWorker() {
	if p := s.pipeline; !s.hasWorker && s.untransformed != nil && s.allowance() > 0 && p.work.Err() == nil {
		s.hasWorker, p.working[s] = true, struct{}{}
		p.workers.Go(s.transformBatches)
	}
}

// transformBatches is the stream's worker. It runs for as long as there are batches, and room for their items.
func (s *Stream) transformBatches() {
	p := s.pipeline
	for {
		p.mu.Lock()
		b, allowance := s.untransformed, s.allowance()
		if b == nil || allowance == 0 {
			s.hasWorker = false
			delete(p.working, s)
			p.mu.Unlock()
			return
		}
		b.begin()
		first, start := &b.records[b.transformed], time.Now()
		wanted := first.Offset <= s.barrier
		s.transforming = observe.Held{Position: first.Position, Since: start}
		p.mu.Unlock()
		s.transformPart(b, start, allowance, wanted)
	}
}

// transformPart transforms a batch's next records, and hands their items over.
func (s *Stream) transformPart(b *batch, start time.Time, allowance int, wanted bool) {
	p, items, records := s.pipeline, b.spare, b.records[b.transformed:]
	done, bytes := 0, 0
	for ; wanted && done < len(records) && bytes < allowance && !p.opts.Rate.isSlice(len(items)) && !overdue(start, done); done++ {
		from := len(items)
		if items, wanted = s.transformRecord(items, &records[done]); !wanted {
			break
		}
		for i := from; i < len(items); i++ {
			bytes += items[i].Size()
		}
	}
	if p.opts.Rate != nil && len(items) > 0 && !s.awaitTurn(len(items)) {
		clear(items)
		items, done, wanted = items[:0], 0, false
	}

	p.mu.Lock()
	defer p.unlock()
	if done > 0 && len(items) == 0 {
		p.stats.Moved = start
	}
	// The Transformer is quick again if, at this pace, it would get through a whole budget within slowAfter.
	if s.slowTransform && time.Since(start) < slowAfter*time.Duration(b.bytes/len(b.records)*done)/time.Duration(p.budget.limit) {
		s.slowTransform = false
	}
	s.transforming = observe.Held{}
	s.handOver(records[:done], items)
	// The dispatcher now points to these items, so a later append must not move them.
	b.spare, b.transformed = items[len(items):], b.transformed+done
	for ; !wanted && b.transformed < len(b.records); b.transformed++ {
		b.records[b.transformed].outcome = outcomeAbandoned
		s.finishRecord(&b.records[b.transformed])
	}
	if b.transformed == len(b.records) {
		s.untransformed = b.next
		s.release(b)
	}
}

// overdue reads the clock after each of the first few records, and then only now and again.
func overdue(start time.Time, done int) bool {
	return done > 0 && (done < 4 || done%16 == 0) && time.Since(start) >= handOverAfter
}

func (p *Pipeline) skips(record *Record) bool {
	for _, skipped := range p.opts.Skip {
		if skipped.Has(record.Position) {
			return true
		}
	}
	return false
}

// transformRecord appends a record's items. It returns false, and none, if the stream ended meanwhile:
// a failure may then be the cancellation's doing, and no fault of the record's.
func (s *Stream) transformRecord(items []Item, record *Record) ([]Item, bool) {
	p, from := s.pipeline, len(items)
	if p.skips(record) {
		cause := &pipeline.Cause{Stage: pipeline.StageRoute, Reason: "named in sinkConfig.deadLetter.skip"}
		return append(items, Item{Record: record, Result: Result{Verdict: pipeline.Rejected, Cause: cause}}), true
	}
	s.transformingAt.Store(record.Offset)
	var blocked *Item
	for s.ctx.Err() == nil {
		if ahead := &p.opts.Lookahead; ahead.Probe == nil {
			items = p.opts.Transformer.AppendItems(s.ctx, items[:from], record)
		} else {
			items = ahead.AppendItems(s.ctx, p.opts.Transformer, items[:from], record, func() []*Record { return s.after(record) })
		}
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
		if WaitsForIndexer(items[from:]) {
			retried.Retries[observe.Indexer]++
		} else {
			retried.Retries[observe.Registry]++
		}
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
	s.items += len(items)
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
	s.chargeDerived(derived)
}
