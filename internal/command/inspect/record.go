package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/audit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// RecordStatus is what became of one record.
type RecordStatus struct {
	Pipeline string `json:"pipeline,omitempty"`
	Position
	Outcome Outcome `json:"outcome"`
	// Why is empty where the record's places say it all.
	Why string `json:"why,omitempty"`
}

// Pending reports whether the record is still to come.
func (f RecordStatus) Pending() bool { return f.Outcome == NotProduced || f.Outcome == NotConsumed }

// Troubling reports whether the record is not known to be as it should be.
func (f RecordStatus) Troubling() bool {
	return slices.Contains([]Outcome{Missing, Stale, Duplicated, Unknown}, f.Outcome)
}

// maxCopies bounds the documents of one record that are looked at.
const maxCopies = 1000

// inquiry is the search for one record's documents.
type inquiry struct {
	*Bridge
	at        transform.Position
	partition kafkaread.Partition
	// record is nil if Kafka no longer has it. items are what today's config makes of it.
	record *flow.Record
	items  []flow.Item

	// account is the audit's, and evidence what it went by. They are unset for a record that is gone or not consumed.
	account  recovery.Account
	evidence []audit.Evidence
	// own are the record's documents.
	own []Document
	Caveats
}

// follow reads a record from Kafka, accounts for it as verify does, and looks for its documents.
func (b *Bridge) follow(ctx context.Context, at transform.Position) (Timeline, error) {
	q, status := &inquiry{Bridge: b, at: at}, &RecordStatus{Position: Position(at)}
	if err := q.read(ctx); err != nil {
		return Timeline{}, err
	}
	if at.Offset >= q.partition.End {
		status.Outcome, status.Why = NotProduced, fmt.Sprintf("the partition's next offset is %d", q.partition.End)
		return Timeline{Steps: []Step{}, Record: status}, nil
	}
	if q.record != nil && q.consumed() && q.unreadable() == nil {
		if err := q.absorb(q.examine(ctx)); kafkaread.IsDenied(err) {
			q.lack(err.Error())
		} else if err != nil {
			return Timeline{}, err
		}
	}
	if err := q.search(ctx); err != nil {
		return Timeline{}, err
	}
	advice := b.adviser()
	for i := range q.own {
		advice.complete(ctx, &q.own[i].Place)
	}
	steps := stepsOf(q.own)
	if status.Outcome, status.Why = q.tell(steps); status.Troubling() {
		b.noteClosed(ctx, b.everywhere(), &q.Caveats)
	}
	switch status.Outcome {
	case Missing, Stale, Duplicated:
		q.Next = AddAdvice(q.Next, b.advise("List all such records", "verify"))
	case NotConsumed:
		q.Next = AddAdvice(q.Next, b.advise("See whether the bridge is running, and how far it has got", "status"))
	default:
	}
	if q.record != nil {
		if len(steps) == 0 {
			steps = append(steps, Step{Message: q.message(), Outcome: status.Outcome})
		}
		if inKafka := q.message(); !b.ValuesHidden {
			if steps[0].Withheld = inKafka.Withheld; steps[0].Key == "" {
				steps[0].Key, steps[0].KeyIsBase64 = inKafka.Key, inKafka.KeyIsBase64
			}
		}
	}
	return Timeline{Steps: steps, Record: status, Caveats: q.Caveats}, nil
}

func (q *inquiry) examine(ctx context.Context) error {
	bridge, err := q.Recovery()
	if err != nil {
		return err
	}
	exam := bridge.Examine([]kafkaread.Partition{q.partition}, false, func(account recovery.Account) { q.account = account })
	defer exam.Close()
	exam.OnEvidence = func(e audit.Evidence) { q.evidence = append(q.evidence, e) }
	exam.Watch.Since = time.UnixMilli(0) // the write that won may be an older one of another partition
	if err := exam.Add(ctx, q.record, 0); err != nil {
		return err
	}
	return exam.Finish(ctx)
}

// unreadable is nil unless the record cannot be routed now.
func (q *inquiry) unreadable() error {
	if len(q.items) > 0 && q.items[0].Result.Verdict == pipeline.Blocked {
		return q.items[0].Result.Cause
	}
	return nil
}

