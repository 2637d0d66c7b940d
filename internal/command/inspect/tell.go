package inspect

import (
	"fmt"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/audit"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// tell puts the record's verdict in words, or says why it has none.
func (q *inquiry) tell(steps []Step) (Outcome, string) {
	switch {
	case q.record == nil && len(steps) > 0:
		return steps[len(steps)-1].Outcome, "Kafka no longer has the record"
	case q.record == nil:
		return Unknown, "Kafka has no record there (it was deleted, compacted away or aborted, or is a transaction's marker), and no document names it in its provenance"
	case !q.consumed() && len(steps) > 0 && len(q.own) >= len(q.writes()): // its commit is yet to come
		return steps[0].Outcome, ""
	case !q.consumed():
		return NotConsumed, q.waitingFor()
	case len(steps) > 0 && (q.account.Verdict == audit.Dropped || q.account.Verdict == audit.Unverifiable && len(q.own) >= len(q.writes())):
		return steps[0].Outcome, "" // provenance shows what no id can
	case q.unreadable() != nil:
		return Unknown, "it was consumed, but cannot be read now: " + q.unreadable().Error()
	case q.account.Topic == "":
		return Unknown, "it was consumed, and may be in the part that was not searched"
	case q.account.Verdict != audit.Dropped:
		return q.tellVerdict(q.evidence[slices.IndexFunc(q.evidence, func(e audit.Evidence) bool { return audit.RefOf(e.Item) == q.account.Ref })])
	case q.record.IsTombstone():
		return Skipped, "it is a tombstone"
	default:
		return Dropped, "under today's config a filter or the indexer gives it no document"
	}
}

// tellVerdict takes the evidence on the write that decided the verdict.
func (q *inquiry) tellVerdict(e audit.Evidence) (Outcome, string) {
	it, verdict := e.Item, q.account.Verdict
	document := fmt.Sprintf("document %s in %s", it.ID, it.Index)
	switch {
	case verdict == audit.Indexed && len(q.writes()) == 0:
		return Deleted, fmt.Sprintf("it deletes document %s from %s", it.ID, it.Index)
	case verdict == audit.Indexed:
		return Stored, ""
	case verdict == audit.Rescued:
		return Rescued, ""
	case verdict == audit.DeadLettered && q.DeadLetterTopic != "" && it.Result.Cause != nil:
		return DeadLettered, fmt.Sprintf("its letter is in the topic %s: %s", q.DeadLetterTopic, it.Result.Cause.Reason)
	case verdict == audit.DeadLettered && q.DeadLetterTopic != "":
		return DeadLettered, "its letter is in the topic " + q.DeadLetterTopic
	case verdict == audit.DeadLettered:
		return DeadLettered, ""
	case verdict == audit.Superseded && e.Found.Doc == nil:
		return Superseded, document + " is gone, and a later record has deleted it or written to it"
	case verdict == audit.Superseded:
		return Superseded, document + " holds another write to that id"
	case verdict == audit.Unverifiable && q.account.Doubt == audit.EngineID && !q.Provenance:
		return Unknown, "unverifiable: " + audit.EngineID.Explanation() + "; set sinkConfig.provenance to true to find such records"
	case verdict == audit.Unverifiable:
		return Unknown, "unverifiable: " + q.account.Doubt.Explanation()
	case verdict == audit.Duplicated:
		return Duplicated, it.Index + " has its document more than once; kebridge verify lists all such records"
	case verdict == audit.Stale:
		return Stale, fmt.Sprintf("an index behind %s keeps an older document %s; kebridge verify lists all such records", it.Index, it.ID)
	case it.Result.Cause != nil:
		return Missing, fmt.Sprintf("it was consumed and today's config refuses it (%s), but it has no dead letter", it.Result.Cause.Reason)
	case it.Action == transform.ActionDelete:
		return Missing, "it was consumed, but " + document + " is not deleted"
	case e.Found.Doc != nil:
		return Missing, "it was consumed, but " + document + " shows neither this write nor a later one"
	default:
		return Missing, fmt.Sprintf("it was consumed, but %s has no document for it; kebridge verify lists all such records", it.Index)
	}
}

func (q *inquiry) waitingFor() string {
	p := q.partition
	why := fmt.Sprintf("group %s is at offset %d", q.Group, p.Committed)
	if p.Committed < 0 {
		why = fmt.Sprintf("group %s has no commit in this partition", q.Group)
	}
	if stuck := stuckOf(p); stuck != nil {
		why += fmt.Sprintf(", and offset %d is stuck: %s", stuck.Offset, Joined(stuck.Reason, stuck.Remedy))
	}
	return why
}
