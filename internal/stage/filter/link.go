package filter

import (
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

// link is a filter with what follows it. All that a failure leads to is worked out once, here.
type link struct {
	filter filter
	*common
	next *link
	// handler is the withOnFailure chain, followed by the hiding filters that it would pass by.
	handler *link
	// ignoresFailure is set if the chain goes on to next after a failure.
	ignoresFailure bool
	// stranded is where hidden values are left, out of their filter's reach, if this filter fails.
	stranded []secret
	moves    []move
	// hiddenLater are the fields whose values the filters after this one hide.
	hiddenLater []secret

	// late marks a hiding filter that runs after a withOnFailure chain ended the chain it is in.
	late bool
	// unconditional marks a late filter whose condition reads a field that was never computed.
	unconditional bool
}

func (l *link) failure(cause error) *Error { return &Error{Filter: l.Name, Path: l.path, Err: cause} }

// connect links filters, and puts tail after them.
func connect(filters []filter, tail *link) *link {
	for _, f := range slices.Backward(filters) {
		l := &link{filter: f, common: f.settings(), next: tail, moves: f.effect().moves, hiddenLater: slices.Concat(secretsFrom(tail))}
		switch {
		case f.effect().mustSucceed:
		case len(l.onFailure) > 0:
			l.handler, l.stranded = connectHandler(l), strandedByEnding(l)
		default:
			l.ignoresFailure, l.stranded = l.IgnoreFailure, strandedBySkipping(l)
		}
		tail = l
	}
	return tail
}

// connectHandler links the withOnFailure chain of a filter and the hiding filters after that filter.
func connectHandler(failed *link) *link {
	var before, after []*link
	unwritten := failed.filter.effect().writes
	for l := failed.next; l != nil; l = l.next {
		e := l.filter.effect()
		if e.hides {
			late := &link{filter: l.filter, common: l.common, late: true, ignoresFailure: !e.mustSucceed, stranded: e.secrets}
			guards := e.mustSucceed || len(e.secrets) > 0
			late.unconditional = l.unconditional || guards && l.condition != nil && readsAny(l.condition.Reads(), unwritten)
			// Where both chains append to a field, such as a status, the handler has the last word.
			if !e.mustSucceed && appendsTo(failed.onFailure, e.writes) {
				before = append(before, late)
			} else {
				after = append(after, late)
			}
		}
		unwritten = slices.Concat(unwritten, e.writes)
	}
	return prepend(before, connect(failed.onFailure, prepend(after, nil)))
}

func prepend(links []*link, tail *link) *link {
	for _, l := range slices.Backward(links) {
		l.next, tail = tail, l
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
