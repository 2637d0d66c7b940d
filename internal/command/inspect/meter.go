package inspect

import (
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

const (
	// meterWindow is about how far back rates look.
	meterWindow = 30 * time.Second
	// stallAfter is how long a partition with lag may stand still before its average says nothing about when it catches up.
	stallAfter = 10 * time.Second
)

// Rates are in offsets a second.
type Rates struct {
	Produced float64 `json:"produced"`
	Consumed float64 `json:"consumed"`
	// CatchUpSeconds is nil while there is lag that does not shrink.
	CatchUpSeconds *float64 `json:"catchUpSeconds"`
}

// Meter works out each pipeline's rates from one Status after another.
type Meter map[string][]reading

type reading struct {
	at    time.Time
	marks map[offsets.ID]mark
}

type mark struct{ end, passed int64 }

// Measure fills in the status's rates, from the second status on.
func (m Meter) Measure(status *Status) {
	if status.Kafka == nil {
		return
	}
	now := reading{status.Time, map[offsets.ID]mark{}}
	for _, p := range status.Kafka.Partitions {
		now.marks[p.ID] = mark{p.End, p.End - p.Lag}
	}
	// After a long pause, an average over it would say nothing about now.
	readings := append(slices.DeleteFunc(m[status.Pipeline], func(r reading) bool { return now.at.Sub(r.at) > 2*meterWindow }), now)
	for len(readings) > 2 && now.at.Sub(readings[1].at) >= meterWindow {
		readings = readings[1:]
	}
	m[status.Pipeline] = readings
	then := readings[0]
	seconds := now.at.Sub(then.at).Seconds()
	if seconds <= 0 {
		return
	}
	var (
		produced, consumed float64
		stalled            bool
	)
	for i := range status.Kafka.Partitions {
		p := &status.Kafka.Partitions[i]
		if before, known := then.marks[p.ID]; known {
			// Offsets go back when a topic is recreated or the group is reset.
			after := now.marks[p.ID]
			p.Rates = ratesOf(float64(max(after.end-before.end, 0))/seconds, float64(max(after.passed-before.passed, 0))/seconds, p.Lag)
			produced, consumed = produced+p.Rates.Produced, consumed+p.Rates.Consumed
			if p.Lag > 0 && (p.Stuck != nil || status.Kafka.Stopped() || slices.ContainsFunc(readings, func(r reading) bool {
				earlier := r.marks[p.ID]
				return now.at.Sub(r.at) >= stallAfter && earlier.passed == after.passed && earlier.end > earlier.passed
			})) {
				p.Rates.CatchUpSeconds, stalled = nil, true
			}
		}
	}
	if status.Kafka.Rates = ratesOf(produced, consumed, status.Kafka.Lag); stalled {
		status.Kafka.Rates.CatchUpSeconds = nil
	}
}

func ratesOf(produced, consumed float64, lag int64) *Rates {
	rates := &Rates{Produced: produced, Consumed: consumed}
	switch {
	case float64(lag) <= consumed: // commits trail by up to a second even when the bridge keeps up
		rates.CatchUpSeconds = new(0.0)
	case consumed > produced:
		rates.CatchUpSeconds = new(float64(lag) / (consumed - produced))
	}
	return rates
}
