package observe

import (
	"slices"
	"time"
)

// Writes is what attempts to write have come to. A part fills one without a lock, and hands it to Observer.Count.
type Writes struct {
	// Documents and DeadLetters hold the time that each attempt took.
	Documents, DeadLetters Histogram
	// Latency holds, for each stored document, the time since its record's timestamp.
	Latency Histogram
	Retries [len(retryCauses)]int64
	// Inexact counts the fields of stored documents that do not hold their value exactly, by flaw.
	Inexact Tally
}

// Count adds to the pipeline's Writes.
func (o *Observer) Count(added *Writes) {
	o.update(func(s *Snapshot) {
		s.Writes.Documents.merge(&added.Documents)
		s.Writes.DeadLetters.merge(&added.DeadLetters)
		s.Writes.Latency.merge(&added.Latency)
		s.Writes.Inexact.add(added.Inexact)
		for cause, count := range added.Retries {
			s.Writes.Retries[cause] += count
		}
	})
}

// RetryCause says why an item is tried again.
type RetryCause int

// The causes.
const (
	Overloaded RetryCause = iota
	Unavailable
	Denied
	Blocked
	Rescue
	Registry
	Indexer
)

var retryCauses = [...]string{"overloaded", "unavailable", "denied", "blocked", "rescue", "registry", "indexer"}

func (c RetryCause) String() string { return retryCauses[c] }

// Histogram counts durations. One set of bounds, in milliseconds, serves all.
type Histogram struct {
	// counts has one more bucket, for what is beyond the last bound.
	counts [len(bounds) + 1]uint64
	// Seconds is the sum.
	Seconds float64
}

var bounds = [...]int64{5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 15_000, 30_000, 60_000, 300_000, 1_800_000, 7_200_000, 86_400_000}

// Add counts a duration.
func (h *Histogram) Add(d time.Duration) {
	bucket, _ := slices.BinarySearch(bounds[:], (d-1).Milliseconds()+1)
	h.counts[bucket]++
	h.Seconds += float64(d) / float64(time.Second)
}

func (h *Histogram) merge(other *Histogram) {
	h.Seconds += other.Seconds
	for i, count := range other.counts {
		h.counts[i] += count
	}
}

// Buckets returns how many durations are at most each bound, in seconds, and how many there are in all.
func (h *Histogram) Buckets() (buckets map[float64]uint64, total uint64) {
	buckets = make(map[float64]uint64)
	for i, count := range h.counts {
		if total += count; i < len(bounds) {
			buckets[float64(bounds[i])/1000] = total
		}
	}
	return buckets, total
}
