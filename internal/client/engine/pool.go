package engine

import (
	"context"
	"sync"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
)

const probeInterval = time.Second

// pool takes nodes in turn. One that fails is left out until it answers a probe, so no real request
// is spent on finding out whether it is back.
type pool struct {
	nodes []*node
	alive func(context.Context, *node) bool

	probes sync.WaitGroup

	mu     sync.Mutex
	turn   int
	closed bool
	// dead holds the function that ends each dead node's probing.
	dead map[*node]context.CancelFunc
}

func (p *pool) next() *node {
	p.mu.Lock()
	defer p.mu.Unlock()
	for range p.nodes {
		p.turn = (p.turn + 1) % len(p.nodes)
		if p.dead[p.nodes[p.turn]] == nil || len(p.dead) == len(p.nodes) {
			break
		}
	}
	return p.nodes[p.turn]
}

func (p *pool) leave(n *node) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.nodes) == 1 || p.dead[n] != nil || p.closed {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	p.dead[n] = cancel
	p.probes.Go(func() {
		for backoff.Sleep(ctx, probeInterval) == nil {
			if p.alive(ctx, n) {
				p.takeBack(n)
			}
		}
	})
}

func (p *pool) takeBack(n *node) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if cancel := p.dead[n]; cancel != nil {
		cancel()
		delete(p.dead, n)
	}
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	for _, cancel := range p.dead {
		cancel()
	}
	p.mu.Unlock()
	p.probes.Wait()
	for _, n := range p.nodes {
		n.connections.CloseIdleConnections()
	}
}
