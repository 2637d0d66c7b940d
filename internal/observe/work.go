package observe

import (
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Work is what a run has done, and what it has in hand.
type Work struct {
	// Records and Documents count those that are settled, by outcome.
	Records, Documents Tally
	// Running is set until a stop begins, and Opened once the sinks are open.
	Running, Opened bool
	// BufferedBytes is the memory held by records that are not settled.
	BufferedBytes int64
	// Stalls has an entry for each stream that is waiting.
	Stalls []Stall
	// Moved is when a sink last answered, or records were last dropped.
	Moved time.Time
	// Oldest is the unsettled record that was read first, and Transforming the one that has been
	// with the Transformer for longest.
	Oldest, Transforming Held
}

// plus adds the counts of another run.
func (w Work) plus(other Work) Work {
	w.Records, w.Documents = Tally{}.add(w.Records).add(other.Records), Tally{}.add(w.Documents).add(other.Documents)
	return w
}

// Tally holds counts by name.
type Tally map[string]int64

func (t Tally) add(other Tally) Tally {
	for name, count := range other {
		t[name] += count
	}
	return t
}

// Stall describes the earliest record of a stream that is waiting.
type Stall struct {
	Position transform.Position
	// Index is empty if the record waits before it has one.
	Index string
	// Blocked is set when the wait needs an operator.
	Blocked bool
	// Paused is set while the stream is not read, so that the others can move.
	Paused bool
	Reason string
	Remedy string
	Since  time.Time
}

func (s Stall) place() string {
	if s.Index == "" {
		return s.Position.String()
	}
	return s.Position.String() + " for index " + s.Index
}

// Held is a record, and the time since which it is in some state. The zero value is none.
type Held struct {
	Position transform.Position
	Since    time.Time
}

// Before reports whether h is a record that has been held for longer than the other, if there is one.
func (h Held) Before(other Held) bool {
	return !h.Since.IsZero() && (other.Since.IsZero() || h.Since.Before(other.Since))
}
