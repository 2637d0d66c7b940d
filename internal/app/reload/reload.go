// Package reload keeps a job running, and replaces it when its config or a file of credentials changes.
package reload

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"time"
)

// Job is a config that has been checked.
type Job struct {
	// Files are read when the job is made or started, so a change to one needs a new job.
	Files []string
	// Run works until ctx is done, and may be called again after that. It calls started, on its own
	// goroutine, once the servers have accepted the config.
	Run func(ctx context.Context, started func()) error
}

// Options are all required.
type Options struct {
	// Read returns the text of the config, and Build makes a job of it.
	Read  func() ([]byte, error)
	Build func(text []byte) (Job, error)
	// Signals asks for the config to be read again.
	Signals <-chan os.Signal
	// Done is told whether each reload took effect, and whether the config as it was last read is then in use.
	// A rotation takes effect without that, if the config was refused before.
	Done   func(applied, current bool)
	Logger *slog.Logger
}

// loaded is a job, with what it was made from.
type loaded struct {
	Job
	text  []byte
	files *watch
}

type loop struct {
	Options
	// proven is the latest job that started.
	proven *loaded
	// latest is the text that was last read. It is empty if that failed.
	latest atomic.Pointer[[]byte]
}

// Run returns when ctx is done or a job ends by itself. Only the first config can make it fail:
// a later one that is bad, or that a server refuses, leaves the one before in use.
func Run(ctx context.Context, opts Options) error {
	l := &loop{Options: opts}
	job, err := l.read()
	if err != nil {
		return err
	}
	for reloaded := false; ; {
		next, err := l.run(ctx, job, reloaded)
		switch refused := err != nil && l.proven != nil && l.proven != job; {
		case ctx.Err() != nil:
			return err
		case refused:
			l.refuse(err)
			job, reloaded = l.proven, false
		case err != nil || next == nil:
			return err
		default:
			job, reloaded = next, true
		}
	}
}

// run returns once the job has ended, with its successor if it was stopped for one.
func (l *loop) run(ctx context.Context, job *loaded, reloaded bool) (*loaded, error) {
	running, stop := context.WithCancel(ctx)
	successor := make(chan *loaded, 1)
	go func() {
		defer stop()
		successor <- l.awaitSuccessor(running, job)
	}()
	err := job.Run(running, func() {
		if l.proven = job; reloaded {
			l.Logger.Info("reloaded")
			l.Done(true, bytes.Equal(*l.latest.Load(), job.text))
		}
	})
	stop()
	return <-successor, err
}

// awaitSuccessor returns nil once ctx is done.
func (l *loop) awaitSuccessor(ctx context.Context, job *loaded) *loaded {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		var (
			next *loaded
			err  error
		)
		select {
		case <-ctx.Done():
			return nil
		case <-l.Signals:
			l.Logger.Info("reloading the config")
			next, err = l.read()
		case <-ticker.C:
			changed := job.files.changed()
			if len(changed) == 0 {
				continue
			}
			l.Logger.Info("reloading, since a file has changed", "files", strings.Join(changed, ","))
			// From the text in use: a rotation must neither apply a half-done edit nor be held up by one.
			next, err = l.build(job.text)
		}
		if err == nil {
			return next
		}
		l.refuse(err)
	}
}

func (l *loop) read() (*loaded, error) {
	text, err := l.Read()
	if l.latest.Store(&text); err != nil {
		return nil, err
	}
	return l.build(text)
}

func (l *loop) build(text []byte) (*loaded, error) {
	job, err := l.Build(text)
	files := newWatch(job.Files)
	if err == nil && len(files.files) > 0 {
		job, err = l.Build(text) // again, or a change just before the watch began would be missed
	}
	return &loaded{job, text, files}, err
}

func (l *loop) refuse(err error) {
	l.Logger.Error("cannot reload; the config from before stays in use", "reason", err.Error())
	l.Done(false, false)
}
