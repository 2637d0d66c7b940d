package kafkaread

// cursor holds what is left of a partition's ranges: in order, apart and not empty.
type cursor struct{ left []Range }

func cursorsOf(ranges []Range) map[ID]*cursor {
	cursors := make(map[ID]*cursor)
	for _, r := range Merge(ranges) {
		if cursors[r.ID] == nil {
			cursors[r.ID] = new(cursor)
		}
		cursors[r.ID].left = append(cursors[r.ID].left, r)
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
