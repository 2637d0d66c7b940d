package flow

import (
	"maps"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
)

const (
	// slowAfter is how long a write or a record may take before others no longer wait for it.
	slowAfter = time.Second
	// spareSenders is how many writes beyond Concurrency may be in flight, so that each lane in trouble gets one.
	spareSenders = 16
	// maxIdleLanes bounds the lanes that are kept without items.
	maxIdleLanes = 64
)

// lane holds the items for one index. All dead letters have one lane.
type lane struct {
	index string
	// again goes out ahead of ready, since it holds the oldest offsets.
	again, ready queue
	// parked holds the items that wait for a retry, by their number of failures.
	parked [backoff.Steps + 1][]*Item
	// items counts those that are not finished, wherever they are, and writes the senders that the lane holds.
	items, writes int
	queued        bool
	// apart is set from a refusal or a slow write until the index is well again. The lane then shares no write.
	apart  bool
	window window
	// failing is set while the last write was slow, finished nothing or led to dead letters that wait. trouble says why.
	failing bool
	trouble observe.Stall
}

func (d *dispatcher) laneOf(it *Item) *lane {
	index := it.Index
	if it.Failure != nil {
		index = ""
	}
	if d.latest != nil && d.latest.index == index {
		return d.latest
	}
	if d.latest = d.lanes[index]; d.latest == nil {
		if len(d.lanes) >= maxIdleLanes {
			maps.DeleteFunc(d.lanes, func(_ string, l *lane) bool { return l.items+l.writes == 0 })
		}
		d.latest = &lane{index: index, window: newWindow(d.pipeline.opts.RequestBytes, d.pipeline.opts.Concurrency)}
		d.lanes[index] = d.latest
	}
	return d.latest
}

// hasSender reports whether a lane that is apart may start a write. Such lanes may together have
// Concurrency writes in flight, and more only for a lane that has none.
func (d *dispatcher) hasSender(l *lane) bool {
	limit := d.pipeline.opts.Concurrency
	if l.writes == 0 {
		limit += spareSenders
	}
	return l.writes < l.window.senders && d.apartWrites < limit
}

// noteSlow sets the lanes of a write apart, and frees its sender for the healthy ones. Where it has
// several lanes, their next writes show which is the slow one.
func (d *dispatcher) noteSlow(w *write) {
	d.pipeline.mu.Lock()
	defer d.pipeline.unlock()
	if w.returned {
		return
	}
	d.count(w, -1)
	w.slow, w.apart = true, true
	d.count(w, 1)
	for _, part := range w.parts {
		l := part.lane
		l.apart, l.failing = true, true
		l.trouble = observe.Stall{Index: l.index, Reason: "its index answers slowly", Remedy: "check the engine's load, and the index's shards and ingest pipelines"}
		if l.index == "" {
			l.trouble.Reason, l.trouble.Remedy = "dead letters are written slowly", "check the index or the topic that takes them"
		}
		for _, it := range part.items {
			it.stream().behind = l
		}
	}
}

// adapt concludes a lane's part of a write, and sets the lane apart or back by what came of it.
func (d *dispatcher) adapt(l *lane, items []*Item, slow bool) {
	refused, rejected := 0, 0
	for _, it := range items {
		switch it.Result.Verdict {
		case pipeline.Pressure:
			refused++
		case pipeline.Rejected:
			rejected++
		default:
		}
	}
	moved := d.conclude(l, items, d.pipeline.stats.Moved)
	if failures := l.window.adjust(refused, len(items)); failures > 0 {
		l.writes++ // one of the lane's senders stays idle for the backoff
		d.pipeline.after(backoff.Delay(failures), func() { l.writes-- })
	}
	if slow {
		return // noteSlow has set the lane apart, and a later write may have shown that it was not to blame
	}
	waits := slices.ContainsFunc(l.parked[:], func(parked []*Item) bool { return len(parked) > 0 })
	l.apart, l.failing = waits || !l.window.isOpen(), waits && !moved
	if letters := d.pipeline.deadLetters.latest; rejected*2 > len(items) && letters != nil && letters.failing {
		l.failing, l.trouble = true, letters.trouble
	}
}

func (d *dispatcher) retry(l *lane, it *Item) {
	if it.Result.Verdict == pipeline.Resend {
		l.again.push(it)
		d.queue(l)
		return
	}
	l.apart, l.trouble = true, it.stall()
	it.stream().fallBehind(it, l)
	// Items that have failed equally often share a timer, and so a request.
	step := min(it.wait.failures, backoff.Steps)
	if l.parked[step] = append(l.parked[step], it); len(l.parked[step]) > 1 {
		return
	}
	d.pipeline.after(backoff.Delay(step), func() {
		for _, it := range l.parked[step] {
			l.again.push(it)
		}
		l.parked[step] = nil
		d.queue(l)
	})
}
