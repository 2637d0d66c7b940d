// Package offsets is ranges of a partition's offsets: how they are written, and sets of them.
package offsets

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// ID names a partition.
type ID struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
}

// IDAt returns the partition of a position.
func IDAt(p transform.Position) ID { return ID{p.Topic, p.Partition} }

func (id ID) String() string { return fmt.Sprintf("%s/%d", id.Topic, id.Partition) }

// Compare orders by topic, then by number.
func (id ID) Compare(other ID) int {
	return cmp.Or(strings.Compare(id.Topic, other.Topic), cmp.Compare(id.Partition, other.Partition))
}

// Compare orders positions by partition, then by offset.
func Compare(a, b transform.Position) int {
	return cmp.Or(IDAt(a).Compare(IDAt(b)), cmp.Compare(a.Offset, b.Offset))
}

// Range is the offsets of a partition from From up to, and not including, To.
type Range struct {
	ID
	From, To int64
}

// RangeAt returns the range of one record.
func RangeAt(p transform.Position) Range {
	return Range{IDAt(p), p.Offset, p.Offset + 1}
}

// String names the first and last offset, as in orders/3@10-19.
func (r Range) String() string {
	if r.Len() == 1 {
		return fmt.Sprintf("%s@%d", r.ID, r.From)
	}
	return fmt.Sprintf("%s@%d-%d", r.ID, r.From, r.To-1)
}

// Len counts offsets, of which some may hold no record.
func (r Range) Len() int64 { return max(r.To-r.From, 0) }

// Has reports whether a position is in the range.
func (r Range) Has(p transform.Position) bool {
	return r.ID == IDAt(p) && r.From <= p.Offset && p.Offset < r.To
}

// Without returns the offsets of ranges that are in none of others.
func Without(ranges, others []Range) (left []Range) {
	cuts := ByPartition(others)
	for _, r := range Merge(ranges) {
		for _, cut := range cuts[r.ID] {
			left = append(left, Range{r.ID, r.From, min(r.To, cut.From)})
			r.From = max(r.From, cut.To)
		}
		left = append(left, r)
	}
	return Merge(left)
}

// Append adds a range, as part of the last one if it follows at once.
func Append(ranges []Range, r Range) []Range {
	if last := len(ranges) - 1; last >= 0 && ranges[last].To == r.From && ranges[last].ID == r.ID {
		ranges[last].To = r.To
		return ranges
	}
	return append(ranges, r)
}

// From drops the offsets below offset from one partition's merged ranges, in place, and counts them.
func From(ranges []Range, offset int64) (left []Range, dropped int64) {
	for len(ranges) > 0 && ranges[0].From < offset {
		dropped += min(ranges[0].To, offset) - ranges[0].From
		if ranges[0].From = offset; ranges[0].Len() == 0 {
			ranges = ranges[1:]
		}
	}
	return ranges, dropped
}

// Total adds up the lengths of ranges.
func Total(ranges []Range) (offsets int64) {
	for _, r := range ranges {
		offsets += r.Len()
	}
	return offsets
}

// Merge returns the same offsets as ranges that are in order, apart and not empty.
func Merge(ranges []Range) []Range {
	var merged []Range
	for _, r := range slices.SortedFunc(slices.Values(ranges), func(a, b Range) int { return cmp.Or(a.Compare(b.ID), cmp.Compare(a.From, b.From)) }) {
		r.From = max(r.From, 0)
		switch last := len(merged) - 1; {
		case r.Len() == 0:
		case last >= 0 && merged[last].ID == r.ID && r.From <= merged[last].To:
			merged[last].To = max(merged[last].To, r.To)
		default:
			merged = append(merged, r)
		}
	}
	return merged
}

// ByPartition merges ranges, and sorts them by partition.
func ByPartition(ranges []Range) map[ID][]Range {
	sorted := make(map[ID][]Range)
	for _, r := range Merge(ranges) {
		sorted[r.ID] = append(sorted[r.ID], r)
	}
	return sorted
}

var rangeText = regexp.MustCompile(`^(.+[@/]\d+)(-(\d{0,18}))?\s*$`)

// ParseRange reads what String writes, and orders/3@10- for all from an offset on.
func ParseRange(text string) (Range, error) {
	if parts := rangeText.FindStringSubmatch(text); parts != nil {
		position, err := transform.ParsePosition(parts[1])
		r := RangeAt(position)
		if last, open := strconv.ParseInt(parts[3], 10, 64); open == nil {
			r.To = last + 1
		} else if parts[2] != "" {
			r.To = math.MaxInt64
		}
		if err == nil && r.Len() > 0 {
			return r, nil
		}
	}
	return Range{}, fmt.Errorf("%q is not a range; write topic/partition@first-last, as in orders/3@10-19, orders/3@10 or orders/3@10-", text)
}
