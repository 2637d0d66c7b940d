package filter

import (
	"cmp"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

// link is a filter with what follows it. All that a failure leads to is worked out once, here.
type link struct {
	filter filter
	*common
	next *link
	// hiddenLater are the fields whose values the filters after this one hide.
	hiddenLater []secret
	// carries is set if the filter keeps values, in another place or another shape.
	carries bool

	// caughtBy is the filter or block whose options let a message outlive a failure, or nil.
	caughtBy *common
	// afterFailure is the withOnFailure chain, the hiding filters that are passed by, and what follows those.
	afterFailure *link
	// stranded is where hidden values are left, out of their filter's reach, if this filter fails.
	stranded []secret

	// late marks a hiding filter, or a block around one, that runs although a failure has cut it off.
	late bool
	// unconditional marks a late filter whose condition reads a field that was never computed.
	unconditional bool
}

func (l *link) failure(cause error) *Error { return &Error{Filter: l.Name, Path: l.path, Err: cause} }

// guards reports whether it is safer for the filter to run needlessly than not at all.
func (l *link) guards() bool { return l.does.mustSucceed || len(strict(l.does.secrets)) > 0 }

// precede puts l before tail.
func (l *link) precede(tail *link) *link {
	if l.next = tail; tail != nil {
		l.hiddenLater = strict(tail.secretsBefore(tail.hiddenLater))
	}
	return l
}

// connect links filters, and puts tail after them.
func connect(filters []filter, tail *link) *link {
	ends := make(map[*common]*link) // what follows each filter, and each block as a whole
	for _, f := range slices.Backward(filters) {
		l := (&link{filter: f, common: f.settings()}).precede(tail)
		l.carries = slices.ContainsFunc(l.does.moves, move.carries)
		for c := l.common; c != nil; c = c.block {
			if _, known := ends[c]; !known {
				ends[c] = tail
			}
		}
		if !l.does.mustSucceed {
			l.caughtBy = l.catcher()
			l.connectFailure(ends[cmp.Or(l.caughtBy, l.common)])
		}
		tail = l
	}
	return tail
}

// connectFailure links what follows a failure. The chain goes on with goOn, unless withOnFailure ends it.
func (l *link) connectFailure(goOn *link) {
	var handler []filter
	if l.caughtBy != nil {
		if handler = l.caughtBy.onFailure; len(handler) > 0 && !l.caughtBy.Resume {
			goOn = nil
		}
	}
	var (
		before, after []*link
		unwritten     []jsonedit.Path
	)
	for passed := l; passed != goOn; passed = passed.next {
		l.stranded = append(l.stranded, strict(passed.does.originsOf(passed.hiddenLater))...)
		switch {
		case passed == l || !passed.does.mustSucceed && len(passed.does.secrets) == 0:
		case is[*blockFilter](passed.filter):
			before, after = append(before, passed.asLate(unwritten)), append(after, passed.asLate(unwritten))
		case appendsTo(handler, passed.does.writes): // where both chains set a field, such as a status, the handler has the last word
			before = append(before, passed.asLate(unwritten))
		default:
			after = append(after, passed.asLate(unwritten))
		}
		unwritten = append(unwritten, passed.does.writes...)
	}
	for len(before) > 0 && is[*blockFilter](before[len(before)-1].filter) {
		before = before[:len(before)-1]
	}
	l.stranded = append(l.stranded, strict(l.does.secrets)...)
	l.afterFailure = prepend(before, connect(handler, prepend(after, goOn)))
}

// asLate returns the link as it runs when the filters that would have set some fields were cut off.
func (l *link) asLate(unwritten []jsonedit.Path) *link {
	return &link{
		filter: l.filter, common: l.common, late: true, stranded: strict(l.does.secrets),
		unconditional: l.unconditional || l.guards() && l.condition != nil && readsAny(l.condition.Reads(), unwritten),
	}
}

func prepend(late []*link, tail *link) *link {
	for _, l := range slices.Backward(late) {
		l.afterFailure, tail = tail, l.precede(tail)
	}
	return tail
}

func readsAny(reads [][]string, fields []jsonedit.Path) bool {
	return slices.ContainsFunc(reads, func(keys []string) bool {
		return slices.ContainsFunc(fields, jsonedit.NewPath(keys...).Overlaps)
	})
}

func appendsTo(filters []filter, fields fieldList) bool {
	return slices.ContainsFunc(filters, func(f filter) bool {
		appender, ok := f.(*appendFilter)
		return ok && fields.has(appender.Field)
	})
}
