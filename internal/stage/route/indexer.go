package route

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sort"
	"sync"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// This file calls the indexer. A message that keeps failing with a retryable error is blamed only on
// evidence: the indexer has answered another since the message's last failure, and it fails once more.

const (
	// maxBatch is the most messages in one call.
	maxBatch = 1000
	// maxKeptBytes bounds the message that a partition keeps for a probe.
	maxKeptBytes = 64 << 10
)

// errIndexerDown marks the cause of a record that waits for the indexer.
var errIndexerDown = errors.New("every call asks to be tried again")

// question is one message for the indexer, and what has come of it so far.
type question struct {
	msg transform.Message
	// nth counts the earlier questions of its Part, which a filter may have split.
	nth int
	transform.Outcome
	// final is set once the outcome stands.
	final    bool
	failures int
	// answersThen is the count of all answers as of its last failure.
	answersThen uint64
}

// questions is a record's Memo. They are in order.
type questions struct{ list []*question }

// find returns where a question is, or belongs.
func (qs *questions) find(part, nth int) (int, bool) {
	return sort.Find(len(qs.list), func(i int) int {
		return cmp.Or(cmp.Compare(part, qs.list[i].msg.Part), cmp.Compare(nth, qs.list[i].nth))
	})
}

// history is what the indexer's calls have shown.
type history struct {
	mu sync.Mutex
	// answers counts the messages that it has transformed.
	answers    uint64
	partitions map[transform.Position]*partitionHistory
}

// partitionHistory belongs to whoever transforms the partition. It is under the lock too, since a former owner's call may linger.
type partitionHistory struct {
	// batchSize halves with each call that fails as a whole, which finds the message or the size that is at fault.
	batchSize int
	// answered is its latest message that was transformed, if the topic is not empty.
	answered transform.Message
}

// with calls use under the lock.
func (h *history) with(at transform.Position, use func(*partitionHistory)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	at.Offset = 0
	p := h.partitions[at]
	if p == nil {
		p = &partitionHistory{batchSize: maxBatch}
		h.partitions[at] = p
	}
	use(p)
}

func (h *history) batchSize(at transform.Position) (size int) {
	h.with(at, func(p *partitionHistory) { size = p.batchSize })
	return size
}

// note gives a question the outcome of a call.
func (h *history) note(q *question, outcome transform.Outcome) {
	q.Outcome, q.final = outcome, outcome.Err == nil || !transform.IsRetryable(outcome.Err)
	h.with(q.msg.Position, func(p *partitionHistory) {
		if outcome.Err != nil {
			q.failures, q.answersThen = q.failures+1, h.answers
		} else if h.answers++; len(q.msg.Body.Raw) <= maxKeptBytes {
			p.answered = q.msg
		}
	})
}

// answeredSince reports whether the indexer has transformed a message since a question's last failure.
func (h *history) answeredSince(q *question) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.answers > q.answersThen
}

// ask returns the indexer's documents for a message of the record.
func (w *routing) ask(ctx context.Context, msg transform.Message) ([]transform.Document, *pipeline.Cause) {
	q := question{msg: msg, nth: w.asked}
	if w.asked++; w.gathered != nil {
		w.gathered.list = append(w.gathered.list, new(q))
		return nil, nil
	}
	var rest []*question
	if memo, _ := w.record.Memo.(*questions); memo != nil {
		if i, found := memo.find(q.msg.Part, q.nth); found {
			q, rest = *memo.list[i], memo.list[i+1:]
		}
	}
	if !q.final {
		if w.insist(ctx, &q); q.Err != nil {
			w.remember(q)
		}
		if q.final && w.record.Prepared {
			w.askAll(ctx, unsettled(rest)) // or the record's other messages would go one by one after an outage
		}
	}
	switch failure, _ := errors.AsType[*transform.Error](q.Err); {
	case q.Err == nil:
		return q.Documents, nil
	case !q.final:
		return nil, &pipeline.Cause{
			Stage: pipeline.StageIndexer, Reason: "the indexer is down: " + errIndexerDown.Error(), Err: errors.Join(errIndexerDown, q.Err),
			Remedy: "check what the indexer depends on",
		}
	case failure != nil && failure.Stack != "":
		w.log.Warn("the indexer panicked", "", "position", w.record.Position.String(), "stack", failure.Stack)
		return nil, &pipeline.Cause{Stage: pipeline.StageIndexer, Reason: "the indexer panicked", Err: q.Err}
	default:
		return nil, &pipeline.Cause{Stage: pipeline.StageIndexer, Reason: "the indexer failed", Err: q.Err}
	}
}

// insist calls the indexer until the outcome is final, or the attempts are used up. From then on it makes one call each time.
func (w *routing) insist(ctx context.Context, q *question) {
	for {
		if q.failures > 0 && q.failures < w.opts.IndexerAttempts {
			w.log.Warn("retrying the indexer", "", "position", w.record.Position.String(), "attempt", q.failures)
			if backoff.Wait(ctx, q.failures) != nil {
				return
			}
		}
		othersPass := q.failures > 0 && w.history.answeredSince(q)
		docs, err := w.indexer.Transform(w.deadline.within(ctx, w.opts.IndexerTimeout), q.msg)
		if w.history.note(q, transform.Outcome{Documents: docs, Err: err}); q.final || q.failures >= w.opts.IndexerAttempts {
			q.final = q.final || othersPass || !w.opts.AwaitIndexer
			return
		}
	}
}

