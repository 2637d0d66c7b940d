package filter

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/debezium"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// errDropped is how a filter says that the message goes no further.
var errDropped = errors.New("dropped")

// run is one message on its way through a chain. Runs are reused, for their memory.
type run struct {
	in Input
	// message is that of in.
	message *transform.Message
	watch   Watcher
	doc     jsonedit.Object
	// saved is doc as it was before a filter whose failure is not the end.
	saved jsonedit.Object
	// scratch is for a filter's own use.
	scratch jsonedit.Object
	parsed  parsed
	progress
	// verdicts has that of each block. A member never runs unless its block has been judged for the same document.
	verdicts map[*common]verdict
	// link is the one whose filter is running.
	link *link
	// explosion is left by explode, for follow to carry out.
	explosion *explosion
	// exploded and explodedBytes are what explode foresaw, and resultBytes is what came of it.
	exploded, explodedBytes, resultBytes int
	results                              []Result
}

// progress is what a document has been through.
type progress struct {
	change debezium.Change
	// dropped is set once a drop filter has been passed over.
	dropped bool
	// outlined is set during Outline.
	outlined bool
	// failures has the one that each withOnFailure chain around the current filter handles.
	failures  []*expression.Failure
	exposures []exposure
}

func (r *run) begin(in *Input, watch Watcher) {
	clear(r.results)
	r.in, r.watch, r.progress, r.results = *in, watch, progress{change: in.Change}, r.results[:0]
	r.message = &r.in.Message
	r.explosion, r.exploded, r.explodedBytes, r.resultBytes = nil, 0, 0, 0
	r.doc.Reset(in.Message.Body.Raw)
}

func (r *run) env() expression.Env {
	env := expression.Env{Message: r.message, Body: &r.doc, Extent: expression.ExtentOf(&r.change)}
	if n := r.link.handlers; n > 0 {
		env.Failure = r.failures[n-1]
	}
	if r.outlined {
		env.Extent = expression.Outline
	}
	return env
}

// follow takes the document from l to the end of the chain.
func (r *run) follow(l *link) *Error {
	for l != nil {
		var step Step
		if r.watch.Step != nil {
			step.Before = r.doc.JSON()
		}
		applied, err := r.attempt(l)
		switch {
		case err == nil && r.explosion != nil:
			return r.followEach(l, step)
		case err == nil:
			step.Skipped = !applied
			r.report(l, step)
			l = l.next
		case errors.Is(err, errDropped):
			step.Dropped = true
			r.report(l, step)
			return nil
		default:
			step.Err = l.failure(err)
			r.report(l, step)
			if !r.recovers(l) {
				return r.unlessDropped(step.Err)
			}
			l = r.recover(l, step.Err)
		}
	}
	return r.emit()
}

// unlessDropped forgets the failure of a document that would not have come this far.
func (r *run) unlessDropped(failure *Error) *Error {
	if r.dropped && !r.change.Deleted {
		return nil
	}
	return failure
}

func (r *run) attempt(l *link) (applied bool, err error) {
	matched, undecided := r.matches(l)
	if is[*blockFilter](l.filter) {
		return matched, undecided
	}
	if !matched && !errors.Is(undecided, expression.ErrUnknown) {
		return false, undecided
	}
	undoable := r.recovers(l)
	if undoable {
		r.saved.CopyFrom(&r.doc)
	}
	if l.carries {
		r.exposures = dropHidden(r.exposures, &r.doc)
	}
	if r.change.HasGaps || r.change.Partial {
		err = r.applyOverGaps(undecided)
	} else {
		err = l.filter.apply(r)
	}
	switch {
	case err != nil && undoable:
		r.doc.CopyFrom(&r.saved)
	case err == nil && r.explosion == nil:
		r.exposures = l.carry(r.exposures, &r.doc)
	}
	return true, err
}

