package kafkaread

import "github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"

// cursor holds what is left of a partition's ranges: in order, apart and not empty.
type cursor struct{ left []offsets.Range }

func cursorsOf(ranges []offsets.Range) map[ID]*cursor {
	cursors := make(map[ID]*cursor)
	for id, left := range offsets.ByPartition(ranges) {
		cursors[id] = &cursor{left}
	}
	return cursors
}

// moveTo drops the offsets below offset, and counts them.
func (c *cursor) moveTo(offset int64) (passed int64) {
	for len(c.left) > 0 && c.left[0].From < offset {
		first := &c.left[0]
		passed += min(first.To, offset) - first.From
		if first.From = offset; first.Len() == 0 {
			c.left = c.left[1:]
		}
	}
	return passed
}