// remember keeps a failure, for when the record is tried again.
func (w *routing) remember(q question) {
	memo, _ := w.record.Memo.(*questions)
	if memo == nil {
		memo = new(questions)
		w.record.Memo = memo
	}
	i, found := memo.find(q.msg.Part, q.nth)
	if !found {
		memo.list = slices.Insert(memo.list, i, nil)
	}
	memo.list[i] = &q
}

// gather returns the messages that a record has for the indexer, or nil if the record has to wait.
func (r *Router) gather(ctx context.Context, record *flow.Record) *questions {
	gathered := new(questions)
	if items := r.route(ctx, nil, record, gathered); len(items) > 0 && items[0].Result.Verdict == pipeline.Blocked {
		return nil
	}
	return gathered
}

// Lookahead returns what the router can do with records that are not due yet.
func (r *Router) Lookahead() (ahead flow.Lookahead) {
	indexer := r.opts.Indexer
	if indexer != nil {
		ahead.Probe = r.probe
	}
	for {
		wrapper, wraps := indexer.(*transform.KafkaToElasticTransform)
		if !wraps {
			break
		}
		indexer = wrapper.Indexer()
	}
	if _, batches := indexer.(transform.BatchIndexer); batches {
		ahead.Prepare = r.prepare
	}
	return ahead
}

// probe asks about one of the other records or, if none has a message, about the latest of the partition that was answered.
// It picks by chance, so that a run of bad messages does not pass for an outage.
func (r *Router) probe(ctx context.Context, blocked *flow.Record, others []*flow.Record) bool {
	var q question
	r.history.with(blocked.Position, func(p *partitionHistory) { q.msg = p.answered })
	for _, i := range rand.Perm(len(others)) {
		gathered := r.gather(ctx, others[i])
		if gathered == nil {
			break
		}
		if len(gathered.list) > 0 {
			q = *gathered.list[0]
			break
		}
	}
	if q.msg.Topic == "" {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, r.opts.IndexerTimeout)
	defer cancel()
	_, err := r.indexer.Transform(ctx, q.msg)
	r.history.note(&q, transform.Outcome{Err: err})
	return err == nil
}

// prepare asks about the first record, and about as many of the later ones of its partition as fit in the same call.
// It tries nothing twice: the first is left to AppendItems, and any other that is still open to a later call.
func (r *Router) prepare(ctx context.Context, records []*flow.Record) {
	var (
		first = records[0]
		size  = r.history.batchSize(first.Position)
		taken []*flow.Record
		open  []*question
	)
	for _, record := range records {
		if record.Prepared || partitionOf(record) != partitionOf(first) || len(taken) > 0 && record.Offset <= taken[len(taken)-1].Offset {
			continue
		}
		memo, _ := record.Memo.(*questions)
		if memo == nil {
			memo = r.gather(ctx, record)
		}
		if memo == nil || record != first && len(open)+len(memo.list) > size {
			break
		}
		record.Memo, taken = memo, append(taken, record)
		open = append(open, unsettled(memo.list)...)
	}
	r.askAll(ctx, open)
	for _, record := range taken {
		record.Prepared = len(unsettled(record.Memo.(*questions).list)) == 0
	}
	first.Prepared = true
}

func unsettled(list []*question) (open []*question) {
	for _, q := range list {
		if !q.final {
			open = append(open, q)
		}
	}
	return open
}

// askAll asks about questions of one partition in batches, until a call fails.
func (r *Router) askAll(ctx context.Context, open []*question) {
	for len(open) > 0 {
		size := min(len(open), r.history.batchSize(open[0].msg.Position))
		if !r.askTogether(ctx, open[:size]) {
			return
		}
		open = open[size:]
	}
}

// askTogether makes one call, and reports whether that gave outcomes.
func (r *Router) askTogether(ctx context.Context, batch []*question) bool {
	msgs := make([]transform.Message, len(batch))
	for i, q := range batch {
		msgs[i] = q.msg
	}
	ctx, cancel := context.WithTimeout(ctx, r.opts.IndexerTimeout)
	defer cancel()
	outcomes, err := r.indexer.TransformBatch(ctx, msgs)
	r.history.with(batch[0].msg.Position, func(p *partitionHistory) {
		if p.batchSize = min(2*p.batchSize, maxBatch); err != nil {
			p.batchSize = (len(batch) + 1) / 2
		}
	})
	if err != nil {
		facts := []any{"position", batch[0].msg.Position.String(), "messages", len(batch)}
		if failure, ok := errors.AsType[*transform.Error](err); ok && failure.Stack != "" {
			facts = append(facts, "stack", failure.Stack)
		}
		r.log.Warn("the indexer failed a batch as a whole; asking about fewer messages", "", facts...)
		return false
	}
	for i, q := range batch {
		// A message that is asked about with others has its own attempts still to come.
		r.history.note(q, outcomes[i])
		q.failures = min(q.failures, 1)
	}
	return true
}
