package filter

import (
	"errors"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/jsonscan"
)

var (
	errNoEnvelope = errors.New("the message is not a Debezium change of a row: it has no op of c, r, u or d; drop heartbeats and schema changes first")
	errTruncate   = errors.New("the table was truncated, which is not passed on; empty the index yourself")
	errNoRow      = errors.New("the change has no row in after; have the connector capture whole rows")
)

type debeziumFilter struct {
	common
	Metadata jsonedit.Path `json:"metadata"`

	metadataFields []jsonedit.Path
}

func (f *debeziumFilter) prepare(_ expression.Scope, problems *conf.Problems) {
	refuseWildcard(problems, "metadata", f.Metadata)
	// The other members repeat the row's values, beyond the reach of a later mask.
	for _, key := range []string{"op", "source", "ts_ms", "transaction"} {
		f.metadataFields = append(f.metadataFields, jsonedit.NewPath(key))
	}
}

func (f *debeziumFilter) apply(r *run) error {
	if payload := r.doc.Member("payload"); jsonedit.IsObject(payload) && r.doc.Member("op") == "" {
		r.doc.Reset(payload)
	}
	var row string
	op := jsonedit.Text(r.doc.Member("op"))
	switch op {
	case "c", "r", "u":
		if row = rowOf(r.doc.Member("after")); row == "" {
			return errNoRow
		}
	case "d":
		if row = rowOf(r.doc.Member("before")); row == "" {
			row = "{}" // the record's key still names the row
		}
	case "t":
		return errTruncate
	default:
		return errNoEnvelope
	}
	var metadata string
	if !f.Metadata.IsRoot() {
		r.doc.Keep(f.metadataFields)
		metadata = r.doc.JSON()
	}
	r.doc.Reset(row)
	if metadata != "" {
		if err := put(&r.doc, f.Metadata, metadata, false); err != nil {
			return err
		}
	}
	r.deletes = op == "d"
	return nil
}

// rowOf returns a row, which the MongoDB connector sends as text, or "" if the value is none.
func rowOf(value string) string {
	if jsonedit.IsObject(value) {
		return value
	}
	row, _, _ := jsonscan.Object(jsonedit.Text(value)) // empty on an error
	return row
}

func (f *debeziumFilter) effect() effect {
	var rows []move
	for _, row := range [][]string{{"before"}, {"after"}, {"payload", "before"}, {"payload", "after"}} {
		rows = append(rows, move{from: jsonedit.NewPath(row...)})
	}
	return effect{writes: []jsonedit.Path{{}}, moves: rows, origins: func(s secret) (origins []secret) {
		for _, row := range rows {
			origins = slices.Concat(origins, s.movedFrom(row.from, row.to), s.parsedFrom(row.from, row.to))
		}
		return origins
	}}
}
