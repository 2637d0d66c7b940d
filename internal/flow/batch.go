package flow

import (
	"math/bits"
	"slices"
	"sync"
	"time"
)

// batch is a run of one stream's records, and the unit in which memory is reused.
type batch struct {
	pool       *sync.Pool
	stream     *Stream
	prev, next *batch
	records    []Record
	items      []Item
	// transformed counts the records that a worker is done with, and spare is the room in items after theirs.
	transformed int
	spare       []Item
	bytes       int
	read        time.Time
	// behind is set once one of its items has had to wait for a lane in trouble.
	behind bool
	// unfinished counts records, plus one until all are transformed.
	unfinished int
}

func batchFrom(pool *sync.Pool) *batch {
	if b, reused := pool.Get().(*batch); reused {
		return b
	}
	return &batch{pool: pool}
}

// isUntouched reports whether no worker has begun on the batch.
func (b *batch) isUntouched() bool { return len(b.items) == 0 }

// begin makes room for the batch's items, unless that is done.
func (b *batch) begin() {
	if b.isUntouched() {
		b.items = slices.Grow(b.items, len(b.records))[:len(b.records)]
		b.spare = b.items[:0]
	}
}

func (b *batch) free() {
	clear(b.records)
	clear(b.items)
	*b = batch{pool: b.pool, records: b.records[:0], items: b.items[:0]}
	b.pool.Put(b)
}

// batchPool holds the free batches.
type batchPool struct {
	// gathering has those that grow to any size, and snug[n] those for fewer than 1<<n records.
	gathering sync.Pool
	snug      [10]sync.Pool
}

func (p *batchPool) get() *batch { return batchFrom(&p.gathering) }

// fit returns a gathered batch or, if that is mostly empty, a smaller one in its place. The budget counts
// only records, so a trickle that has to wait must not hold on to the room that a busy stream left.
func (p *batchPool) fit(b *batch) *batch {
	n := bits.Len(uint(len(b.records)))
	if n >= len(p.snug) || cap(b.records) <= 2<<n {
		return b
	}
	snug := batchFrom(&p.snug[n])
	snug.stream, snug.bytes, snug.records = b.stream, b.bytes, append(snug.records, b.records...)
	for i := range snug.records {
		snug.records[i].batch = snug
	}
	b.free()
	return snug
}
