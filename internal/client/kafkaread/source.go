package kafkaread

import (
	"context"
	"math"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// Source is a flow.Source that reads ranges and then ends. It can be run once.
type Source struct {
	Reader *Reader
	Ranges []offsets.Range
	// OnSettled, which is optional, is as for a flow.Stream.
	OnSettled func(*flow.Record, flow.Outcome)
	// OnProgress, which is optional, is told how many more offsets were read. They add up to the
	// Total of ranges that do not overlap.
	OnProgress func(count int64)
	// Repeats says that the records may be stored already, and must then not be stored again after a rollover.
	Repeats bool

	streams  map[offsets.ID]*flow.Stream
	finished bool
}

// Run returns once the records that it read are settled.
func (s *Source) Run(ctx context.Context, intake *flow.Intake) error {
	s.streams = make(map[offsets.ID]*flow.Stream)
	read := &scan{passed: s.OnProgress, idle: intake.Flush, visit: func(record flow.Record) error {
		if !intake.AwaitRoom(ctx) {
			return ctx.Err()
		}
		id := offsets.IDAt(record.Position)
		stream := s.streams[id]
		if stream == nil {
			stream = intake.Open()
			if stream.OnSettled, s.streams[id] = s.OnSettled, stream; s.Repeats {
				stream.SentBelow = math.MaxInt64
			}
		}
		intake.Add(stream, record)
		return nil
	}}
	if read.passed == nil {
		read.passed = func(int64) {}
	}
	if err := s.Reader.scan(ctx, s.Ranges, read); err != nil {
		return err
	}
	for id, ranges := range offsets.ByPartition(s.Ranges) {
		if stream := s.streams[id]; stream != nil {
			intake.Advance(stream, ranges[len(ranges)-1].To)
		}
	}
	s.finished = true
	intake.Drain()
	return nil
}

// Remaining returns, once the pipeline has stopped, the parts of the ranges that are not settled.
func (s *Source) Remaining() []offsets.Range {
	var settled []offsets.Range
	for id, stream := range s.streams {
		settled = append(settled, offsets.Range{ID: id, To: stream.Settled()})
	}
	return slices.DeleteFunc(offsets.Without(s.Ranges, settled), func(r offsets.Range) bool { return s.finished && s.streams[r.ID] == nil })
}
