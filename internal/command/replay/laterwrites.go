package replay

import (
	"context"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/audit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/setaside"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// laterWrites is what later records did to the writes of several batches.
type laterWrites struct {
	watch *recovery.Watch
	// writes is in the order of their tickets.
	writes []*write
	byStep map[writeKey]*write
	// stale is set while some writes have not been looked into.
	stale bool
	// answered is the length of the watch when the writes got their answers.
	answered int
	// unrestored lists the jobs that may be cleared only once the later writes are applied again.
	unrestored []remains
}

// write is a step's write to an id of the user's own.
type write struct {
	audit.Answer
	// blind is set if a later write to the id may have left Kafka unseen. It is judged when the job is
	// first made, since afterwards the document may be that of an earlier batch.
	blind bool
	sent  bool
}

// writeKey names a step, each time that its job is made. An indexer need not give the same write twice.
type writeKey struct {
	entry              *setaside.Entry
	step               int
	index, id, routing string
	action             transform.Action
}

// writeOf asks about the write of a job's step, unless it has done so already.
func (l *laterWrites) writeOf(j *job, step int, deletes bool) *write {
	evidence := j.steps[step].evidence()
	it := evidence.Item
	key := writeKey{j.entries[0], step, strings.Clone(it.Index), strings.Clone(it.ID), strings.Clone(it.Routing), it.Action}
	if l.byStep[key] == nil {
		claim, w := evidence.ClaimAll(), &write{blind: j.gone && evidence.MayBeLater(deletes)}
		claim.Gone = j.gone
		l.watch.Ask(it, claim, audit.Ruling{}, int64(len(l.writes)))
		l.writes, l.byStep[key], l.stale = append(l.writes, w), w, true
	}
	return l.byStep[key]
}

func (l *laterWrites) update(ctx context.Context) error {
	look := l.watch.CatchUp
	if l.stale {
		look, l.stale = l.watch.LookAhead, false
	}
	if err := look(ctx); err != nil || l.answered == l.watch.Len() {
		return err
	}
	l.answered = l.watch.Len()
	return l.watch.Answers(func(q *audit.Question, answer audit.Answer) { l.writes[q.Ticket].Answer = answer })
}
