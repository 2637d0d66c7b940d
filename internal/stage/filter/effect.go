package filter

import (
	"slices"
	"strconv"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

// effect is all that a filter declares to the chain. What must stay hidden is worked out from it.
type effect struct {
	// writes are the fields that the filter may set. The zero Path stands for any.
	writes []jsonedit.Path
	// moves has an entry for each way in which a value of the message can get into a written field.
	moves []move
	// secrets are what the filter masks or removes.
	secrets []secret
	// mustSucceed is set if no failure of the filter may be passed over.
	mustSucceed bool
	// respell, which is optional, returns the other names that a field may have had before the filter.
	respell func(jsonedit.Path) []jsonedit.Path
}

// move says that a filter makes the value of one field from that of another.
type move struct {
	from, to jsonedit.Path
	how      manner
	// source is what becomes of from. A filter says stays if it leaves that field as it is.
	source fate
}

// carries reports whether the value lives on as a whole.
func (m move) carries() bool { return m.how == moved || m.how == reshaped }

// manner is what a move does to its value.
type manner uint8

const (
	// moved leaves the value as it is.
	moved manner = iota
	// reshaped edits the value, or its type.
	reshaped
	// decoded reads JSON text.
	decoded
	// paired reads text that names its own fields, which go into the object to.
	paired
	// cut takes a piece of the text.
	cut
	// computed is any other use of the value.
	computed
)

// fate is what becomes of the source of a move.
type fate uint8

const (
	gone fate = iota
	stays
	// doubtful is a source that is not meant to go, and that may be written over all the same.
	doubtful
)

// inPlace is the effect of a filter that edits the values of fields.
func inPlace(fields ...jsonedit.Path) effect { return within(reshaped, fields...) }

func within(how manner, fields ...jsonedit.Path) effect {
	e := effect{writes: fields}
	for _, field := range fields {
		e.moves = append(e.moves, move{from: field, to: field, how: how})
	}
	return e
}

// parsing is the effect of a filter that makes fields of the value in from.
func parsing(how manner, from jsonedit.Path, source fate, fields ...jsonedit.Path) effect {
	e := effect{writes: fields}
	for _, field := range fields {
		e.moves = append(e.moves, move{from, field, how, source})
	}
	return e
}

// computedFrom returns the moves of an expression that reads fields. An element stands for its whole array.
func computedFrom(reads [][]string, to jsonedit.Path) (moves []move) {
	for _, keys := range reads {
		if i := slices.IndexFunc(keys, isPosition); i > 0 {
			keys = keys[:i]
		}
		moves = append(moves, move{jsonedit.NewPath(keys...), to, computed, stays})
	}
	return moves
}

func isPosition(key string) bool {
	_, err := strconv.Atoi(key)
	return err == nil
}

// noteEffects gives each filter its effect in a chain, whose filters come in the order in which they can run.
func noteEffects(filters []filter) {
	for i, f := range filters {
		e := f.effect()
		if f.settings().tidies() {
			e.secrets, e.mustSucceed = nil, false
		}
		for n, m := range e.moves {
			if m.source == stays {
				e.moves[n].source = fateOf(m.from, filters[i+1:])
			}
		}
		f.settings().does = e
	}
}

// fateOf says whether a field comes through filters as it is. What they hide is left aside, as that is hidden anyway.
func fateOf(field jsonedit.Path, filters []filter) fate {
	places, end := []jsonedit.Path{field}, stays
	for _, f := range filters {
		e := f.effect()
		for _, place := range places {
			carrier := slices.IndexFunc(e.moves, func(m move) bool { return m.how == moved && isBelow(place, m.from) })
			switch {
			case len(e.secrets) > 0:
				if f.settings().tidies() && slices.ContainsFunc(e.secrets, func(s secret) bool { return s.touches(place) }) {
					return gone
				}
			case carrier >= 0:
				rest, _ := place.Below(e.moves[carrier].from)
				if next := e.moves[carrier].to.Join(rest); !fieldList(places).has(next) {
					places = append(places, next)
				}
			case slices.ContainsFunc(e.writes, func(written jsonedit.Path) bool { return !written.IsRoot() && written.Overlaps(place) }):
				end = doubtful
			}
		}
	}
	return end
}

// isBelow reports whether a field is parent or lies below it.
func isBelow(field, parent jsonedit.Path) bool {
	_, below := field.Below(parent)
	return below
}
