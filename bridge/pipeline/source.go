// Package pipeline holds what a Source or a Sink of your own needs. The bridge runs everything between
// them: decoding, filters, the indexer, batching, order and retries.
package pipeline

import (
	"context"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Source reads records.
type Source interface {
	// Run adds records to the intake until there are no more or ctx is done. If it keeps its place,
	// it then calls Intake.Drain and saves each Stream's Settled offset.
	Run(ctx context.Context, intake *Intake) error
}

// Record is what a Source read. Once it is added, nobody may change its bytes.
type Record struct {
	transform.Position
	Timestamp time.Time
	Key       []byte
	// Value is nil for a tombstone.
	Value   []byte
	Headers []transform.Header
}

// Intake is a Source's way into the bridge, for use by one goroutine. A test of a Source can fill in its own.
type Intake struct {
	// Open starts a Stream.
	Open func() *Stream
	// AwaitRoom blocks while the memory budget is used up. It returns false if ctx was done first.
	AwaitRoom func(ctx context.Context) bool
	// Add takes a stream's next record. It never blocks, so call AwaitRoom first.
	Add func(stream *Stream, record Record)
	// Flush passes on what Add has gathered. Call it whenever no more records are at hand.
	Flush func()
	// Drain blocks until every record is settled. In a stop, sinkConfig.bulk.drainTimeout bounds it.
	Drain func()
}

// Stream is a run of records with growing offsets, such as a partition or a file. They are transformed
// in order. A record is settled once all of its documents are stored or are dead letters.
type Stream struct {
	// Settled returns the offset to resume from: every record before it is settled. It is -1 before
	// the first record, and any goroutine may call it.
	Settled func() int64
	// Close gives up the records that are not settled. Settled stays where it is.
	Close func()
}
