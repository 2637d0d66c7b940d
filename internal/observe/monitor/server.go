package monitor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"
)

const requestTimeout = 10 * time.Second

// Serve answers on a listener until stop is called, which closes it.
func (m *Monitor) Serve(listener net.Listener, log *slog.Logger) (stop func()) {
	server := &http.Server{
		Handler: m.Handler(), ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10,
	}
	log.Info("serving /metrics, /healthz and /readyz", "address", listener.Addr().String())
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("stopped serving metrics and health", "reason", err.Error())
		}
	}()
	return func() { _ = server.Close() } // Nothing is lost with a probe.
}

// Probe asks the bridge that listens at address for a path such as /healthz, and returns its answer.
func Probe(ctx context.Context, address, path string) (answer string, ok bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return "", false, err
	}
	reply, err := new(http.Transport).RoundTrip(request) // with no proxy from the environment
	if err != nil {
		return "", false, fmt.Errorf("no answer: %w; check that the bridge runs with --listen %s", err, address)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, 1<<20))
	answer = strings.TrimSpace(string(body))
	if reply.StatusCode != http.StatusOK && reply.StatusCode != http.StatusServiceUnavailable && !strings.HasPrefix(answer, noPipeline) {
		return "", false, fmt.Errorf("%s answered %d, which a bridge does not; check --listen", address, reply.StatusCode)
	}
	return answer, reply.StatusCode == http.StatusOK, err
}
