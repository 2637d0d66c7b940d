package kafka

import (
	"fmt"
	"math"
	"slices"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
)

// An unclean election can cut a log back, and other records then take the same offsets. A place in a
// log is therefore an offset with the leader epoch of the record before it. The client checks such a
// place against the leader's log on a seek and after an election, and moves to where the logs part.

// noEpoch stands for a leader epoch that is not known.
const noEpoch = -1

func epochOf(epoch *int32) int32 {
	if epoch == nil {
		return noEpoch
	}
	return *epoch
}

// era is a run of offsets with one leader epoch.
type era struct {
	from  int64
	epoch int32
}

// position is how far a partition has been read. It belongs to the polling goroutine.
type position struct {
	// next is the offset that is expected next, or negative if that is not known yet.
	next int64
	// eras has the epochs of the offsets below next, and is never empty. The session's lock guards changes.
	eras []era
	// astray is set while the client has yet to be sent to next, and what it delivers is ignored.
	astray bool
	// doubted is the last epoch whose arrival after a gap led to a seek.
	doubted int32
	// begun is set from the first record on, and flowing from the first after each seek.
	begun, flowing bool
}

func positionAt(offset int64, epoch int32) position {
	return position{next: offset, eras: []era{{math.MinInt64, epoch}}, doubted: noEpoch}
}

func (p *position) epoch() int32 { return p.eras[len(p.eras)-1].epoch }

func (p *position) epochBefore(offset int64) int32 {
	for _, era := range slices.Backward(p.eras) {
		if era.from < offset {
			return era.epoch
		}
	}
	return noEpoch
}

// moveTo follows the client to an offset or an epoch that is not the expected one. It returns false
// if the client must not be followed.
func (s *session) moveTo(p *partition, offset int64, epoch int32) bool {
	switch {
	case p.astray:
		return false
	case p.next < 0:
	case offset > p.next && epoch != p.epoch() && epoch != p.doubted:
		// When the client moves to where the logs part, it drops what it had fetched from before there.
		p.astray, p.doubted, s.seekDue = true, epoch, true
		return false
	case offset > p.next:
		s.explainGap(p, offset)
	case offset < p.next && p.begun:
		p.astray = true // a stream's offsets only grow
		s.end(fmt.Errorf("%w: the log of %s was cut back or replaced", errRejoin, p))
		return false
	case offset < p.next:
		s.observer.Warn("a partition's log was cut back or replaced, and is read again", "partition", p.String(), "expected", p.next, "from", offset)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if offset < p.next {
		// The epoch before there is not known, and this one has the same log behind it.
		p.eras, p.note.From = []era{{math.MinInt64, epoch}}, min(p.note.From, offset)
		s.intake.Advance(p.stream, offset)
	}
	if epoch != p.epoch() {
		p.eras = append(p.eras, era{offset, epoch})
	}
	return true
}

// goBack has a paused partition read again from an offset, once it is resumed.
func (s *session) goBack(p *partition, offset int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.next, p.astray = offset, true
	p.eras = slices.DeleteFunc(p.eras, func(e era) bool { return e.from >= offset })
}

// explainGap reports a jump in offsets, unless compaction or a transaction accounts for it.
func (s *session) explainGap(p *partition, offset int64) {
	if low, _, err := s.consumer.GetWatermarkOffsets(p.Topic, p.Partition); err == nil && low > p.next {
		s.observer.UpdateConsumer(func(state *observe.Consumer) { state.Expired += min(low, offset) - p.next })
		s.observer.Error("records were deleted from Kafka before they were read",
			"partition", p.String(), "first", p.next, "last", min(low, offset)-1,
			"remedy", "raise the topic's retention, or keep the bridge running and its lag low")
	}
}

// seek sends the client to the place of each partition that is astray. An assignment alone is not
// checked against the leader's log. A seek fails until the client has started on the partition.
func (s *session) seek() {
	var list []ck.TopicPartition
	for _, p := range s.partitions {
		if p.astray && !p.paused {
			list = append(list, p.at(p.next, p.epoch()))
		}
	}
	if s.seekDue = false; len(list) == 0 {
		return
	}
	results, err := s.consumer.SeekPartitions(list)
	s.seekDue = err != nil
	for _, at := range results {
		p := s.partitions[idOf(at)]
		p.astray, p.flowing = at.Error != nil, false
		s.seekDue = s.seekDue || p.astray
	}
}

// begin comes before a partition's first record. Unless the last owner has said how far it read,
// that is as far as the log reached when the record was fetched.
func (s *session) begin(p *partition, offset int64) {
	p.begun = true
	s.newcomers.note(p.ID, offset)
	if p.stream.SentBelow > 0 {
		return
	}
	p.stream.SentBelow = math.MaxInt64
	if _, high, err := s.consumer.GetWatermarkOffsets(p.Topic, p.Partition); err == nil && high > offset {
		p.stream.SentBelow = high
	}
}

// sentBelow bounds what this owner and the earlier ones have sent. It is 0 if that is not known.
func (p *partition) sentBelow() int64 {
	if earlier := p.stream.SentBelow; earlier > 0 && earlier < math.MaxInt64 {
		return max(earlier, p.next)
	}
	return 0
}
