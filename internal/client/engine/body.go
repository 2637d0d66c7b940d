package engine

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// A body up to this size is copied, so that it leaves in one write with its headers.
const smallBody = 16 << 10

// prepareBody makes the body readable more than once. net/http may go on reading a body after an early
// answer or a timeout, so the caller's bytes are either copied or lent until release is called.
func (c *Client) prepareBody(request *http.Request) (release func(), err error) {
	if request.Body == nil || request.Body == http.NoBody {
		return func() {}, nil
	}
	if !c.compress && request.GetBody != nil && request.ContentLength > smallBody {
		var lent loan
		open := request.GetBody
		request.GetBody = func() (io.ReadCloser, error) {
			body, err := open()
			return &lentBody{loan: &lent, body: body}, err
		}
		return lent.end, nil
	}
	var own bytes.Buffer
	if c.compress {
		request.Header.Set("Content-Encoding", "gzip")
		err = c.gzip(&own, request.Body)
	} else {
		_, err = io.Copy(&own, request.Body)
	}
	request.ContentLength = int64(own.Len())
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(own.Bytes())), nil }
	return func() {}, err
}

func (c *Client) gzip(to io.Writer, from io.Reader) error {
	compressor, ok := c.compressors.Get().(*gzip.Writer)
	if !ok {
		compressor, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // Only a bad level fails.
	}
	defer c.compressors.Put(compressor)
	compressor.Reset(to)
	_, err := io.Copy(compressor, from)
	return errors.Join(err, compressor.Close())
}

// loan is the time during which the caller's bytes may be read.
type loan struct {
	mu    sync.RWMutex
	ended bool
}

func (l *loan) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
}

type lentBody struct {
	*loan
	body io.Reader
}

func (b *lentBody) Read(p []byte) (int, error) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if b.ended {
		return 0, http.ErrBodyReadAfterClose
	}
	return b.body.Read(p)
}

func (b *lentBody) WriteTo(w io.Writer) (int64, error) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if b.ended {
		return 0, http.ErrBodyReadAfterClose
	}
	return io.Copy(w, b.body)
}

func (*lentBody) Close() error { return nil }

// directConn hands a lent body to the kernel whole, where net/http would copy it in pieces of 32 KiB.
type directConn struct{ net.Conn }

func (c directConn) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if body, ok := limited.R.(*lentBody); ok {
			return body.WriteTo(c.Conn)
		}
	}
	return io.Copy(c.Conn, r)
}