func (q *inquiry) read(ctx context.Context) error {
	reader, err := q.Kafka()
	if err != nil {
		return err
	}
	partitions, err := reader.Partitions(ctx, q.at.Topic)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(partitions, func(p kafkaread.Partition) bool { return p.Partition == q.at.Partition })
	if len(partitions) == 0 {
		return UsageError("Kafka has no topic named " + q.at.Topic)
	} else if i < 0 {
		return UsageError(fmt.Sprintf("%s has the partitions 0 to %d", q.at.Topic, len(partitions)-1))
	}
	q.partition = partitions[i]
	record, err := reader.Record(ctx, q.at)
	if errors.Is(err, kafkaread.ErrGone) {
		return nil
	} else if err != nil {
		return err
	}
	router, err := q.Router()
	if err != nil {
		return err
	}
	q.record, q.items = &record, router.AppendItems(ctx, nil, &record)
	return nil
}

func (q *inquiry) consumed() bool { return q.at.Offset < q.partition.Committed }

// writes returns the items that should have left a document.
func (q *inquiry) writes() []flow.Item {
	return slices.DeleteFunc(slices.Clone(q.items[:min(len(q.items), maxCopies)]), func(it flow.Item) bool {
		return it.Action == transform.ActionDelete
	})
}

func (q *inquiry) targets() (indices []string) {
	for _, it := range q.writes() {
		if it.Result.Cause == nil && !slices.Contains(indices, it.Index) {
			indices = append(indices, it.Index)
		}
	}
	return indices
}

// search looks by provenance everywhere, and by id where the record belongs.
func (q *inquiry) search(ctx context.Context) error {
	here := []query.Clause{query.Phrase(ownfield.Topic, q.at.Topic), query.Term(ownfield.Partition, q.at.Partition), query.Term(ownfield.Offset, q.at.Offset)}
	if q.record != nil && !q.record.Timestamp.IsZero() {
		here = append(here, query.Term(ownfield.Timestamp, q.record.Timestamp.UnixMilli())) // not a recreated topic's
	}
	requests := []query.Request{{Indices: append(q.everywhere(), q.targets()...), Query: q.ours(here...)}}
	for _, index := range q.targets() {
		var ids []string
		for _, it := range q.writes() {
			if it.Index == index && it.ID != "" {
				ids = append(ids, it.ID)
			}
		}
		requests = append(requests, query.Request{Indices: []string{index}, Query: query.IDs(ids...)})
	}
	for _, request := range requests {
		request.Limit = maxCopies
		page, err := q.keep(query.Search(ctx, q.Engine, request))
		if err != nil {
			return err
		}
		for _, hit := range page.Hits {
			q.take(hit)
		}
	}
	for _, l := range q.topicLetters(ctx, &q.Caveats) {
		if *l.Position == Position(q.at) && (q.record == nil || l.Time.Equal(printable(q.record.Timestamp))) {
			q.own = append(q.own, l.Document)
		}
	}
	return nil
}

// take keeps a document that names the record, or that has no provenance and shows its write.
func (q *inquiry) take(hit query.Hit) {
	doc := documentOf(hit)
	if doc.Position == nil && slices.ContainsFunc(q.evidence, func(e audit.Evidence) bool {
		return e.Found.State == stored.InPlace && e.Found.Doc != nil && stored.Same(*e.Found.Doc, hit)
	}) {
		doc.Position, doc.Time = new(Position(q.at)), printable(q.record.Timestamp)
	}
	known := slices.ContainsFunc(q.own, func(d Document) bool { return d.Index == doc.Index && d.ID == doc.ID })
	if !known && doc.Position != nil && *doc.Position == Position(q.at) {
		q.own = append(q.own, doc)
	}
}

// message describes a record that has no document, with no value that the filters hide.
func (q *inquiry) message() Message {
	m := Message{Position: new(Position(q.at)), Time: printable(q.record.Timestamp)}
	var body string
	if !q.ValuesHidden {
		m.setRecord(q.record.Plain())
		body = asBody(q.record.Value)
	}
	if len(q.items) > 0 {
		if m.Trace = q.items[0].Trace; q.items[0].Body != "" {
			body = q.items[0].Body
		}
		if !q.ValuesHidden {
			m.Key, m.KeyIsBase64 = asText(q.items[0].Key)
		}
	}
	m.Bytes = int64(len(q.record.Value))
	if m.setBody(body); q.record.IsTombstone() {
		m.Summary = "(a tombstone)"
	} else if body == "" && q.ValuesHidden {
		m.Summary = notShown
	}
	return m
}
