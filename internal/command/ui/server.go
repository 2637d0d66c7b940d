package ui

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/inspect"
)

const minTokenLength = 16

// Server reads with the bridge's credentials, so whoever reaches it can read every message.
// Without a token it therefore serves this machine only.
type Server struct {
	listener net.Listener
	token    string
}

// Listen binds an address. A refusal of the address or the token is an inspect.UsageError.
func Listen(address, token string) (*Server, error) {
	host, port, err := net.SplitHostPort(address)
	switch {
	case err != nil:
		return nil, inspect.UsageError(fmt.Sprintf("--listen %q is not host:port, as in 127.0.0.1:8642", address))
	case token != "" && len(token) < minTokenLength:
		return nil, inspect.UsageError(fmt.Sprintf("the token must have at least %d characters; make one with openssl rand -hex 16", minTokenLength))
	case token == "" && !isLoopback(host):
		return nil, inspect.UsageError(fmt.Sprintf("--listen %s would show every message to other machines; set KEBRIDGE_UI_TOKEN, or listen on 127.0.0.1", address))
	case strings.EqualFold(host, "localhost"):
		address = net.JoinHostPort("127.0.0.1", port) // whatever a resolver makes of the name
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return &Server{listener: listener, token: token}, nil
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// URL returns the page's address.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() + "/" }

// Serve answers until ctx is done, and closes the listener.
func (s *Server) Serve(ctx context.Context, pipelines inspect.Pipelines) error {
	server := &http.Server{
		Handler: guard(s.token, routes(pipelines)), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(s.listener) }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}
	// The caller closes the clients next, so requests get a moment to leave them.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

func guard(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "+
			"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		site := r.Header.Get("Sec-Fetch-Site")
		switch {
		// Another name for this machine is a web site's, which has pointed it here to read the answers.
		case token == "" && !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "without a token this page answers only as localhost or 127.0.0.1", http.StatusForbidden)
		case token != "" && subtle.ConstantTimeCompare([]byte(offeredToken(r)), []byte(token)) != 1:
			header.Set("WWW-Authenticate", `Basic realm="kebridge", charset="UTF-8"`)
			http.Error(w, "give the token as the password, with any user name", http.StatusUnauthorized)
		case strings.HasPrefix(r.URL.Path, "/api/") && (site == "cross-site" || site == "same-site"):
			http.Error(w, "other sites may not ask", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func offeredToken(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}
