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
	// items is nil until a worker begins, since it takes more memory than the records.
	items *[]Item
	// transformed counts the records that a worker is done with, and spare is the room in items after theirs.
	transformed int
	spare       []Item
	bytes       int
	// Its items linger until due.
	read, due time.Time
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
func (b *batch) isUntouched() bool { return b.items == nil }

// itemPool holds free items for batches of about this size, so that a small one never gets the room of a large one.
func (b *batch) itemPool() *sync.Pool {
	return &b.stream.pipeline.freeItems[bits.Len(uint(len(b.records)))]
}

// begin makes room for the batch's items, unless that is done.
func (b *batch) begin() {
	if !b.isUntouched() {
		return
	}
	if b.items, _ = b.itemPool().Get().(*[]Item); b.items == nil {
		b.items = new([]Item)
	}
	*b.items = slices.Grow((*b.items)[:0], len(b.records))[:len(b.records)]
	b.spare = (*b.items)[:0]
}

func (b *batch) free() {
	if clear(b.records); !b.isUntouched() {
		clear(*b.items)
		b.itemPool().Put(b.items)
	}
	*b = batch{pool: b.pool, records: b.records[:0]}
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
