package inspect

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
)

// clock lists the fields that give a document's time. The first that it has counts.
type clock []string

// noTime explains a clock that does not cover all documents.
func noTime() string {
	return "set sinkConfig.provenance to true, or give messages a date field named " + strings.Join(timeFields(), ", ")
}

// clock returns the record's time, and then the message's own if the indices have one.
func (b *Bridge) clock(ctx context.Context) (clock, error) {
	field, err := query.DateField(ctx, b.Engine, b.Indices, timeFields()...)
	if field == "" {
		return clock{ownfield.Timestamp}, err
	}
	return clock{ownfield.Timestamp, field}, nil
}

// blind reports whether ordinary documents have no time at all.
func (b *Bridge) blind(c clock) bool { return len(c) == 1 && !b.Provenance && !b.Traced }

// within matches the documents that get a time in the period from field number i. A zero time leaves that end open.
func (c clock) within(i int, from, to time.Time) query.Clause {
	if from.IsZero() && to.IsZero() {
		return query.All(query.Exists(c[i]), c[:i].undated())
	}
	bounds := query.Clause{"format": "epoch_millis"}
	if !from.IsZero() {
		bounds["gte"] = from.UnixMilli()
	}
	if !to.IsZero() {
		bounds["lt"] = to.UnixMilli()
	}
	return query.All(query.Clause{"range": query.Clause{c[i]: bounds}}, c[:i].undated())
}

func (c clock) between(from, to time.Time) query.Clause {
	clauses := make([]query.Clause, len(c))
	for i := range c {
		clauses[i] = c.within(i, from, to)
	}
	return query.Any(clauses[0], clauses[1:]...)
}

func (c clock) undated() query.Clause {
	clauses := make([]query.Clause, len(c))
	for i, field := range c {
		clauses[i] = query.Not(query.Exists(field))
	}
	return query.All(clauses...)
}

// newestFirst sorts first by the field that ordinary documents have, lest rescues and dead letters lead.
func (b *Bridge) newestFirst(c clock) []query.Clause {
	var sort []query.Clause
	for _, field := range c {
		sort = append(sort, query.Clause{field: query.Clause{"order": "desc", "unmapped_type": "date", "numeric_type": "date"}})
	}
	if !b.Provenance && !b.Traced {
		slices.Reverse(sort)
	}
	return append(sort, query.Clause{ownfield.Offset: query.Clause{"order": "desc", "unmapped_type": "long"}})
}
