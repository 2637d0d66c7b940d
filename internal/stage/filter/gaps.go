package filter

import (
	"errors"
	"fmt"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/debezium"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

// A database change may have gaps in place of some values. No filter computes anything from a gap:
// what it would write becomes a gap as well. That is Unchanged if it depends on unchanged values
// alone, since the stored document then has the result, and otherwise Unknown.

// gapAware is a filter that reads values.
type gapAware interface {
	// passGap takes the place of apply if what the filter reads is a gap, and reports whether it did.
	passGap(r *run) (bool, error)
}

var _ = []gapAware{&appendFilter{}, &convertFilter{}, &derivation{}, &explodeFilter{}, &extraction{}, &jsonFilter{}, &keepFilter{}, &renameFilter{}}

// spare keeps an edit away from gaps.
func (r *run) spare(edit func(string) string) func(string) string {
	if !r.change.HasGaps {
		return edit
	}
	return func(value string) string {
		if debezium.IsGap(value) {
			return value
		}
		return edit(value)
	}
}

// gapAt returns the gap that a field is or lies in, and the field that holds it. It is "" for none.
func (r *run) gapAt(field jsonedit.Path) (holder jsonedit.Path, gap string) {
	names := field.Names()
	for n := range names {
		if holder = jsonedit.NewPath(names[:n+1]...); holder.HasWildcard() {
			break
		}
		if value, _ := r.doc.Get(holder); value == debezium.Unknown {
			return holder, value
		} else if debezium.IsGap(value) {
			return holder, debezium.Unchanged
		}
	}
	return jsonedit.Path{}, ""
}

// putGap is put for a gap. Added to a value that is known, it makes that unknown.
func (r *run) putGap(field jsonedit.Path, gap string, overwrite bool) error {
	if holder, old := r.gapAt(field); old != "" && (!overwrite || !holder.Equal(field)) {
		if gap == debezium.Unknown {
			return r.doc.Replace(holder, gap)
		}
		return nil
	}
	if old, _ := r.doc.Get(field); !overwrite && !isNone(old) {
		gap = debezium.Unknown
	}
	return r.doc.Replace(field, gap)
}

// readsOnlyUnchanged reports whether expressions give what they gave for the row's previous change.
func (r *run) readsOnlyUnchanged(reads [][]string, uses func(variable string) bool) bool {
	return !slices.ContainsFunc([]string{"$timestamp", "$offset", "$headers"}, uses) && !slices.ContainsFunc(reads, func(keys []string) bool {
		_, gap := r.gapAt(jsonedit.NewPath(keys...))
		return gap != debezium.Unchanged
	})
}

func (r *run) conditionUnchanged() bool {
	return !r.link.anyCondition(func(c *expression.Condition) bool { return !r.readsOnlyUnchanged(c.Reads(), c.Uses) })
}

// applyOverGaps runs the current filter on a document with gaps. undecided is its condition's
// error, if that reads one.
func (r *run) applyOverGaps(undecided error) error {
	f := r.link.filter
	if e := f.effect(); e.mustSucceed && !r.conditionUnchanged() {
		r.forgetUnhidden(f, e)
	}
	if aware, ok := f.(gapAware); ok {
		if passed, err := aware.passGap(r); passed {
			return err
		}
	}
	if undecided == nil {
		return f.apply(r)
	}
	switch f := f.(type) {
	case *keepFilter, *dedotFilter, *debeziumFilter:
		return f.apply(r)
	case *dropFilter, *failFilter, *explodeFilter:
		if r.change.Deleted {
			return nil
		}
		return fmt.Errorf("%w; %s", undecided, debezium.WholeRows)
	case *appendFilter:
		if old, _ := r.doc.Get(f.Field); isNone(old) && r.conditionUnchanged() && f.valueUnchanged(r) {
			return r.putGap(f.Field, debezium.Unchanged, true)
		}
	}
	for _, s := range f.effect().secrets {
		r.doc.UpdateTree(s.field, func(string) string { return debezium.Unknown })
	}
	for _, field := range f.effect().writes {
		if r.doc.Update(field, func(string) string { return debezium.Unknown }); !field.IsRoot() && !field.HasWildcard() {
			_ = r.putGap(field, debezium.Unknown, true) // the filter could not have written there either
		}
	}
	return nil
}

// forgetUnhidden is for a hiding filter that may not have run on the row's previous change, so that
// the stored document may have the plain value.
func (r *run) forgetUnhidden(f filter, e effect) {
	var fields []jsonedit.Path
	if keep, ok := f.(*keepFilter); ok {
		fields = slices.Clone(keep.Fields)
	}
	for _, s := range e.secrets {
		fields = append(fields, s.field)
	}
	forget := func(value string) string {
		if debezium.IsGap(value) {
			return debezium.Unknown
		}
		return value
	}
	for _, field := range fields {
		names := field.Names()
		for n := range names {
			r.doc.Update(jsonedit.NewPath(names[:n+1]...), forget)
		}
	}
}

func (d *derivation) passGap(r *run) (bool, error) {
	_, gap := r.gapAt(d.Field)
	if gap == "" || d.Target.IsRoot() {
		return gap != "", nil
	}
	return true, r.putGap(d.Target, gap, true)
}

func (f *convertFilter) passGap(r *run) (bool, error) {
	_, gap := r.gapAt(f.Field)
	return gap != "" || r.change.Partial && r.doc.Count(f.Field) == 0, nil // a default is not what the row had
}

func (f *jsonFilter) passGap(r *run) (bool, error) {
	_, gap := r.gapAt(f.Source)
	switch {
	case gap == "" || f.Target.Equal(f.Source):
		return gap != "", nil
	case f.Merge: // only the text tells the names of its fields
		return true, r.putGap(f.Source, debezium.Unknown, true)
	default:
		r.doc.Remove(f.Source)
		return true, r.putGap(f.Target, gap, f.Overwrite.covers(f.Target))
	}
}

func (f *renameFilter) passGap(r *run) (bool, error) {
	holder, gap := r.gapAt(f.Field)
	if gap == "" || holder.Equal(f.Field) {
		return false, nil
	}
	return true, r.putGap(f.Target, gap, f.Overwrite)
}

func (f *keepFilter) passGap(r *run) (bool, error) {
	kept := slices.Clone(f.Fields)
	for _, field := range f.Fields {
		if holder, gap := r.gapAt(field); gap != "" {
			kept = append(kept, holder)
		}
	}
	r.doc.Keep(kept)
	return true, nil
}

func (f *explodeFilter) passGap(r *run) (bool, error) {
	_, gap := r.gapAt(f.Source)
	if gap == "" && (!r.change.Partial || r.doc.Count(f.Source) > 0) {
		return false, nil
	}
	if r.in.Record.History {
		return true, nil
	}
	return true, fmt.Errorf("the change leaves out field %q, so its documents cannot be named; %s", f.Source, debezium.WholeRows)
}

func (f *appendFilter) passGap(r *run) (bool, error) {
	if r.link.late && r.doc.Count(f.Field) == 0 {
		return false, nil
	}
	holder, old := r.gapAt(f.Field)
	if old == "" || f.Overwrite && holder.Equal(f.Field) {
		if f.template == nil {
			return false, nil
		}
		if _, err := f.template.JSON(r.env()); !errors.Is(err, expression.ErrUnknown) {
			return false, nil
		}
	}
	if f.valueUnchanged(r) && (old == "" || r.conditionUnchanged()) {
		return true, r.putGap(f.Field, debezium.Unchanged, f.Overwrite)
	}
	return true, r.putGap(f.Field, debezium.Unknown, f.Overwrite)
}

func (f *appendFilter) valueUnchanged(r *run) bool {
	return f.template == nil || r.readsOnlyUnchanged(f.template.Reads(), f.template.Uses)
}
