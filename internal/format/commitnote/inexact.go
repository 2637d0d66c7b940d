package commitnote

import (
	"slices"
	"strings"
	"time"
)

const (
	maxInexact = 12
	// inexactLife lets a count go once its cause is gone.
	inexactLife   = 7 * 24 * time.Hour
	maxFieldBytes = 120
)

// Inexact counts the documents that were stored with one flaw in one field. A redelivery counts again.
type Inexact struct {
	// Index and Field are empty for the fields that found no room in the list.
	Index  string    `json:"index,omitempty"`
	Field  string    `json:"field,omitempty"`
	Flaw   string    `json:"flaw"`
	Count  int64     `json:"count"`
	Latest time.Time `json:"latest"`
}

// AddInexact returns the sum of two lists, the latest first, without the counts that stopped long before now.
func AddInexact(a, b []Inexact, now time.Time) []Inexact {
	var sum []Inexact
	for _, entry := range slices.Concat(a, b) {
		entry.Field = strings.ToValidUTF8(entry.Field[:min(len(entry.Field), maxFieldBytes)], "")
		i := slices.IndexFunc(sum, func(other Inexact) bool {
			return other.Index == entry.Index && other.Field == entry.Field && other.Flaw == entry.Flaw
		})
		switch {
		case now.Sub(entry.Latest) > inexactLife:
		case i < 0:
			sum = append(sum, entry)
		case entry.Latest.After(sum[i].Latest):
			sum[i].Latest = entry.Latest
			fallthrough
		default:
			sum[i].Count += entry.Count
		}
	}
	slices.SortStableFunc(sum, func(a, b Inexact) int { return b.Latest.Compare(a.Latest) })
	return sum
}

// Count adds to the note's counts, of which it keeps a few apart.
func (n *Note) Count(added []Inexact, now time.Time) {
	n.Inexact = AddInexact(n.Inexact, added, now)
	for more := true; more && len(n.Inexact) > maxInexact; {
		more = n.blurOldest()
	}
}

// blurOldest counts the oldest named field among the unnamed ones. It reports whether there was one.
func (n *Note) blurOldest() bool {
	for i, entry := range slices.Backward(n.Inexact) {
		if entry.Index != "" {
			entry.Index, entry.Field = "", ""
			n.Inexact = AddInexact(slices.Delete(slices.Clone(n.Inexact), i, i+1), []Inexact{entry}, entry.Latest)
			return true
		}
	}
	return false
}
