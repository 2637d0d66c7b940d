package transport

import (
	"crypto/sha256"
	"net/http"
	"sync"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

const rotationCheckInterval = time.Second

// Transport is an http.RoundTripper that starts new connections when a certificate or key file changes.
type Transport struct {
	config TLSConfig

	mu      sync.Mutex
	current *http.Transport
	digest  [sha256.Size]byte
	checked time.Time
}

// NewTransport gives a copy of base these TLS settings. The error is that of Build.
func (c TLSConfig) NewTransport(base *http.Transport) (*Transport, error) {
	t := &Transport{config: c, current: base, checked: time.Now()}
	if err := t.load(c.digest()); err != nil {
		return nil, err
	}
	return t, nil
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.fresh().RoundTrip(request)
}

// CloseIdleConnections closes the connections that are not in use.
func (t *Transport) CloseIdleConnections() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.current.CloseIdleConnections()
}

func (t *Transport) fresh() *http.Transport {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.checked) >= rotationCheckInterval {
		t.checked = time.Now()
		if digest := t.config.digest(); digest != t.digest {
			// Halfway through a rotation the files do not match. The old ones serve until they do.
			_ = t.load(digest)
		}
	}
	return t.current
}

func (t *Transport) load(digest [sha256.Size]byte) error {
	built, err := t.config.Build()
	if err != nil {
		return err
	}
	old := t.current
	t.current, t.digest = old.Clone(), digest
	t.current.TLSClientConfig = built
	old.CloseIdleConnections()
	return nil
}

func (c TLSConfig) digest() [sha256.Size]byte {
	var all []byte
	for _, setting := range append([]conf.Secret{c.Cert, c.Key, c.PFX}, c.CA...) {
		if setting != "" {
			content, _ := read(setting) // A file that has gone counts as empty.
			all = append(all, content...)
		}
	}
	return sha256.Sum256(all)
}
