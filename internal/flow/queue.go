package flow

// queue is a first-in, first-out list of items that reuses its memory.
type queue struct {
	items []*Item
	head  int
	bytes int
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

func (q *queue) peek() *Item { return q.items[q.head] }

// pop returns nil if the queue is empty.
func (q *queue) pop() *Item {
	if q.len() == 0 {
		return nil
	}
	it := q.items[q.head]
	q.items[q.head] = nil
	q.head, q.bytes = q.head+1, q.bytes-it.bytes
	return it
}
