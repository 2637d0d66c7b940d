package events

import "sync"

// Trail cuts one assignment of a partition into ranges with no gap between them. Count may be called
// from any goroutine, and the other methods from one.
type Trail struct {
	topic     string
	partition int32
	// next is the first offset that no range has been cut for.
	next int64
	// frozen, if above next, is the end of a range that failed and is not stored yet.
	frozen int64

	mu sync.Mutex
	// counted holds the offsets of the settled records that are in no range yet.
	counted []run
}

// run is the offsets from first up to, and not including, end.
type run struct{ first, end int64 }

// NewTrail begins at offset from. If the last owner left a failed range there, frozen is its end.
func NewTrail(topic string, partition int32, from, frozen int64) *Trail {
	return &Trail{topic: topic, partition: partition, next: from, frozen: frozen}
}

// Count notes a settled record. Records may settle in any order.
func (t *Trail) Count(offset int64) {
	t.mu.Lock()
	if last := len(t.counted) - 1; last >= 0 && t.counted[last].end == offset {
		t.counted[last].end++
	} else {
		t.counted = append(t.counted, run{offset, offset + 1})
	}
	t.mu.Unlock()
}

// Progress is the state of a partition.
type Progress struct {
	// Settled is the offset before which all is stored, and Read the one after the last that was read.
	Settled, Read int64
	// Failure, unless empty, is why the record at FailedAt was last refused. It may have been stored since.
	Failure  string
	FailedAt int64
}

// Cut returns the events that are due. Once they are published, Position may be committed.
func (t *Trail) Cut(p Progress) (due []Event) {
	if p.Settled < 0 {
		return nil // nothing is read yet
	}
	if p.Settled < t.next { // the log was cut back, and is being read again
		t.next, t.frozen = t.lowestCounted(p.Settled), 0
	}
	if t.frozen > t.next {
		if p.Settled < t.frozen {
			return nil
		}
		due = append(due, t.stored(t.frozen))
	}
	failed := p.Failure != "" && p.FailedAt >= t.next
	if failed && p.FailedAt < p.Settled {
		due = append(due, t.failure(p.Settled, p.Failure))
	}
	if p.Settled > t.next {
		due = append(due, t.stored(p.Settled))
	}
	if failed && p.FailedAt >= p.Settled {
		t.frozen = max(p.Read, p.FailedAt+1)
		due = append(due, t.failure(t.frozen, p.Failure))
	}
	return due
}

// Position returns the offset that the ranges have reached and, if a failed range begins there, its end.
func (t *Trail) Position() (offset, frozen int64) {
	if t.frozen > t.next {
		return t.next, t.frozen
	}
	return t.next, 0
}

func (t *Trail) lowestCounted(most int64) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.counted {
		most = min(most, r.first)
	}
	return most
}

func (t *Trail) failure(end int64, reason string) Event {
	return Event{Topic: t.topic, Partition: t.partition, First: t.next, Last: end - 1, Failure: reason}
}

// stored closes the range up to end.
func (t *Trail) stored(end int64) Event {
	event := Event{Topic: t.topic, Partition: t.partition, First: t.next, Last: end - 1}
	t.next = end
	t.mu.Lock()
	defer t.mu.Unlock()
	later := t.counted[:0]
	for _, r := range t.counted {
		if event.Records += max(min(r.end, end)-r.first, 0); r.end > end {
			later = append(later, run{max(r.first, end), r.end})
		}
	}
	t.counted = later
	return event
}
