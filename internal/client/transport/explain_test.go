package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"
)

// The errors of TLS are tested on real handshakes, in package tlsconf.
func TestExplainGivesTheCauseAndNotTheURL(t *testing.T) {
	dial := func(err error) error { return &net.OpError{Op: "dial", Err: err} }
	for want, err := range map[string]error{
		`"search" does not resolve`:  dial(&net.DNSError{Name: "search", Err: "no such host"}),
		"connection refused; check":  dial(syscall.ECONNREFUSED),
		"no route":                   dial(syscall.EHOSTUNREACH),
		"the connection timed out":   dial(os.ErrDeadlineExceeded),
		"no answer in time":          context.DeadlineExceeded,
		"closed the connection":      io.ErrUnexpectedEOF,
		"proxy: connection refused;": &net.OpError{Op: "proxyconnect", Err: dial(syscall.ECONNREFUSED)},
		"something else":             errors.New("something else"),
	} {
		got := Explain(&url.Error{Op: "Get", URL: "http://search/?token=Xq7marker", Err: err})
		if !strings.Contains(got, want) || strings.Contains(got, "Xq7marker") {
			t.Errorf("%v: got %q, want %q in it", err, got, want)
		}
	}
}
