package verify

import (
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/audit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// maxListed bounds the ranges in a report. A repair has no such bound.
const maxListed = 10_000

// Report counts records. One with several documents counts once, under the first of missing, stale,
// duplicated, dead-lettered, unverifiable, rescued, indexed and superseded that holds for any of them.
type Report struct {
	Records      int64 `json:"records"`
	Indexed      int64 `json:"indexed"`
	Rescued      int64 `json:"rescued"`
	DeadLettered int64 `json:"deadLettered"`
	Dropped      int64 `json:"dropped"`
	Superseded   int64 `json:"superseded"`
	Missing      int64 `json:"missing"`
	Stale        int64 `json:"stale"`
	Duplicated   int64 `json:"duplicated"`
	Unverifiable int64 `json:"unverifiable"`
	// Doubts splits Unverifiable by reason.
	Doubts map[audit.Doubt]int64 `json:"unverifiableBecause"`
	// MissingRanges is in order, and Truncated is set if there are more.
	MissingRanges []Span `json:"missingRanges"`
	Truncated     bool   `json:"missingRangesTruncated"`
	// CopiedRanges is the same for the stale and duplicated records.
	CopiedRanges    []Span `json:"copiedRanges"`
	CopiedTruncated bool   `json:"copiedRangesTruncated"`
	// Repaired counts the records that had a flaw before the repair, and have none now. Unrepaired says why others were not mended.
	Repaired   int64            `json:"repaired"`
	Unrepaired recovery.Reasons `json:"unrepaired,omitempty"`
	// Uncommitted and Expired count offsets that were asked for and not read: those that the group
	// has yet to commit, and those that Kafka no longer has.
	Uncommitted int64 `json:"uncommittedOffsets"`
	Expired     int64 `json:"expiredOffsets"`
}

// Span is a run of records with no other record among them.
type Span struct {
	offsets.ID
	First   int64 `json:"first"`
	Last    int64 `json:"last"`
	Records int64 `json:"records"`
}

// Range returns the span's offsets.
func (s Span) Range() offsets.Range {
	return offsets.Range{ID: s.ID, From: s.First, To: s.Last + 1}
}

// Flaws counts the records for which a repair is due.
func (r *Report) Flaws() int64 { return r.Missing + r.Stale + r.Duplicated }

// count takes an account whose tag is the offset after the record before it.
func (r *Report) count(a recovery.Account) {
	r.Records++
	*[...]*int64{
		audit.Dropped: &r.Dropped, audit.Superseded: &r.Superseded, audit.Indexed: &r.Indexed, audit.Rescued: &r.Rescued, audit.Unverifiable: &r.Unverifiable,
		audit.DeadLettered: &r.DeadLettered, audit.Duplicated: &r.Duplicated, audit.Stale: &r.Stale, audit.Missing: &r.Missing,
	}[a.Verdict]++
	switch a.Verdict {
	case audit.Unverifiable:
		r.Doubts[a.Doubt]++
	case audit.Missing:
		r.Truncated = !list(&r.MissingRanges, a) || r.Truncated
	case audit.Duplicated, audit.Stale:
		r.CopiedTruncated = !list(&r.CopiedRanges, a) || r.CopiedTruncated
	default:
	}
}

// list adds a record to the last span if it follows at once, or else as a new one if there is room.
func list(spans *[]Span, a recovery.Account) bool {
	id := offsets.IDAt(a.Position)
	if n := len(*spans); n > 0 && (*spans)[n-1].ID == id && (*spans)[n-1].Last+1 == a.Tag {
		(*spans)[n-1].Last = a.Offset
		(*spans)[n-1].Records++
	} else if n < maxListed {
		*spans = append(*spans, Span{ID: id, First: a.Offset, Last: a.Offset, Records: 1})
	} else {
		return false
	}
	return true
}
