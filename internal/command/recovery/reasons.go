package recovery

import (
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// maxReasons bounds the reasons that a report tells apart.
const maxReasons = 100

// Reasons counts by reason what a command has left undone.
type Reasons []Reason

// Reason is one of those, and Example the position of a record that it holds for.
type Reason struct {
	Reason  string `json:"reason"`
	Count   int64  `json:"count"`
	Example string `json:"example"`
}

// Add counts one more.
func (r *Reasons) Add(reason string, at transform.Position) {
	switch i := slices.IndexFunc(*r, func(known Reason) bool { return known.Reason == reason }); {
	case i >= 0:
		(*r)[i].Count++
	case len(*r) < maxReasons:
		*r = append(*r, Reason{reason, 1, at.String()})
	case len(*r) == maxReasons:
		*r = append(*r, Reason{"other reasons", 1, at.String()})
	default:
		(*r)[maxReasons].Count++
	}
}
