package inspect

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"sync"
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

// sortAlike keeps apart documents whose time is in different fields, unless they are in one index.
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
			a.Partial = a.err.Error()
		}
		for _, note := range a.Notes {
			all.Notes = append(all.Notes, about+note)
		}
		if a.Partial != "" {
			all.Partial = strings.TrimPrefix(all.Partial+"; "+about+a.Partial, "; ")
		}
	}
	return all, nil
}

// copyOf tells a document from all others, whichever login found it.
func copyOf(scope *Bridge, doc Document) [3]string {
	return [3]string{scope.Engine.String(), doc.Index, doc.ID}
}

var errEnough = errors.New("enough documents")

// Search calls visit for each match, newest first.
func (all Pipelines) Search(ctx context.Context, search Search, visit func(Document) error) (found Found, err error) {
	scopes := all.scopes(sortAlike)
	if len(scopes) == 1 {
		return scopes[0].search(ctx, search, visit)
	}
	answers, feeds := make([]answer[int64], len(scopes)), make([]iter.Seq[Document], len(scopes))
	for i, scope := range scopes {
		feeds[i] = func(yield func(Document) bool) {
			own, err := scope.search(ctx, search, func(doc Document) error {
				if yield(doc) {
					return nil
				}
				return errEnough
			})
			if answers[i] = (answer[int64]{scope, own.Total, own.Caveats, err}); errors.Is(err, errEnough) {
				answers[i].err = nil
			}
		}
	}
	var (
		shown int
		last  Document
		seen  = map[[3]string]bool{} // at the time of last, where any repeat must come
	)
	for i, doc := range newestOf(feeds) {
		if !doc.Time.Equal(last.Time) {
			clear(seen)
		}
		if last = doc; seen[copyOf(scopes[i], doc)] {
			found.Total--
			continue
		}
		if err := visit(doc); err != nil {
			return found, err
		}
		if seen[copyOf(scopes[i], doc)], shown = true, shown+1; shown == search.Limit {
			break
		}
	}
	for _, a := range answers {
		found.Total += a.value
	}
	found.Caveats, err = combine(answers)
	return found, err
}

// newestOf merges feeds that are each newest first, and tells which one a document is from.
func newestOf(feeds []iter.Seq[Document]) iter.Seq2[int, Document] {
	type head struct {
		feed int
		doc  Document
		next func() (Document, bool)
	}
	return func(yield func(int, Document) bool) {
		var heads []*head
		for i, feed := range feeds {
			next, stop := iter.Pull(feed)
			defer stop()
			if doc, ok := next(); ok {
				heads = append(heads, &head{i, doc, next})
			}
		}
		for len(heads) > 0 {
			newest := slices.MaxFunc(heads, func(a, b *head) int { return a.doc.Time.Compare(b.doc.Time) })
			if !yield(newest.feed, newest.doc) {
				return
			}
			if doc, more := newest.next(); more {
				newest.doc = doc
			} else {
				heads = slices.DeleteFunc(heads, func(h *head) bool { return h == newest })
			}
		}
	}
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

// Statuses returns the Status of each pipeline.
func (all Pipelines) Statuses(ctx context.Context) (statuses []Status) {
	for _, a := range askEach(all, func(b *Bridge) (Status, Caveats, error) { return b.status(ctx), Caveats{}, nil }) {
		statuses = append(statuses, a.value)
	}
	return statuses
}