// matches makes l the current link, and reports whether its filter is to run.
func (r *run) matches(l *link) (bool, error) {
	r.link = l
	if block, ok := l.filter.(*blockFilter); ok {
		return r.judge(l, block)
	}
	taken, block := r.branchOf(l)
	if !taken {
		return false, nil
	}
	matched, err := r.holds(l)
	if matched && block.undecided != nil {
		return false, block.undecided
	}
	return matched, err
}

// holds judges the filter's own condition.
func (r *run) holds(l *link) (bool, error) {
	if l.condition == nil || l.unconditional {
		return true, nil
	}
	matched, err := l.condition.MatchIn(r.env())
	return err == nil && matched != l.Invert, err
}

// recovers reports whether the message outlives a failure of l. A deleted row often has only its key,
// and a filter that misses the other columns must not keep the document from being deleted.
func (r *run) recovers(l *link) bool {
	return !l.does.mustSucceed && (l.caughtBy != nil || l.late || r.change.Deleted && l.Type != "fail" && l.Type != "explode")
}

// recover notes a failure, and returns the link to go on with.
func (r *run) recover(l *link, failure *Error) *link {
	for _, s := range l.stranded {
		r.exposures = s.expose(r.exposures, &r.doc, failure)
	}
	if l.caughtBy == nil || len(l.caughtBy.onFailure) == 0 {
		if r.watch.Ignored != nil && (l.caughtBy != nil || l.IgnoreFailure) {
			r.watch.Ignored(failure)
		}
		return l.afterFailure
	}
	className := strings.ToUpper(l.Type[:1]) + l.Type[1:] + "FilterError"
	trace := fmt.Sprintf("%s: %v\n\tat %s (%s)", className, failure.Err, l.Name, l.path)
	if l.handlers > 0 {
		trace += "\nwhile handling " + r.failures[l.handlers-1].Stacktrace
	}
	handled := &expression.Failure{Message: failure.Err.Error(), Stacktrace: trace, ClassName: className, Filter: l.Name}
	r.failures = append(slices.Clip(r.failures[:l.handlers]), handled)
	return l.afterFailure
}

// followEach takes each document of an explosion through the rest of the chain.
func (r *run) followEach(l *link, step Step) *Error {
	e, reached := r.explosion, r.progress
	r.explosion = nil
	for element := range jsonedit.Elements(e.array) {
		r.progress = reached
		r.doc.CopyFrom(&e.rest)
		r.doc.Update(e.field, func(string) string { return element })
		r.exposures = l.carry(r.exposures, &r.doc)
		r.report(l, step)
		if err := r.follow(l.next); err != nil {
			return err
		}
		if r.resultBytes > maxResultBytes {
			return l.failure(tooLarge(e.field))
		}
	}
	return nil
}

func (r *run) report(l *link, step Step) {
	if r.watch.Step == nil {
		return
	}
	step.Filter, step.Path = l.Name, l.path
	if step.Err != nil {
		step.After = step.Before
	} else if !step.Dropped {
		step.After = r.doc.JSON()
	}
	r.watch.Step(step)
}

func (r *run) emit() *Error {
	for _, e := range r.exposures {
		if e.remainsIn(&r.doc) {
			return r.unlessDropped(e.refusal())
		}
	}
	r.resultBytes += len(r.doc.JSON())
	r.results = append(r.results, Result{Body: r.doc.JSON(), Delete: r.change.Deleted, Dropped: r.dropped, Change: r.change})
	return nil
}

func (r *run) maxValues() int { return cmp.Or(r.in.MaxValues, math.MaxInt32-1) }

// checkCount stops a filter whose values no document could hold, before they take many times their text's memory.
func (r *run) checkCount(source jsonedit.Path, values int) error {
	if values <= r.maxValues() {
		return nil
	}
	return fmt.Errorf("field %q would make more than %d values; raise sinkConfig.bulk.maxDocumentValues if that is meant", source, r.maxValues())
}
