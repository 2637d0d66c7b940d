package kafka

import (
	"context"
	"fmt"
	"slices"
	"sync"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// newcomers are the topics of a session with large fetches that had no records to sample at its start.
// The nil value has none.
type newcomers struct {
	// known belongs to the polling goroutine.
	known   map[string]bool
	arrived chan struct{}

	mu     sync.Mutex
	firsts []offsets.Range
}

// fitFetches returns a session's properties: with small fetches, unless its topics are seen to be uncompressed.
func (s *Source) fitFetches(ctx context.Context, admin *ck.AdminClient) (broker.Properties, *newcomers) {
	props := s.opts.Config.Properties
	if kafkaread.HasFetchSize(props) {
		return props, nil
	}
	ctx, cancel := context.WithTimeout(ctx, kafkaread.SampleTimeout)
	defer cancel()
	var (
		tails []offsets.Range
		err   error
	)
	if !s.compressed {
		if tails, err = s.tails(ctx, admin); err == nil {
			s.compressed, err = kafkaread.Compressed(ctx, props, tails)
		}
	}
	if s.compressed || err != nil {
		s.observer.Debug("fetches are small", "compressed", s.compressed, "error", err)
		return kafkaread.WithSmallFetches(props), nil
	}
	n := &newcomers{known: make(map[string]bool), arrived: make(chan struct{}, 1)}
	for _, tail := range tails {
		n.known[tail.Topic] = true
	}
	return props, n
}

// tails returns the last offsets of each partition that has any.
func (s *Source) tails(ctx context.Context, admin *ck.AdminClient) (tails []offsets.Range, err error) {
	const length = 10 // the very last may be the markers of transactions, which are never compressed
	ids := slices.DeleteFunc(s.partitionsAtStart(), func(id offsets.ID) bool { return slices.Contains(s.opts.Exclude, id.Topic) })
	starts, ends, err := s.bounds(ctx, admin, ids)
	for id, end := range ends {
		if start := starts[id]; start.Found && end.Found && start.Offset < end.Offset {
			tails = append(tails, offsets.Range{ID: id, From: max(start.Offset, end.Offset-length), To: end.Offset})
		}
	}
	return tails, err
}

// note is told of each partition's first record.
func (n *newcomers) note(id offsets.ID, offset int64) {
	if n == nil || n.known[id.Topic] {
		return
	}
	n.known[id.Topic] = true
	n.mu.Lock()
	defer n.mu.Unlock()
	n.firsts = append(n.firsts, offsets.Range{ID: id, From: offset, To: offset + 1})
	select {
	case n.arrived <- struct{}{}:
	default:
	}
}

func (n *newcomers) take() (firsts []offsets.Range) {
	n.mu.Lock()
	defer n.mu.Unlock()
	firsts, n.firsts = n.firsts, nil
	return firsts
}

// watchNewcomers ends the session when one is compressed, so that the next has small fetches.
func (s *session) watchNewcomers() {
	for s.newcomers != nil {
		select {
		case <-s.ctx.Done():
			return
		case <-s.newcomers.arrived:
		}
		// A topic that could not be sampled is not worth a rebalance.
		if s.compressed, _ = kafkaread.Compressed(s.ctx, s.opts.Config.Properties, s.newcomers.take()); s.compressed {
			s.end(fmt.Errorf("%w: a topic turns out to be compressed, which takes smaller fetches", errRejoin))
			return
		}
	}
}
