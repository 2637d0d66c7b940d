package flow

// Flaw is a way in which a stored field does not mean what it meant in its record. Its text is a stored format.
type Flaw string

// The flaws.
const (
	Cut             Flaw = "cut"
	Rounded         Flaw = "rounded"
	RoundedWithCopy Flaw = "rounded-with-copy"
	NotMillis       Flaw = "not-millis"
	Unknown         Flaw = "unknown"
)

// Explanation says what is wrong with the field, and what to do.
func (f Flaw) Explanation() string {
	switch f {
	case Cut:
		return "its type holds whole numbers, so searches and sums lose the fraction; map it as double in sinkConfig.indexMappings, and run kebridge rebuild"
	case Rounded:
		return "its type holds too few digits, so searches and sums see a rounded value; map it as double, long or keyword in sinkConfig.indexMappings, and run kebridge rebuild"
	case RoundedWithCopy:
		return "a double holds too few digits, so sums see a rounded value; search its sub-field exact for all the digits"
	case NotMillis:
		return "a number was read as milliseconds, which its size makes unlikely; convert it with the date filter"
	case Unknown:
		return "a change left this large column out, and no stored document has it; set REPLICA IDENTITY FULL on the table, or take a new snapshot"
	}
	return string(f)
}

// Inexact is a field of a stored item that has a flaw.
type Inexact struct {
	Field string
	Flaw  Flaw
}

// InexactIn is an Inexact in an index.
type InexactIn struct {
	Index string
	Inexact
}

// maxInexact bounds the fields that a stream counts apart. The others count under the empty name.
const maxInexact = 64

func (s *Stream) countInexact(it *Item) {
	for _, inexact := range it.Result.Inexact {
		key := InexactIn{it.Index, inexact}
		if s.inexact == nil {
			s.inexact = make(map[InexactIn]int64)
		}
		if s.inexact[key] == 0 && len(s.inexact) >= maxInexact {
			key = InexactIn{Inexact: Inexact{Flaw: inexact.Flaw}}
		}
		s.inexact[key]++
	}
}

// TakeInexact returns how many stored documents had each flawed field since the last call.
func (s *Stream) TakeInexact() map[InexactIn]int64 {
	s.pipeline.mu.Lock()
	defer s.pipeline.mu.Unlock()
	counts := s.inexact
	s.inexact = nil
	return counts
}
