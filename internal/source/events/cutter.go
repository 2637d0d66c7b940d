package events

import (
	"sync"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// Cutter cuts one assignment of a partition into ranges with no gap between them. Count may be called
// from any goroutine, and the other methods from one.
type Cutter struct {
	topic     string
	partition int32
	// next is the first offset that no range has been cut for.
	next int64
	// frozen, if above next, is the end of a range that failed and is not stored yet.
	frozen int64

	mu sync.Mutex
	// counted holds the offsets of the settled records that are in no range yet.
	counted []offsets.Range
}

// NewCutter begins at offset from. If the last owner left a failed range there, frozen is its end.
func NewCutter(topic string, partition int32, from, frozen int64) *Cutter {
	return &Cutter{topic: topic, partition: partition, next: from, frozen: frozen}
}

// Count notes a settled record. Records may settle in any order.
func (c *Cutter) Count(offset int64) {
	c.mu.Lock()
	c.counted = offsets.Append(c.counted, offsets.Range{From: offset, To: offset + 1})
	c.mu.Unlock()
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
func (c *Cutter) Cut(p Progress) (due []Event) {
	if p.Settled < 0 {
		return nil // nothing is read yet
	}
	if p.Settled < c.next { // the log was cut back, and is being read again
		c.next, c.frozen = c.lowestCounted(p.Settled), 0
	}
	if c.frozen > c.next {
		if p.Settled < c.frozen {
			return nil
		}
		due = append(due, c.stored(c.frozen))
	}
	failed := p.Failure != "" && p.FailedAt >= c.next
	if failed && p.FailedAt < p.Settled {
		due = append(due, c.failure(p.Settled, p.Failure))
	}
	if p.Settled > c.next {
		due = append(due, c.stored(p.Settled))
	}
	if failed && p.FailedAt >= p.Settled {
		c.frozen = max(p.Read, p.FailedAt+1)
		due = append(due, c.failure(c.frozen, p.Failure))
	}
	return due
}

// Position returns the offset that the ranges have reached and, if a failed range begins there, its end.
func (c *Cutter) Position() (offset, frozen int64) {
	if c.frozen > c.next {
		return c.next, c.frozen
	}
	return c.next, 0
}

func (c *Cutter) lowestCounted(most int64) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.counted {
		most = min(most, r.From)
	}
	return most
}

func (c *Cutter) failure(end int64, reason string) Event {
	return Event{Topic: c.topic, Partition: c.partition, First: c.next, Last: end - 1, Failure: reason}
}

// stored closes the range up to end.
func (c *Cutter) stored(end int64) Event {
	event := Event{Topic: c.topic, Partition: c.partition, First: c.next, Last: end - 1}
	c.next = end
	c.mu.Lock()
	defer c.mu.Unlock()
	later := c.counted[:0]
	for _, r := range c.counted {
		if event.Records += max(min(r.To, end)-r.From, 0); r.To > end {
			later = append(later, offsets.Range{From: max(r.From, end), To: r.To})
		}
	}
	c.counted = later
	return event
}
