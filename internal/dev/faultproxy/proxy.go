// Package faultproxy is a reverse proxy that injects faults between a client and a real engine.
//
//	proxy := faultproxy.Start(t, engineURL, faultproxy.First(3, faultproxy.Always(faultproxy.Fault{DropAfter: true})))
//
// Requests other than bulks pass unchanged, except during an outage or at a Gate.
package faultproxy

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"sync"
	"testing"
	"time"
)

// Exchange is the record of a bulk request.
type Exchange struct {
	Bulk
	Fault Fault
}

// lostAfter is longer than the minute for which an engine waits for a shard. OpenSearch may never answer a request whose primary was demoted under it.
const lostAfter = 90 * time.Second

// Proxy is a running proxy. Its methods are safe for concurrent use.
type Proxy struct {
	// URL is where clients connect.
	URL string

	server    *httptest.Server
	transport *http.Transport
	closed    context.Context
	close     context.CancelFunc

	mu       sync.Mutex
	engine   *url.URL
	rule     Rule
	outage   *Fault
	gate     *Gate
	bulks    int
	requests int
	seen     []Exchange
	// forwarded holds the numbers of the bulk requests that the engine has not answered yet.
	forwarded map[int]bool
}

// New starts a proxy on loopback. A nil rule passes everything. The caller closes it.
func New(engineURL string, rule Rule) (*Proxy, error) {
	engine, err := url.Parse(engineURL)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{MaxIdleConnsPerHost: 32, DisableCompression: true, ResponseHeaderTimeout: lostAfter}
	p := &Proxy{engine: engine, rule: rule, forwarded: map[int]bool{}, transport: transport}
	p.closed, p.close = context.WithCancel(context.Background())
	p.server = httptest.NewServer(http.HandlerFunc(p.serve))
	p.URL = p.server.URL
	return p, nil
}

// Start is New for a test, which closes the proxy when it ends.
func Start(t testing.TB, engineURL string, rule Rule) *Proxy {
	t.Helper()
	p, err := New(engineURL, rule)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

// Close drops the requests that are being held and stops the proxy.
func (p *Proxy) Close() {
	p.close()
	p.server.CloseClientConnections()
	p.server.Close()
	p.transport.CloseIdleConnections()
}

// SetRule replaces the rule. Nil passes everything.
func (p *Proxy) SetRule(rule Rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rule = rule
}

// SetEngine sends the requests from now on to another node, as a load balancer would.
func (p *Proxy) SetEngine(engineURL string) error {
	engine, err := url.Parse(engineURL)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.engine = engine
	return nil
}

// SetOutage closes the connection of every request, bulk or not, for as long as down is true.
func (p *Proxy) SetOutage(down bool) {
	if down {
		p.RefuseAll(nil)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.outage = nil
}

// RefuseAll starts an outage in which every request gets reply, such as a 401 or 503.
// SetOutage(false) ends it.
func (p *Proxy) RefuseAll(reply *Reply) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.outage = &Fault{Refuse: reply, DropBefore: reply == nil}
}

// Requests returns how many requests of any kind have arrived, outages included.
func (p *Proxy) Requests() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.requests
}

// Seen returns the bulk requests so far, outside outages, in the order of their verdicts.
func (p *Proxy) Seen() []Exchange {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.seen)
}

// TakeSeen is Seen, and forgets what it returns. A long run calls it to bound its memory.
func (p *Proxy) TakeSeen() []Exchange {
	p.mu.Lock()
	defer p.mu.Unlock()
	seen := p.seen
	p.seen = nil
	return seen
}

// Unanswered returns the numbers of the bulk requests that the engine has and may still carry out.
func (p *Proxy) Unanswered() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.forwarded))
}

// track lists a bulk request as unanswered until done is called.
func (p *Proxy) track(number int) (done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.forwarded[number] = true
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.forwarded, number)
	}
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	p.requests++
	outage, gate := p.outage, p.gate
	p.mu.Unlock()

	if gate != nil && gate.takes(r) {
		defer close(gate.landed)
		await(p.closed, gate.open)
		r = r.WithContext(p.closed) // it lands even if its sender is gone
	}

	switch {
	case outage != nil:
		_, _ = io.Copy(io.Discard, r.Body) // An unread body could turn the reply into a reset.
		p.inject(w, r, Exchange{Fault: *outage})
	case path.Base(r.URL.Path) != "_bulk":
		p.forward(w, r)
	default:
		bulk, err := readBulk(r)
		if err != nil {
			write(w, Refusal{http.StatusBadRequest, "illegal_argument_exception", err.Error()}.Reply())
			return
		}
		p.inject(w, r, p.judge(bulk))
	}
}

func (p *Proxy) judge(bulk Bulk) Exchange {
	p.mu.Lock()
	p.bulks++
	bulk.Number = p.bulks
	rule := p.rule
	p.mu.Unlock()

	exchange := Exchange{Bulk: bulk}
	if rule != nil {
		exchange.Fault = rule(bulk)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seen = append(p.seen, exchange)
	return exchange
}

func (p *Proxy) inject(w http.ResponseWriter, r *http.Request, exchange Exchange) {
	fault := exchange.Fault
	await(p.closed, time.After(fault.Delay))
	if fault.Hold != nil {
		await(p.closed, fault.Hold)
	}
	if fault.Hang {
		await(p.closed, r.Context().Done())
	}
	if fault.Hang || fault.DropBefore {
		drop()
	}
	if fault.Refuse != nil {
		write(w, fault.Refuse)
		return
	}
	defer p.track(exchange.Number)()
	reply := p.forwardItems(r, exchange.Items, fault.RefuseItems)
	if fault.Landed != nil {
		fault.Landed(*reply)
	}
	if fault.DropAfter {
		drop()
	}
	if fault.Rewrite != nil {
		reply.Body = string(fault.Rewrite([]byte(reply.Body)))
	}
	write(w, reply)
}

// forward passes a request on. When the engine is down, the client's connection fails as it would without a proxy.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	engine := p.engine
	p.mu.Unlock()
	(&httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(engine) },
		Transport:    p.transport,
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { drop() },
	}).ServeHTTP(w, r)
}

// forwardItems sends the items that are not refused, and returns a reply that covers them all.
func (p *Proxy) forwardItems(r *http.Request, items []Item, refused map[int]Refusal) *Reply {
	var kept []Item
	for i, item := range items {
		if _, ok := refused[i]; !ok {
			kept = append(kept, item)
		}
	}
	reply := &Reply{http.StatusOK, "{}"}
	if len(kept) > 0 {
		body := encodeItems(kept)
		request := r.Clone(p.closed)
		request.Body, request.ContentLength, request.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		request.Header.Del("Content-Encoding")
		request.Header.Del("Accept-Encoding")
		recorder := httptest.NewRecorder()
		p.forward(recorder, request)
		reply = &Reply{recorder.Code, recorder.Body.String()}
	}
	if len(kept) < len(items) && reply.Status == http.StatusOK {
		reply.Body = mergeRefusals(reply.Body, items, refused)
	}
	return reply
}

func await[T any](closed context.Context, event <-chan T) {
	select {
	case <-event:
	case <-closed.Done():
		drop()
	}
}

// drop ends the handler and closes its connection.
func drop() { panic(http.ErrAbortHandler) }

func write(w http.ResponseWriter, reply *Reply) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(reply.Status)
	_, _ = io.WriteString(w, reply.Body) // The client may have left.
}
