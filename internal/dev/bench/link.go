package bench

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// link is the way to the endpoint or the engine. It can be slow or down, and it starts the ledger's clock.
type link struct {
	next   http.Handler
	ledger *ledger
	delay  time.Duration
	// outage is the time.Duration, from the first bulk request on, for which every request fails.
	outage  atomic.Int64
	upAgain atomic.Pointer[time.Time]
}

func isBulk(r *http.Request) bool { return path.Base(r.URL.Path) == "_bulk" }

func (l *link) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if isBulk(r) {
		l.upAgain.CompareAndSwap(nil, new(time.Now().Add(time.Duration(l.outage.Load()))))
	}
	if up := l.upAgain.Load(); up != nil && time.Now().Before(*up) {
		_, _ = io.Copy(io.Discard, r.Body) // The reply is a failure either way.
		refuse(w, http.StatusServiceUnavailable, "master_not_discovered_exception", "no master")
		return
	}
	if isBulk(r) {
		l.ledger.begin()
	}
	time.Sleep(l.delay)
	l.next.ServeHTTP(w, r)
}

// bodies holds the buffers that requests are read into.
type bodies struct{ pool sync.Pool }

// read lends use a request's body, and refuses the request if either fails.
func (b *bodies) read(w http.ResponseWriter, r *http.Request, use func(body *bytes.Buffer) error) {
	buffer, ok := b.pool.Get().(*bytes.Buffer)
	if !ok {
		buffer = new(bytes.Buffer)
	}
	defer b.pool.Put(buffer)
	buffer.Reset()
	_, err := buffer.ReadFrom(r.Body)
	if err == nil {
		err = use(buffer)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, "illegal_argument_exception", err.Error())
	}
}

// newRelay passes requests to a real engine, and tells a ledger of each bulk request once it is
// answered. One that has documents of the neighbour is held back for neighbourDelay.
func newRelay(l *ledger, engine string, misfits bool, neighbourDelay time.Duration) (handler http.Handler, closeIdle func(), err error) {
	target, err := url.Parse(engine)
	if err != nil {
		return nil, nil, err
	}
	transport := &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = transport
	proxy.ErrorLog = log.New(io.Discard, "", 0) // A trial ends with requests in flight.
	var buffers bodies
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isBulk(r) {
			proxy.ServeHTTP(w, r)
			return
		}
		came := time.Now()
		buffers.read(w, r, func(body *bytes.Buffer) error {
			seqs, _, err := readBulk(body.Bytes(), misfits)
			if err != nil {
				return err
			}
			if neighbourDelay > 0 && slices.Contains(seqs, neighbour) {
				select {
				case <-time.After(neighbourDelay):
				case <-r.Context().Done():
				}
			}
			r.Body = io.NopCloser(bytes.NewReader(body.Bytes()))
			proxy.ServeHTTP(w, r)
			l.record(seqs, came)
			return nil
		})
	}), transport.CloseIdleConnections, nil
}
