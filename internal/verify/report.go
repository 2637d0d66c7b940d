package verify

import (
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
)

// maxListed bounds the missing ranges in a report. A repair has no such bound.
const maxListed = 10_000

// Report counts records. One with several documents counts once, under the first of missing,
// dead-lettered, unverifiable, rescued, indexed and superseded that holds for any of them.
type Report struct {
	Records      int64 `json:"records"`
	Indexed      int64 `json:"indexed"`
	Rescued      int64 `json:"rescued"`
	DeadLettered int64 `json:"deadLettered"`
	Dropped      int64 `json:"dropped"`
	Superseded   int64 `json:"superseded"`
	Missing      int64 `json:"missing"`
	Unverifiable int64 `json:"unverifiable"`
	// Doubts splits Unverifiable by reason.
	Doubts map[Doubt]int64 `json:"unverifiableBecause"`
	// MissingRanges is in order, and Truncated is set if there are more.
	MissingRanges []Span `json:"missingRanges"`
	Truncated     bool   `json:"missingRangesTruncated"`
	// Repaired counts the records that were missing before the repair, and are no longer.
	Repaired int64 `json:"repaired"`
	// Uncommitted and Expired count offsets that were asked for and not read: those that the group
	// has yet to commit, and those that Kafka no longer has.
	Uncommitted int64 `json:"uncommittedOffsets"`
	Expired     int64 `json:"expiredOffsets"`
}

// Span is a run of records with no other record among them.
type Span struct {
	kafkaread.ID
	First   int64 `json:"first"`
	Last    int64 `json:"last"`
	Records int64 `json:"records"`
	// from is the offset after the record before First.
	from int64
}

// Range returns the span's offsets.
func (s Span) Range() kafkaread.Range {
	return kafkaread.Range{ID: s.ID, From: s.First, To: s.Last + 1}
}

// extend adds next to the span if it follows at once.
func (s *Span) extend(next Span) bool {
	follows := s.ID == next.ID && s.Last+1 == next.from
	if follows {
		s.Last, s.Records = next.Last, s.Records+next.Records
	}
	return follows
}

// Doubt says why a record is unverifiable.
type Doubt string

// The doubts.
const (
	EngineID       Doubt = "engineId"
	BeforeTakeover Doubt = "beforeTakeover"
	Reworked       Doubt = "reworked"
)

// verdict is what became of a document. A record's is the highest of its documents'.
type verdict uint8

const (
	dropped verdict = iota
	superseded
	indexed
	rescued
	unverifiable
	deadLettered
	missing
)

func (r *Report) count(v verdict, doubt Doubt) {
	r.Records++
	*[...]*int64{&r.Dropped, &r.Superseded, &r.Indexed, &r.Rescued, &r.Unverifiable, &r.DeadLettered, &r.Missing}[v]++
	if v == unverifiable {
		r.Doubts[doubt]++
	}
}
