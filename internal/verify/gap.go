package verify

import (
	"cmp"
	"context"
	"slices"
	"unique"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/recovery"
)

// target tells one of a record's documents from the others.
type target struct {
	index   unique.Handle[string]
	ordinal int32
}

func targetOf(it *pipeline.Item) target { return target{unique.Make(it.Index), it.Ordinal} }

// gap is a run of records that lack the same documents.
type gap struct {
	Span
	targets []target
}

func compare(a, b Span) int { return cmp.Or(a.Compare(b.ID), cmp.Compare(a.First, b.First)) }

func (a *audit) noteGap(g gap) {
	if last := len(a.gaps) - 1; last < 0 || !slices.Equal(a.gaps[last].targets, g.targets) || !a.gaps[last].extend(g.Span) {
		a.gaps = append(a.gaps, g)
	}
}

// list adds gaps to the report's ranges.
func (a *audit) list(gaps []gap) {
	spans := a.report.MissingRanges
	for _, g := range gaps {
		spans = append(spans, g.Span)
	}
	slices.SortFunc(spans, compare)
	merged := spans[:0]
	for _, span := range spans {
		if len(merged) == 0 || !merged[len(merged)-1].extend(span) {
			merged = append(merged, span)
		}
	}
	a.report.MissingRanges, a.report.Truncated = merged[:min(len(merged), maxListed)], a.report.Truncated || len(merged) > maxListed
}

// repair sends the missing documents, and no others. The gaps are in order.
func (a *audit) repair(ctx context.Context, gaps []gap) error {
	source := &kafkaread.Source{Reader: a.kit.Reader}
	for _, g := range gaps {
		source.Ranges = append(source.Ranges, g.Range())
	}
	bar, end := a.kit.Begin("indexing what is missing", kafkaread.Total(source.Ranges))
	defer end()
	source.OnProgress = bar.Add
	lacking := a.kit.Only(func(it *pipeline.Item) bool {
		i, _ := slices.BinarySearchFunc(gaps, it.Record, func(g gap, record *pipeline.Record) int {
			return cmp.Or(g.Compare(kafkaread.IDAt(record.Position)), cmp.Compare(g.Last, record.Offset))
		})
		return slices.Contains(gaps[i].targets, targetOf(it))
	})
	return a.kit.Send(ctx, recovery.Delivery{Source: source, Transformer: lacking, OnFailure: func(*pipeline.Item) bool { return true }})
}
