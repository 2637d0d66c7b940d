package filter

import (
	"errors"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/debezium"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

type debeziumFilter struct {
	common
	Metadata jsonedit.Path `json:"metadata"`

	metadataFields []jsonedit.Path
}

func (f *debeziumFilter) prepare(problems *conf.Problems) {
	refuseWildcard(problems, "metadata", f.Metadata)
	// The other members repeat the row's values, beyond the reach of a later mask.
	for _, key := range []string{"op", "source", "ts_ms", "transaction"} {
		f.metadataFields = append(f.metadataFields, jsonedit.NewPath(key))
	}
}

func (f *debeziumFilter) apply(r *run) error {
	r.in.Record.Unwrap(&r.doc)
	metadata := f.metadataOf(r)
	change, err := r.in.Record.Open(&r.doc, r.in.Former)
	switch {
	case errors.Is(err, debezium.ErrNoRow):
		return errDropped
	case err != nil:
		return err
	case metadata != "" && !change.Flattened:
		if err := put(&r.doc, f.Metadata, metadata, false); err != nil {
			return err
		}
	}
	r.change = change
	return nil
}

// metadataOf returns the metadata of the envelope that is being filtered, or "" if none is wanted.
func (f *debeziumFilter) metadataOf(r *run) string {
	if f.Metadata.IsRoot() {
		return ""
	}
	r.scratch.CopyFrom(&r.doc)
	r.scratch.Keep(f.metadataFields)
	return r.scratch.JSON()
}

func (f *debeziumFilter) effect() effect {
	e := effect{writes: []jsonedit.Path{{}}}
	for _, envelope := range []jsonedit.Path{{}, jsonedit.NewPath("payload")} {
		member := func(key string) jsonedit.Path { return envelope.Join(jsonedit.NewPath(key)) }
		for _, key := range []string{"before", "after"} {
			e.moves = append(e.moves, move{from: member(key), how: moved}, move{from: member(key), how: decoded})
		}
		// MongoDB's connector repeats the row's values in these.
		for _, key := range []string{"updateDescription", "patch", "filter"} {
			e.moves = append(e.moves, move{from: member(key), how: computed})
		}
		for _, field := range f.metadataFields {
			if !f.Metadata.IsRoot() {
				e.moves = append(e.moves, move{from: envelope.Join(field), to: f.Metadata.Join(field), how: moved})
			}
		}
	}
	return e
}
