package recovery

import (
	"context"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/audit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
)

// guess has a record looked for where the stand-in puts it, unless that tells nothing.
func (e *Examination) guess(ctx context.Context, record *flow.Record, tag int64) error {
	items := e.StandIn.AppendItems(ctx, nil, record)
	if len(items) == 0 || slices.ContainsFunc(items, func(it flow.Item) bool { return it.Ordered || it.Result.Verdict == pipeline.Blocked }) {
		return e.route(ctx, record, tag)
	}
	if !e.guessed.add(routed{items, tag}) {
		return nil
	}
	return e.lookUpGuesses(ctx)
}

// lookUpGuesses accounts for a record if each of its messages has a document or a dead letter. It leaves the others to the indexer.
func (e *Examination) lookUpGuesses(ctx context.Context) error {
	return e.gatherEvidence(ctx, &e.guessed, func(evidence []audit.Evidence, tag int64) error {
		record, unseen := evidence[0].Item.Record, make(map[int32]bool)
		for _, ev := range evidence {
			unseen[ev.Item.Part] = true
		}
		evidence = slices.DeleteFunc(evidence, func(ev audit.Evidence) bool { return ev.Found.State != stored.InPlace && !ev.Lettered })
		for _, ev := range evidence {
			delete(unseen, ev.Item.Part)
		}
		if len(unseen) > 0 {
			return e.route(ctx, record, tag)
		}
		e.account(evidence, tag)
		return nil
	})
}
