// Package filter runs the chain of filters under transformConfig.filters: a message goes in, and
// none, one or several bodies come out. docs/filters.md describes each filter.
//
// Fields that no filter touches keep their bytes and their order. A value that the chain masks or
// removes is in no result, whichever filter fails, and no error quotes a message.
package filter

import (
	"fmt"
	"slices"
	"sync"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/debezium"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Chain is a compiled list of filters. It is safe for concurrent use. The zero Chain is empty.
type Chain struct {
	// filters has them all, with those of blocks and of withOnFailure, in the order in which they can run.
	filters []filter
	first   *link
	// secrets are the parts of a message that the chain hides.
	secrets []secret
	runs    *sync.Pool
	// opens is set if there is a debezium filter, and drops if there is a drop filter.
	opens, drops bool
}

// Result is one document that a message became.
type Result struct {
	// Body is a JSON object on one line.
	Body string
	// Delete is set for a Debezium delete. Body is then the row as it was, which may be only its key.
	Delete bool
	// Dropped is set where a drop filter was passed over for a delete, or because of Input.PastDrops.
	Dropped bool
	// Change is the database change that Body was made from.
	Change debezium.Change
}

// Input is a message, and what else the router knows of it.
type Input struct {
	Message transform.Message
	Record  debezium.Record
	// Change is that of a flattened record.
	Change debezium.Change
	// PastDrops takes a message through the rest of the chain when a drop filter matches, as a delete always is.
	PastDrops bool
	// Former has an update read as the delete of the row as it was.
	Former bool
	// MaxValues, unless it is 0, is the most values that a filter may make of one text.
	MaxValues int
}

// Watcher is told what a chain does, on the goroutine that calls ApplyTo. Each callback is optional.
type Watcher struct {
	// Ignored gets each failure that ignoreFailure passes over.
	Ignored func(*Error)
	// Step gets each filter's effect. Its bodies hold values that later filters hide.
	Step func(Step)
}

// Step is the effect of one filter. An explode has one for each document that it makes.
type Step struct {
	// Filter is the filter's name, and Path its place in the config, such as filters[2].
	Filter, Path string
	// Skipped is set when the filter's condition did not hold.
	Skipped bool
	// Dropped is set when the filter dropped the message. After is then empty.
	Dropped bool
	// Err is the filter's failure, whether or not the chain recovered from it.
	Err *Error
	// Before and After are the body.
	Before, After string
}

// Error is the failure of one filter. Its text never quotes the message.
type Error struct {
	// Filter is the filter's name, which is its type unless the config gives one.
	Filter string
	// Path is its place in the config, such as filters[0].withOnFailure[1].
	Path string
	// Err is the cause.
	Err error
}

func (e *Error) Error() string { return fmt.Sprintf("filter %q (%s): %v", e.Filter, e.Path, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

// UnmarshalJSON compiles the filters array. Its error lists every mistake with its path.
func (c *Chain) UnmarshalJSON(data []byte) error {
	var problems conf.Problems
	main := compileList(data, site{path: "filters"}, &problems)
	if len(problems) > 0 {
		return problems
	}
	filters := withHandlers(main)
	noteEffects(filters)
	*c = Chain{filters: filters, first: connect(main, nil), runs: &sync.Pool{New: func() any { return new(run) }}}
	c.opens, c.drops = slices.ContainsFunc(filters, is[*debeziumFilter]), slices.ContainsFunc(filters, is[*dropFilter])
	for _, f := range slices.Backward(filters) {
		c.secrets = f.settings().secretsBefore(c.secrets)
	}
	return nil
}

// withHandlers puts each withOnFailure chain after the last filter whose failure it may handle.
func withHandlers(filters []filter) (all []filter) {
	for i := 0; i < len(filters); i++ {
		f := filters[i]
		all = append(all, f)
		if block, ok := f.(*blockFilter); ok {
			all, i = append(all, withHandlers(block.members)...), i+len(block.members)
		}
		all = append(all, withHandlers(f.settings().onFailure)...)
	}
	return all
}

// Len counts the filters, at any depth.
func (c *Chain) Len() int { return len(c.filters) }

// ApplyTo filters a message and appends what it becomes to out: nothing if it is dropped, and several
// results if it is exploded. If it fails, out is returned as it was, with an *Error.
// A tombstone has nothing to filter, and gives one Result with an empty Body. A change's gaps stay in each Body.
func (c *Chain) ApplyTo(in *Input, watch Watcher, out []Result) ([]Result, error) {
	if c.first == nil || in.Message.Body.Raw == "" {
		return append(out, Result{Body: in.Message.Body.Raw, Delete: in.Change.Deleted, Change: in.Change}), nil
	}
	r := c.runs.Get().(*run)
	defer c.runs.Put(r)
	r.begin(in, watch)
	if c.opens && !in.Record.History && (in.Former || r.in.Record.IsDelete(&r.doc)) {
		r.in.PastDrops = true
	}
	if err := r.follow(c.first); err != nil {
		return out, err
	}
	return append(out, r.results...), nil
}
