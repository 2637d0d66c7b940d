package replay

import (
	"context"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/backlog"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stored"
)

// outlook is what later records did to the writes of several batches. Its zero value is empty.
type outlook struct {
	watch  recovery.Watch
	writes map[writeKey]*write
	// stale is set while some writes have not been looked into.
	stale bool
	// sent lists the writes that were sent, and unrestored the jobs that may be cleared only after Restore.
	sent       []*recovery.Write
	unrestored []remains
}

// write is a step's write to an id of the user's own.
type write struct {
	recovery.Write
	// blind is set if a later write to the id may have left Kafka unseen. It is judged when the job is
	// first made, since afterwards the document may be that of an earlier batch.
	blind bool
}

// writeKey names a step, each time that its job is made.
type writeKey struct {
	entry *backlog.Entry
	step  int
}

// writeOf watches the write of a job's step, unless it does so already. An indexer need not give the same write twice.
func (o *outlook) writeOf(j *job, step int, blind bool) *write {
	key, it := writeKey{j.entries[0], step}, j.steps[step].item
	whole := !it.Action.Merges() || it.Script != nil
	if w := o.writes[key]; w != nil && w.Whole == whole && w.Targets(it) {
		return w
	}
	w := &write{recovery.Write{Whole: whole, Gone: j.gone}, blind}
	if w.Whole {
		w.Fields = stored.LackingLarge(gjson.Parse(it.Body), gjson.Result{})
	} else {
		w.Fields = stored.Lacking(gjson.Parse(it.Body), gjson.Result{})
	}
	if o.writes == nil {
		o.writes = make(map[writeKey]*write)
	}
	o.writes[key], o.stale = w, true
	o.watch.Add(it, &w.Write)
	return w
}

func (o *outlook) update(ctx context.Context, kit *recovery.Kit) error {
	if !o.stale {
		return kit.CatchUp(ctx, &o.watch)
	}
	o.stale = false
	return kit.LookAhead(ctx, &o.watch, time.Time{}, nil)
}
