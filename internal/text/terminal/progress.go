package terminal

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
)

const (
	barInterval  = 100 * time.Millisecond
	lineInterval = 10 * time.Second
)

// Bar counts work. Its methods are safe for concurrent use.
type Bar struct {
	done     atomic.Int64
	hidden   atomic.Bool
	stop     func()
	finished sync.WaitGroup
}

// StartBar shows progress on w, which should be standard error, until Finish. A total of 0 is an unknown one.
func StartBar(w io.Writer, label string, total int64) *Bar {
	if !IsTerminal(w) {
		return startBar(lineInterval, func(done int64) { fmt.Fprintln(w, barLine(label, done, total)) }, func() {})
	}
	if total <= 0 {
		total = -1 // a spinner
	}
	bar := progressbar.NewOptions64(total, progressbar.OptionSetWriter(w), progressbar.OptionSetDescription(label),
		progressbar.OptionShowCount(), progressbar.OptionSetWidth(30), progressbar.OptionClearOnFinish(),
		progressbar.OptionSetSpinnerChangeInterval(0))
	// A bar that cannot be drawn is no reason to stop the work.
	return startBar(barInterval, func(done int64) { _ = bar.Set64(done) }, func() { _ = bar.Clear() })
}

func startBar(interval time.Duration, show func(done int64), erase func()) *Bar {
	stopped := make(chan struct{})
	b := &Bar{stop: sync.OnceFunc(func() { close(stopped) })}
	b.finished.Go(func() {
		defer erase()
		for ticks := time.Tick(interval); ; {
			select {
			case <-ticks:
				if !b.hidden.Load() {
					show(b.done.Load())
				}
			case <-stopped:
				return
			}
		}
	})
	return b
}

func barLine(label string, done, total int64) string {
	if total <= 0 {
		return fmt.Sprintf("%s: %d", label, done)
	}
	return fmt.Sprintf("%s: %d of %d (%d%%)", label, done, total, 100*done/total)
}

// Add counts n more. It is cheap enough to call for each record.
func (b *Bar) Add(n int64) { b.done.Add(n) }

// Hide stops or resumes drawing, so that the bar of a step within the work can take its place.
func (b *Bar) Hide(hidden bool) { b.hidden.Store(hidden) }

// Finish erases the bar. It may be called more than once.
func (b *Bar) Finish() {
	b.stop()
	b.finished.Wait()
}
