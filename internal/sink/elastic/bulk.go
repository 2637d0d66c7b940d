package elastic

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/bulkline"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

const (
	// sizeMemory is how long a 413 limits the size of requests.
	sizeMemory = 10 * time.Minute
	// A 413 for a request this small is not the document's fault.
	alwaysFitsBytes = 1 << 10
	// maxDoubts bounds the retries of an item whose refusal is not understood.
	maxDoubts = 8
	// maxPooledBytes keeps the buffer of one huge document from staying in memory.
	maxPooledBytes = 8 << 20
)

// write is an item in a request.
type write struct {
	item *flow.Item
	// end is the offset in the request's body after the item's lines.
	end int
	// creates is set if its action is create.
	creates bool
}

// memo is what the sink remembers of an item between attempts.
type memo struct {
	// refusal is the latest, if it was about the item itself.
	refusal refusal
	// doubts counts the refusals that were not understood, since the time doubted.
	doubts  int
	doubted time.Time
	probed  bool
	rescue  rescue
	// outranked is the highest version that a conflict has named.
	outranked int64
	conflicts int
	// alone is set once a write that stood for this item and others was rejected.
	alone bool
	// shortened counts how often a dead letter was cut down to fit.
	shortened int
}

func memoOf(it *flow.Item) *memo {
	m, ok := it.Memo.(*memo)
	if !ok {
		m = new(memo)
		it.Memo = m
	}
	return m
}

// bulk sends items, and narrows the refusal of a request down to the items that caused it.
type bulk struct {
	client  *engine.Client
	buffers sync.Pool

	mu sync.Mutex
	// maxBytes is half of the smallest request that was too large, until expiry.
	maxBytes int
	expiry   time.Time
	stored   map[string]time.Time
}

// request is the encoded items of one Write.
type request struct {
	body   []byte
	writes []write
}

// newRequest returns an empty request with room for the items, as far as their size shows.
func (b *bulk) newRequest(items []*flow.Item) *request {
	r, ok := b.buffers.Get().(*request)
	if !ok {
		r = new(request)
	}
	const optionBytes = 64 // for a version, a routing and the like
	size := 0
	for _, it := range items {
		size += it.Size() + optionBytes
	}
	r.body, r.writes = slices.Grow(r.body, size), slices.Grow(r.writes, len(items))
	return r
}

// add notes that the body now ends with the item's lines.
func (r *request) add(it *flow.Item, line *bulkline.Action) {
	r.writes = append(r.writes, write{it, len(r.body), line.Verb == string(transform.ActionCreate)})
}

// send sets the result of each item in r, and frees r.
func (b *bulk) send(ctx context.Context, r *request) {
	b.sendPart(ctx, r.body, 0, r.writes)
	if cap(r.body) <= maxPooledBytes {
		clear(r.writes)
		r.body, r.writes = r.body[:0], r.writes[:0]
		b.buffers.Put(r)
	}
}

// sendPart sends writes, whose lines begin at start, in requests of a size that the engine takes.
// It returns false if the engine cannot be written to; the remaining items then wait with the rest.
func (b *bulk) sendPart(ctx context.Context, body []byte, start int, writes []write) bool {
	for len(writes) > 0 {
		limit := b.sizeLimit()
		count := max(sort.Search(len(writes), func(i int) bool { return writes[i].end-start > limit }), 1)
		if !b.post(ctx, body, start, writes[:count]) {
			setAll(writes[count:], writes[count-1].item.Result)
			return false
		}
		start, writes = writes[count-1].end, writes[count:]
	}
	return true
}

func (b *bulk) post(ctx context.Context, body []byte, start int, writes []write) bool {
	lines := body[start:writes[len(writes)-1].end]
	refusedItems, err := b.exchange(ctx, lines, len(writes))
	if err == nil {
		setAll(writes, flow.Result{Verdict: pipeline.Stored})
		b.weighItems(ctx, writes, refusedItems)
		for _, r := range refusedItems {
			refuse(writes[r.position].item, r.refusal)
		}
		b.noteStored(writes, len(refusedItems) > 0)
		return true
	}
	refused, answered := errors.AsType[*engine.Error](err)
	if !answered {
		setAll(writes, wait("write", err))
		return false
	}

	r := classify(refused, false)
	if r.isVague() && writes[0].item.Failure == nil {
		r = b.weigh(ctx, writes[0], r)
	}
	if r.Meaning == engine.TooLarge && len(lines) <= alwaysFitsBytes {
		r.Meaning = engine.Operator
	}
	if r.Meaning == engine.TooLarge {
		b.limitSize(len(lines) / 2)
	}
	switch half := len(writes) / 2; {
	case r.Meaning < engine.Unmappable:
		refuse(writes[0].item, r)
		setAll(writes, writes[0].item.Result)
		return false
	case half == 0:
		if r.Meaning != engine.TooLarge {
			r.Meaning = engine.Hopeless
		}
		refuse(writes[0].item, r)
		return true
	case b.sendPart(ctx, body, start, writes[:half]):
		return b.sendPart(ctx, body, writes[half-1].end, writes[half:])
	default:
		setAll(writes[half:], writes[half-1].item.Result)
		return false
	}
}

// exchange sends one request of count items, and returns those that were refused.
func (b *bulk) exchange(ctx context.Context, lines []byte, count int) ([]itemError, error) {
	reply, err := b.client.Do(ctx, esapi.BulkRequest{Body: bytes.NewReader(lines), FilterPath: replyFields()})
	if err == nil {
		err = reply.Err()
	}
	if err != nil {
		return nil, err
	}
	return readReply(reply.Body, count)
}

func setAll(writes []write, result flow.Result) {
	for _, w := range writes {
		w.item.Result = result
	}
}

// refuse sets an item's result by the meaning of its refusal.
func refuse(it *flow.Item, r refusal) {
	if r.Meaning == engine.Conflict && it.Failure != nil {
		it.Result = flow.Result{Verdict: pipeline.Stored} // an earlier delivery
		return
	}
	m := memoOf(it)
	m.refusal = r
	it.Result = flow.Result{Verdict: pipeline.Rejected, Cause: r.cause()}
	switch r.Meaning {
	case engine.Pressure, engine.Conflict:
		it.Result.Verdict = pipeline.Pressure
	case engine.Operator, engine.Vanished:
		it.Result.Verdict = pipeline.Blocked
	case engine.Unrouted:
		if it.Routed && it.Failure == nil {
			it.Result.Cause.Remedy = "the index requires routing; make sinkConfig.routing give some for such a message, then run kebridge replay"
		} else {
			it.Result.Verdict = pipeline.Blocked
		}
	case engine.Doubtful:
		if m.doubts == 0 {
			m.doubted = time.Now()
		}
		if m.doubts++; m.doubts < maxDoubts {
			it.Result.Verdict = pipeline.Pressure
		}
	case engine.TooLarge:
		it.Result.Cause.Reason = "the engine answered 413: the document is too large for one request"
		if m.doubts++; m.doubts == 1 { // a busy proxy may say so in error
			it.Result.Verdict = pipeline.Resend
		}
	case engine.Unmappable:
		// The trouble may have ended between the refusal and the probe that passed.
		if r.isVague() && it.Failure == nil && !m.probed {
			m.probed, it.Result.Verdict = true, pipeline.Resend
		}
	case engine.Hopeless:
	}
}

func (b *bulk) sizeLimit() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Now().After(b.expiry) {
		b.maxBytes = math.MaxInt
	}
	return b.maxBytes
}

func (b *bulk) limitSize(limit int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.maxBytes, b.expiry = min(b.maxBytes, limit), time.Now().Add(sizeMemory)
}
