// Package logfold keeps a recurring event from flooding the log.
package logfold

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

// Logger writes each kind of event at once, and then at most every 15 seconds with a count of the
// repeats in between. It is safe for concurrent use.
type Logger struct {
	log   *slog.Logger
	mu    sync.Mutex
	kinds map[kind]*history
}

type kind struct{ message, variant string }

type history struct {
	written time.Time
	repeats int
}

// New returns a Logger that writes to log.
func New(log *slog.Logger) *Logger {
	return &Logger{log: log, kinds: make(map[kind]*history)}
}

// Info logs an event. Events with the same message and variant are of one kind.
func (l *Logger) Info(message, variant string, args ...any) {
	l.write(slog.LevelInfo, kind{message, variant}, args)
}

// Warn is Info at the warning level.
func (l *Logger) Warn(message, variant string, args ...any) {
	l.write(slog.LevelWarn, kind{message, variant}, args)
}

func (l *Logger) write(level slog.Level, k kind, args []any) {
	repeats, due := l.count(k, time.Now())
	if !due {
		return
	}
	if repeats > 0 {
		args = append(args, "repeats", repeats)
	}
	l.log.Log(context.Background(), level, k.message, args...)
}

func (l *Logger) count(k kind, now time.Time) (repeats int, due bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.kinds[k] == nil && len(l.kinds) >= maxKinds {
		for old, h := range l.kinds {
			if now.Sub(h.written) > 2*interval {
				delete(l.kinds, old)
			}
		}
		if len(l.kinds) >= maxKinds {
			k.variant = "" // too many variants at once: fold them together
		}
	}
	h := l.kinds[k]
	if h == nil {
		h = new(history)
		l.kinds[k] = h
	}
	if now.Sub(h.written) < interval {
		h.repeats++
		return 0, false
	}
	repeats = h.repeats
	*h = history{written: now}
	return repeats, true
}
