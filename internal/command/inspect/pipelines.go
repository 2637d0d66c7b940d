package inspect

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Pipelines answers for one or more pipelines at once. Those that share an Engine are searched together,
// so that an index which they share counts once.
type Pipelines []*Bridge

// maxNameBytes keeps the indices of one search within the engine's limit on a URL.
const maxNameBytes = 3000

// scopes joins each pipeline to the first one that can be searched with it.
func (all Pipelines) scopes(alike func(scope, b *Bridge) bool) (scopes []*Bridge) {
	for _, b := range all {
		i := slices.IndexFunc(scopes, func(scope *Bridge) bool {
			return scope.Engine == b.Engine && alike(scope, b) && len(strings.Join(scope.with(b).everywhere(), ",")) < maxNameBytes
		})
		if i < 0 {
			scopes = append(scopes, b)
		} else {
			scopes[i] = scopes[i].with(b)
		}
	}
	return scopes
}

// sortAlike keeps apart documents that have provenance from those that have none, unless they are in one index.
func sortAlike(scope, b *Bridge) bool {
	return (scope.Provenance || scope.Traced) == (b.Provenance || b.Traced) ||
		slices.ContainsFunc(b.Indices, func(name string) bool { return slices.Contains(scope.Indices, name) })
}

// with returns a Bridge that searches the other's documents too. It is not for questions to Kafka.
func (b *Bridge) with(other *Bridge) *Bridge {
	both := *b
	both.Name, both.joined, both.Indices = b.Name+", "+other.Name, append(b.members(), other), union(b.Indices, other.Indices)
	both.Provenance, both.Traced, both.KeyWithheld = b.Provenance || other.Provenance, b.Traced || other.Traced, b.KeyWithheld || other.KeyWithheld
	both.DeadLetterTopic = joinNames(b.DeadLetterTopic, other.DeadLetterTopic)
	return &both
}

// members lists the pipelines that b searches.
func (b *Bridge) members() []*Bridge {
	if b.joined == nil {
		return []*Bridge{b}
	}
	return slices.Clip(b.joined)
}

// union keeps the order, and leaves out empty names.
func union(lists ...[]string) (names []string) {
	for _, name := range slices.Concat(lists...) {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func joinNames(a, b string) string {
	return strings.Join(union(strings.Split(a, ", "), strings.Split(b, ", ")), ", ")
}

// answer is one scope's part of an answer.
type answer[T any] struct {
	scope *Bridge
	value T
	Caveats
	err error
}

func askEach[T any](scopes []*Bridge, question func(*Bridge) (T, Caveats, error)) []answer[T] {
	answers := make([]answer[T], len(scopes))
	var asking sync.WaitGroup
	for i, scope := range scopes {
		a := &answers[i]
		a.scope = scope
		asking.Go(func() { a.value, a.Caveats, a.err = question(scope) })
	}
	asking.Wait()
	return answers
}

// combine fails only if no scope has an answer. One that failed makes the answer partial, and one
// to which the question cannot be put gets a note.
func combine[T any](answers []answer[T]) (all Caveats, err error) {
	if len(answers) == 1 || !slices.ContainsFunc(answers, func(a answer[T]) bool { return a.err == nil }) {
		return answers[0].Caveats, answers[0].err
	}
	for _, a := range answers {
		about := "pipeline " + a.scope.Name + ": "
		if errors.As(a.err, new(UsageError)) {
			a.Notes = []string{"left out: " + a.err.Error()}
		} else if a.err != nil {
			a.Partial, a.Next = a.err.Error(), []Advice{a.scope.checkServers()}
		}
		for _, note := range a.Notes {
			all.Notes = append(all.Notes, about+note)
		}
		if all.Next = AddAdvice(all.Next, a.Next...); a.Partial != "" {
			all.lack(about + a.Partial)
		}
	}
	return all, nil
}

// copyOf tells a document from all others, whichever login found it.
func copyOf(scope *Bridge, doc Document) [3]string {
	return [3]string{scope.Engine.String(), doc.Index, doc.ID}
}

// Document returns one document, from the pipelines' indices only.
func (all Pipelines) Document(ctx context.Context, index, id string) (Document, error) {
	var failure error
	for _, scope := range all.scopes(sortAlike) {
		doc, err := scope.document(ctx, index, id)
		if err == nil {
			return doc, nil
		} else if !errors.Is(err, ErrNoDocument) {
			failure = err
		}
	}
	return Document{}, cmp.Or(failure, ErrNoDocument)
}

// Statuses returns the Status of each pipeline, from the servers that are named.
func (all Pipelines) Statuses(ctx context.Context, from Servers) (statuses []Status) {
	for _, a := range askEach(all, func(b *Bridge) (Status, Caveats, error) { return b.status(ctx, from), Caveats{}, nil }) {
		statuses = append(statuses, a.value)
	}
	return statuses
}

// Whole returns all of a document's message. Of a dead letter that keeps only the beginning, it asks Kafka for the rest.
func (all Pipelines) Whole(ctx context.Context, doc Document) ([]byte, error) {
	if !doc.Cut {
		return doc.value, nil
	}
	i := slices.IndexFunc(all, func(b *Bridge) bool { return b.Group == doc.group })
	if i < 0 || all[i].ValuesHidden || doc.Position == nil {
		return nil, UsageError("only Kafka has the whole message, with the values that filters hide")
	}
	reader, err := all[i].Kafka()
	if err != nil {
		return nil, err
	}
	record, err := reader.Record(ctx, transform.Position(*doc.Position))
	if err == nil && !doc.Time.IsZero() && !record.Timestamp.Equal(doc.Time) { // the topic was made anew
		return nil, kafkaread.ErrGone
	}
	return record.Value, err
}
