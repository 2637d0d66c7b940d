package flow

import (
	"context"
	"errors"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
)

// observedSink tells the Observer what each attempt came to. That takes no lock of the pipeline's.
type observedSink struct {
	Sink
	observer *observe.Observer
}

func (s observedSink) Write(ctx context.Context, items []*Item) {
	start := time.Now()
	s.Sink.Write(ctx, items)
	if ctx.Err() != nil {
		return // cut short by a stop
	}
	var writes observe.Writes
	end := time.Now()
	if items[0].Failure == nil {
		writes.Documents.Add(end.Sub(start))
	} else {
		writes.DeadLetters.Add(end.Sub(start))
		s.logFailures(items)
	}
	if s.observer.Monitored {
		countResults(&writes, items, end)
		s.observer.Count(&writes)
	}
}

// logFailures logs each dead letter once, when its sink has first answered.
func (s observedSink) logFailures(letters []*Item) {
	for _, it := range letters {
		if it.wait != nil || it.Result.Verdict == pipeline.Resend {
			continue
		}
		message := "setting a message aside as a dead letter"
		if it.Result.Discarded {
			message = "a message has failed, and gets no new dead letter"
		}
		s.observer.Folded.Warn(message, it.Failure.Reason,
			"position", it.Record.Position.String(), "index", it.Index, "stage", it.Failure.Stage, "reason", it.Failure.Error())
	}
}

func countResults(writes *observe.Writes, items []*Item, now time.Time) {
	writes.Inexact = make(observe.Tally)
	nowMillis := now.UnixMilli()
	for _, it := range items {
		switch verdict := it.Result.Verdict; {
		case verdict.IsStored():
			for _, inexact := range it.Result.Inexact {
				writes.Inexact[string(inexact.Flaw)]++
			}
			if produced := it.Record.Timestamp.UnixMilli(); produced > 0 && it.Failure == nil {
				writes.Latency.Add(time.Duration(max(nowMillis-produced, 0)) * time.Millisecond) // a producer's clock may be ahead
			}
		case verdict != pipeline.Rejected || it.Failure != nil: // a dead letter is never given up
			writes.Retries[retryCause(it)]++
		}
	}
}

// refusal is an error that knows more of its kind than a verdict tells.
type refusal interface {
	error
	Overloaded() bool
	Denied() bool
}

func retryCause(it *Item) observe.RetryCause {
	refused, known := errors.AsType[refusal](it.cause())
	switch verdict := it.Result.Verdict; {
	case verdict == pipeline.Resend:
		return observe.Rescue
	case verdict == pipeline.Pressure && known && refused.Overloaded():
		return observe.Overloaded
	case verdict == pipeline.Pressure:
		return observe.Unavailable
	case known && refused.Denied():
		return observe.Denied
	default:
		return observe.Blocked
	}
}

// watch has the Observer follow a run until end is called.
func (p *Pipeline) watch(ctx context.Context) (end func()) {
	// A count that begins at 0 shows its first increase.
	p.opts.Observer.Count(&observe.Writes{Inexact: observe.Tally{
		string(Cut): 0, string(Rounded): 0, string(RoundedWithCopy): 0, string(NotMillis): 0, string(Unknown): 0,
	}})
	return p.opts.Observer.Watch(func() observe.Work {
		stats := p.Stats()
		work := stats.Work
		work.Running, work.Records, work.Documents = ctx.Err() == nil, stats.Records.from(OutcomeSkipped), stats.Documents.from(OutcomeStored)
		return work
	})
}

func (c Counts) from(first Outcome) observe.Tally {
	tally := make(observe.Tally)
	for outcome := first; outcome < outcomeAbandoned; outcome++ {
		tally[outcome.String()] = c[outcome]
	}
	return tally
}
