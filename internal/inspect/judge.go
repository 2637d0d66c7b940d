package inspect

import (
	"fmt"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

func (q *inquiry) judge(steps []Step) (Outcome, string) {
	absent := q.absent()
	switch {
	case q.record == nil && len(steps) > 0:
		return steps[len(steps)-1].Outcome, "Kafka no longer has the record"
	case q.record == nil:
		return Unknown, "Kafka has no record there (it was deleted, compacted away or aborted, or is a transaction's marker), and no document names it in its provenance"
	case len(steps) > 0 && len(absent) == 0:
		return steps[0].Outcome, ""
	case !q.consumed():
		return NotConsumed, q.waitingFor()
	case len(absent) > 0:
		return q.judgeAbsent(absent[0])
	case len(q.others) > 0:
		return q.judgeOther(q.others[0])
	case len(q.items) > 0:
		return Deleted, fmt.Sprintf("it deletes document %s from %s", q.items[0].ID, q.items[0].Index)
	case q.record.Value == nil:
		return Skipped, "it is a tombstone"
	default:
		return Dropped, "under today's config a filter or the indexer gives it no document"
	}
}

// judgeOther explains a document that has the record's id and another's content.
func (q *inquiry) judgeOther(doc Document) (Outcome, string) {
	holds := fmt.Sprintf("document %s in %s holds ", doc.ID, doc.Index)
	if doc.Position == nil {
		return Superseded, holds + "something else: another message's text, or this one merged with it"
	}
	earlier := doc.Topic == q.at.Topic && doc.Partition == q.at.Partition && doc.Offset < q.at.Offset
	mustReplace := slices.ContainsFunc(q.items, func(it pipeline.Item) bool {
		return it.ID == doc.ID && it.Action == transform.ActionIndex && it.Version == nil
	})
	if earlier && mustReplace {
		return Missing, "it was consumed, but " + holds + "the earlier " + doc.Position.String()
	}
	return Superseded, holds + doc.Position.String()
}

func (q *inquiry) judgeAbsent(it pipeline.Item) (Outcome, string) {
	cause := it.Result.Cause
	switch {
	case q.Partial != "":
		return Unknown, "it was consumed, and may be in the part that was not searched"
	case it.Result.Verdict == pipeline.Blocked:
		return Unknown, "it was consumed, but cannot be read now: " + cause.Error()
	case cause != nil && q.DeadLetterTopic != "":
		return DeadLettered, fmt.Sprintf("today's config sends it to the topic %s: %s", q.DeadLetterTopic, cause.Reason)
	case cause != nil:
		return Missing, fmt.Sprintf("it was consumed and today's config refuses it (%s), but %s has no dead letter for it", cause.Reason, q.DeadLetterIndex)
	case it.ID == "" && !q.Provenance && len(it.Trace) == 0:
		return Unknown, "it was consumed, but the engine chose its id; set sinkConfig.provenance to true to find such records"
	case q.DeadLetterTopic != "" && it.Ordered:
		return Unknown, fmt.Sprintf("it was consumed and is not in %s; a later record may have deleted it, or it is in the dead-letter topic %s", it.Index, q.DeadLetterTopic)
	case q.DeadLetterTopic != "":
		return Unknown, fmt.Sprintf("it was consumed and is not in %s, so look for it in the dead-letter topic %s", it.Index, q.DeadLetterTopic)
	case it.Ordered:
		return Missing, fmt.Sprintf("it was consumed, but %s has no document %s; a later record may have deleted it", it.Index, it.ID)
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
