package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Fate is what became of one record.
type Fate struct {
	Position
	Outcome Outcome `json:"outcome"`
	// Why is empty where the record's places say it all.
	Why string `json:"why,omitempty"`
}

// Pending reports whether the record is still to come.
func (f Fate) Pending() bool { return f.Outcome == NotProduced || f.Outcome == NotConsumed }

// maxCopies bounds the documents of one record that are looked at.
const maxCopies = 1000

// inquiry is the search for one record's documents.
type inquiry struct {
	*Bridge
	at        transform.Position
	partition kafkaread.Partition
	// record is nil if Kafka no longer has it. items are what today's config makes of it.
	record *pipeline.Record
	items  []pipeline.Item

	// own are the record's documents, and others those that have its ids but another record's provenance.
	own, others []Document
	Caveats
}

// follow reads a record from Kafka, works out its documents as the bridge does, and looks for them.
func (b *Bridge) follow(ctx context.Context, at transform.Position) (Timeline, error) {
	q, fate := &inquiry{Bridge: b, at: at}, &Fate{Position: Position(at)}
	if err := q.read(ctx); err != nil {
		return Timeline{}, err
	}
	if at.Offset >= q.partition.End {
		fate.Outcome, fate.Why = NotProduced, fmt.Sprintf("the partition's next offset is %d", q.partition.End)
		return Timeline{Steps: []Step{}, Fate: fate}, nil
	}
	err := q.search(ctx)
	if err == nil && q.consumed() && len(q.absent())+len(q.others) > 0 {
		// What was committed a moment ago may not be searchable yet. A login may lack the right to hurry that.
		_ = query.Refresh(ctx, b.Engine, append(q.targets(), b.letterIndices()...)...)
		err = q.search(ctx)
	}
	if err != nil {
		return Timeline{}, err
	}
	steps := stepsOf(q.own)
	fate.Outcome, fate.Why = q.judge(steps)
	if q.record != nil {
		if len(steps) == 0 {
			steps = append(steps, Step{Message: q.message(), Outcome: fate.Outcome})
		}
		if !b.ValuesHidden && steps[0].Key == "" {
			steps[0].Key = q.message().Key
		}
	}
	return Timeline{Steps: steps, Fate: fate, Caveats: q.Caveats}, nil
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
func (q *inquiry) writes() []pipeline.Item {
	return slices.DeleteFunc(slices.Clone(q.items[:min(len(q.items), maxCopies)]), func(it pipeline.Item) bool {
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
	here := []query.Clause{query.Term(ownfield.Topic, q.at.Topic), query.Term(ownfield.Partition, q.at.Partition), query.Term(ownfield.Offset, q.at.Offset)}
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
	q.own, q.others, q.Caveats = nil, nil, Caveats{}
	for _, request := range requests {
		request.Limit = maxCopies
		page, err := q.keep(query.Search(ctx, q.Engine, request))
		if err != nil {
			return err
		}
		for _, hit := range page.Hits {
			q.take(documentOf(hit), request.Indices)
		}
	}
	return nil
}

// take files a document. Under an id of the user's own and without provenance, one is the record's
// only if the record was consumed and the text is the same.
func (q *inquiry) take(doc Document, searched []string) {
	if slices.ContainsFunc(q.own, func(d Document) bool { return d.Index == doc.Index && d.ID == doc.ID }) {
		return
	}
	if doc.Position == nil && q.consumed() && slices.ContainsFunc(q.items, func(it pipeline.Item) bool {
		return it.ID == doc.ID && it.Index == searched[0] && sameJSON(it.Body, string(doc.Body))
	}) {
		doc.Position, doc.Time = new(Position(q.at)), printable(q.record.Timestamp)
	}
	if doc.Position != nil && *doc.Position == Position(q.at) {
		q.own = append(q.own, doc)
	} else {
		q.others = append(q.others, doc)
	}
}

// absent returns the writes that have left no sign.
func (q *inquiry) absent() []pipeline.Item {
	docs, targets := slices.Concat(q.own, q.others), q.targets()
	return slices.DeleteFunc(q.writes(), func(it pipeline.Item) bool {
		return slices.ContainsFunc(docs, func(doc Document) bool {
			if doc.Outcome == DeadLettered {
				return doc.Target == it.Index || doc.Target == ""
			}
			// An alias or a data stream has other names behind it, and then the id must do.
			return (it.ID == "" || doc.ID == it.ID) && (doc.Index == it.Index || !slices.Contains(targets, doc.Index))
		})
	})
}

// message describes a record that has no document, with no value that the filters hide.
func (q *inquiry) message() Message {
	m := Message{Position: new(Position(q.at)), Time: printable(q.record.Timestamp)}
	var body string
	if !q.ValuesHidden {
		m.Key, body = string(q.record.Key), asBody(q.record.Value)
	}
	if len(q.items) > 0 {
		if m.Trace = q.items[0].Trace; q.items[0].Body != "" {
			body = q.items[0].Body
		}
		if !q.ValuesHidden {
			m.Key = string(q.items[0].Key)
		}
	}
	if m.setBody(body); q.record.Value == nil {
		m.Summary = "(a tombstone)"
	} else if body == "" && q.ValuesHidden {
		m.Summary = "(not shown, since filters hide values)"
	}
	return m
}
