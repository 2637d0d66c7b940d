package filter

import (
	"fmt"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

// Limits on what explode makes of one message. A message past either fails.
const (
	maxResults     = 10_000
	maxResultBytes = 32 << 20
)

type explodeFilter struct {
	common
	optional
	Source jsonedit.Path `json:"source"`
}

// explosion is an array, and the document into whose field each element goes.
type explosion struct {
	array string
	field jsonedit.Path
	rest  jsonedit.Object
}

func (f *explodeFilter) prepare(problems *conf.Problems) {
	requireField(problems, "source", f.Source)
}

func (f *explodeFilter) apply(r *run) error {
	array, err := r.doc.Get(f.Source)
	switch {
	case err != nil:
		return err
	case isNone(array):
		return f.missing(f.Source)
	case !jsonedit.IsArray(array):
		return nil // one value is one document already
	}
	count := 0
	for range jsonedit.Elements(array) {
		count++
	}
	if count == 0 {
		return nil
	}
	r.doc.Update(f.Source, func(string) string { return "0" })
	// The documents take the place of this one. What an earlier explode copied stays counted.
	documents, size := max(r.exploded, 1)+count-1, r.explodedBytes+count*len(r.doc.JSON())+len(array)
	if documents > maxResults {
		return fmt.Errorf("field %q would make %d documents of one message, and the limit is %d", f.Source, documents, maxResults)
	}
	if size > maxResultBytes {
		return tooLarge(f.Source)
	}
	r.exploded, r.explodedBytes = documents, size
	r.explosion = &explosion{array: array, field: f.Source}
	r.explosion.rest.CopyFrom(&r.doc)
	return nil
}

func tooLarge(field jsonedit.Path) error {
	return fmt.Errorf("field %q would make more than %d MiB of documents of one message; exclude large fields first", field, maxResultBytes>>20)
}

func (f *explodeFilter) effect() effect { return within(moved, f.Source) }
