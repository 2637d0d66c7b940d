package faultproxy

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"sync/atomic"
)

// Gate holds one request of any kind.
type Gate struct {
	// Reached is closed when the request has arrived.
	Reached chan struct{}

	pattern      *regexp.Regexp
	taken        atomic.Bool
	open, landed chan struct{}
}

// HoldNext holds the next request whose "METHOD /path body" matches a pattern. It replaces a gate that is still waiting for one.
func (p *Proxy) HoldNext(pattern string) *Gate {
	gate := &Gate{Reached: make(chan struct{}), pattern: regexp.MustCompile(pattern), open: make(chan struct{}), landed: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gate = gate
	return gate
}

// Land lets the request that has arrived go on, and waits for the engine's answer.
func (g *Gate) Land() {
	close(g.open)
	<-g.landed
}

func (g *Gate) takes(r *http.Request) bool {
	if g.taken.Load() {
		return false
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		drop()
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	if !g.pattern.MatchString(r.Method+" "+r.URL.Path+" "+string(body)) || !g.taken.CompareAndSwap(false, true) {
		return false
	}
	close(g.Reached)
	return true
}
