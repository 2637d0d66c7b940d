package filter

import (
	"fmt"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

// exposure is what a stranded field held when a filter failed. None of it may be there at the end.
type exposure struct {
	secret
	values  map[string]bool
	failure *Error
}

// expose appends what the field holds now, if that may be the hidden value.
func (s secret) expose(exposures []exposure, doc *jsonedit.Object, failure *Error) []exposure {
	values := make(map[string]bool)
	doc.UpdateTree(s.field, func(value string) string {
		if value != "null" && s.mayBeIn(value) {
			values[value] = true
		}
		return value
	})
	if len(values) == 0 {
		return exposures
	}
	return append(exposures, exposure{s, values, failure})
}

func (e exposure) remainsIn(doc *jsonedit.Object) (remains bool) {
	doc.UpdateTree(e.field, func(value string) string {
		// Unparsed text may have been edited and still hold the key.
		remains = remains || e.values[value] || e.mention != "" && e.mayBeIn(value)
		return value
	})
	return remains
}

// dropHidden returns the exposures that no filter has dealt with yet. It leaves its argument as it is.
func dropHidden(exposures []exposure, doc *jsonedit.Object) []exposure {
	return slices.DeleteFunc(slices.Clone(exposures), func(e exposure) bool { return !e.remainsIn(doc) })
}

// carry returns the exposures as they are once l has moved or reshaped their values in doc.
func (l *link) carry(exposures []exposure, doc *jsonedit.Object) (carried []exposure) {
	for _, e := range exposures {
		touched := false
		for _, m := range l.does.moves {
			if !m.carries() || !e.field.Overlaps(m.from) {
				continue
			}
			touched = true
			if there := e.shifted(m.from, m.to); !there.field.Equal(e.field) && !l.hidesLater(there.field) {
				carried = there.expose(carried, doc, e.failure)
			}
		}
		if touched {
			carried = e.expose(carried, doc, e.failure)
		} else {
			carried = append(carried, e)
		}
	}
	return carried
}

func (l *link) hidesLater(field jsonedit.Path) bool {
	return slices.ContainsFunc(l.hiddenLater, func(s secret) bool { return isBelow(field, s.field) })
}

func (e exposure) refusal() *Error {
	refusal := *e.failure
	refusal.Err = fmt.Errorf("%w; field %q may then hold a value that filter %q (%s) must hide, so mask or exclude that field under withOnFailure",
		refusal.Err, e.field, e.hider.Name, e.hider.path)
	return &refusal
}
