package monitor

import (
	"context"
	"log/slog"
	"strings"
)

// warningTap remembers the latest warning that a server is awaited. Sink.Open and Source.Run do
// not return while they wait, so the log is the one place where they give the cause.
type warningTap struct {
	slog.Handler
	monitor *Monitor
}

func (t warningTap) Enabled(ctx context.Context, level slog.Level) bool {
	return level == slog.LevelWarn || t.Handler.Enabled(ctx, level)
}

func (t warningTap) Handle(ctx context.Context, event slog.Record) error {
	if event.Level == slog.LevelWarn && strings.HasPrefix(event.Message, "waiting for ") {
		warning := event.Message
		for attr := range event.Attrs {
			if attr.Key == "reason" {
				warning = event.Message + ": " + attr.Value.String()
			}
		}
		t.monitor.mu.Lock()
		t.monitor.warning = warning
		t.monitor.mu.Unlock()
	}
	if !t.Handler.Enabled(ctx, event.Level) {
		return nil
	}
	return t.Handler.Handle(ctx, event)
}
