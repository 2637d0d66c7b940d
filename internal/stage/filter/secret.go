package filter

import (
	"fmt"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

// effect is what a filter does to a document, as far as keeping values hidden depends on it.
type effect struct {
	// writes are the fields that the filter may set. The zero Path stands for any.
	writes []jsonedit.Path
	// hides is set if the filter can mask or remove a value, and secrets are the fields it is known to.
	hides   bool
	secrets []secret
	// mustSucceed is set if no failure of the filter may be passed over.
	mustSucceed bool
	// origins says where a value was before the filter moved it. It is nil if the filter moves none.
	origins func(secret) []secret
	// moves are the values that the filter keeps, in another place or another shape.
	moves []move
}

type move struct{ from, to jsonedit.Path }

// inPlace is the effect of a filter that changes the shape of its fields' values.
func inPlace(fields ...jsonedit.Path) effect {
	e := effect{writes: fields}
	for _, field := range fields {
		e.moves = append(e.moves, move{field, field})
	}
	return e
}

// secret is a field that holds a value which a filter hides, or will once it has been moved.
type secret struct {
	field jsonedit.Path
	// hider is the filter that hides it.
	hider *common
	// masked tells a value that is replaced from one that is removed.
	masked bool
	// mention, if set, is the key that unparsed JSON text must name to hold the value.
	mention string
}

func secretsOf(hider *common, masked bool, fields ...jsonedit.Path) []secret {
	secrets := make([]secret, len(fields))
	for i, field := range fields {
		secrets[i] = secret{field: field, hider: hider, masked: masked}
	}
	return secrets
}

func (s secret) at(field jsonedit.Path) secret {
	s.field = field
	return s
}

// movedFrom returns where s was before a move, if the move brought it.
func (s secret) movedFrom(from, to jsonedit.Path) []secret {
	if !s.field.Overlaps(to) {
		return nil
	}
	rest, _ := s.field.Below(to)
	return []secret{s.at(from.Join(rest))}
}

// movedTo returns where s is after a move, if the move takes it.
func (s secret) movedTo(m move) []secret { return s.movedFrom(m.to, m.from) }

// secretsFrom returns the fields that the filters from l on hide: those that they name, and those
// whose values are first moved to a named field.
func secretsFrom(l *link) (named, moved []secret) {
	if l == nil {
		return nil, nil
	}
	named, moved = secretsFrom(l.next)
	e := l.filter.effect()
	return slices.Concat(named, e.secrets), distinct(slices.Concat(moved, e.originsOf(slices.Concat(named, moved))))
}

func (e effect) originsOf(secrets []secret) []secret {
	if e.origins == nil {
		return nil
	}
	var origins []secret
	for _, s := range secrets {
		for _, origin := range e.origins(s) {
			if _, withinReach := origin.field.Below(s.field); !withinReach {
				origins = append(origins, origin)
			}
		}
	}
	return origins
}

func distinct(secrets []secret) []secret {
	seen := make(map[string]bool)
	return slices.DeleteFunc(secrets, func(s secret) bool {
		key := fmt.Sprintln(s.field, s.masked, s.mention)
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// strandedByEnding returns where hidden values stay if of the filters from l on only the hiding ones run.
func strandedByEnding(l *link) []secret {
	_, moved := secretsFrom(l)
	return slices.Concat(moved, l.filter.effect().secrets)
}

// strandedBySkipping returns where hidden values stay if all filters but l run.
func strandedBySkipping(l *link) []secret {
	e := l.filter.effect()
	return slices.Concat(e.originsOf(slices.Concat(secretsFrom(l.next))), e.secrets)
}
