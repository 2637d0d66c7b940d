package flow

import "time"

// queue is a first-in, first-out list of items that reuses its memory.
type queue struct {
	items []*Item
	head  int
	bytes int
	// earliest is the due time of the first dated items.
	earliest time.Time
	dated    int
}

func (q *queue) len() int { return len(q.items) - q.head }

func (q *queue) push(it *Item) {
	if len(q.items) == cap(q.items) && q.head >= q.len() {
		kept := copy(q.items, q.items[q.head:])
		clear(q.items[kept:])
		q.items, q.head = q.items[:kept], 0
	}
	q.items, q.bytes = append(q.items, it), q.bytes+it.bytes
}

// due returns the earliest time at which an item must be sent. It reads each item once between two pops.
func (q *queue) due() time.Time {
	for ; q.dated < q.len(); q.dated++ {
		if due := q.items[q.head+q.dated].Record.batch.due; q.dated == 0 || due.Before(q.earliest) {
			q.earliest = due
		}
	}
	return q.earliest
}

// pop returns nil if the queue is empty.
func (q *queue) pop() *Item {
	if q.len() == 0 {
		return nil
	}
	it := q.items[q.head]
	q.items[q.head] = nil
	q.head, q.bytes, q.dated = q.head+1, q.bytes-it.bytes, 0
	return it
}
