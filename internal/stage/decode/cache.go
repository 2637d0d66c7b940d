package decode

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// maxKnown and maxUnknown bound a cache. They are apart so that junk ids evict no schema.
	maxKnown   = 4096
	maxUnknown = 4096
	// unknownFor is how long the registry's "no such schema" is believed.
	unknownFor = 5 * time.Second
)

// cache remembers the registry's answers, and asks once however many callers wait. The zero value is ready.
type cache[K comparable, V any] struct {
	mu      sync.RWMutex
	known   map[K]V
	unknown map[K]refusal
	asking  map[K]*question[V]
}

type refusal struct {
	err   error
	until time.Time
}

type question[V any] struct {
	answered chan struct{}
	value    V
	err      error
}

func (c *cache[K, V]) peek(key K) (value V, found bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	value, found = c.known[key]
	return value, found
}

// get returns an error that is either ErrUnknownSchema or ErrUnavailable.
func (c *cache[K, V]) get(ctx context.Context, key K, ask func() (V, error)) (V, error) {
	value, found := c.peek(key)
	if found {
		return value, nil
	}

	c.mu.Lock()
	value, found = c.known[key]
	refused, q := c.unknown[key], c.asking[key]
	switch {
	case found:
		c.mu.Unlock()
		return value, nil
	case time.Now().Before(refused.until):
		c.mu.Unlock()
		return value, refused.err
	case q != nil:
		c.mu.Unlock()
		select {
		case <-q.answered:
			return q.value, q.err
		case <-ctx.Done():
			return value, fmt.Errorf("%w: %w", ErrUnavailable, ctx.Err())
		}
	}
	q = &question[V]{answered: make(chan struct{})}
	c.asking = put(c.asking, key, q, len(c.asking)+1)
	c.mu.Unlock()

	q.value, q.err = ask()
	if q.err != nil && !errors.Is(q.err, ErrUnknownSchema) && !errors.Is(q.err, ErrUnavailable) {
		q.err = fmt.Errorf("%w: %w", ErrUnavailable, q.err)
	}
	c.settle(key, q)
	return q.value, q.err
}

func (c *cache[K, V]) settle(key K, q *question[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case q.err == nil:
		c.known = put(c.known, key, q.value, maxKnown)
	case errors.Is(q.err, ErrUnknownSchema):
		c.unknown = put(c.unknown, key, refusal{q.err, time.Now().Add(unknownFor)}, maxUnknown)
	}
	delete(c.asking, key)
	close(q.answered)
}

// put adds an entry. A full map gives up an arbitrary one, which spares the hits all bookkeeping.
func put[K comparable, V any](m map[K]V, key K, value V, limit int) map[K]V {
	if m == nil {
		m = make(map[K]V)
	}
	for evicted := range m {
		if len(m) < limit {
			break
		}
		delete(m, evicted)
	}
	m[key] = value
	return m
}

func (c *cache[K, V]) forgetUnknown(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.unknown, key)
}
