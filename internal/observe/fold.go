package observe

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const (
	interval = 15 * time.Second
	maxKinds = 64
)

// FoldedLog keeps a recurring event from flooding the log. It writes each kind of event at once,
// and every 15 seconds from then on the latest repeat, if there was one, with their count. It is safe for concurrent use.
type FoldedLog struct {
	log   *slog.Logger
	mu    sync.Mutex
	kinds map[kind]*folded
}

type kind struct{ message, variant string }

// folded holds the repeats since a kind was last written.
type folded struct {
	repeats int
	latest  slog.Record
}

// Fold returns a FoldedLog that writes to log.
func Fold(log *slog.Logger) *FoldedLog {
	return &FoldedLog{log: log, kinds: make(map[kind]*folded)}
}

// Info logs an event. Events with the same message and variant are of one kind.
func (l *FoldedLog) Info(message, variant string, args ...any) {
	l.note(slog.LevelInfo, kind{message, variant}, args)
}

// Warn is Info at the warning level.
func (l *FoldedLog) Warn(message, variant string, args ...any) {
	l.note(slog.LevelWarn, kind{message, variant}, args)
}

func (l *FoldedLog) note(level slog.Level, k kind, args []any) {
	if !l.log.Enabled(context.Background(), level) {
		return
	}
	event := slog.NewRecord(time.Now(), level, k.message, 0)
	event.Add(args...)
	if !l.fold(k, event) {
		l.write(event)
	}
}

// fold reports whether the event is a repeat.
func (l *FoldedLog) fold(k kind, event slog.Record) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.kinds[k] == nil && len(l.kinds) >= maxKinds {
		k.variant = "" // too many variants at once: fold them together
	}
	if f := l.kinds[k]; f != nil {
		f.repeats, f.latest = f.repeats+1, event
		return true
	}
	l.begin(k)
	return false
}

func (l *FoldedLog) begin(k kind) {
	l.kinds[k] = new(folded)
	time.AfterFunc(interval, func() {
		l.mu.Lock()
		f := l.kinds[k]
		if delete(l.kinds, k); f.repeats > 0 {
			l.begin(k)
		}
		l.mu.Unlock()
		if f.repeats > 0 {
			f.latest.Add("repeats", f.repeats)
			l.write(f.latest)
		}
	})
}

func (l *FoldedLog) write(event slog.Record) {
	_ = l.log.Handler().Handle(context.Background(), event) // As in slog, there is nowhere to report it.
}
