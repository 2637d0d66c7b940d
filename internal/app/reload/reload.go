// Package reload keeps the pipelines of a config running, and replaces one when its settings or a
// file of its credentials change.
package reload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"
)

// Job is a pipeline that has been checked.
type Job struct {
	// Name is empty for the one job of a config that lists no pipelines. Every signal restarts that.
	Name     string
	Settings []byte
	// Credentials and Inputs are files that are read when the job is made or started, so a change to
	// one needs a new job. Credentials are watched, and Inputs wait for a signal.
	Credentials, Inputs []string
	// Run works until ctx is done, and may be called again after that. It calls started once the
	// servers have accepted the config.
	Run func(ctx context.Context, started func()) error
}

// Options need a Logger, and for Run also Read and Build.
type Options struct {
	// Read returns the text of the config, and Build makes its jobs: all of them, or the only one named.
	Read  func() ([]byte, error)
	Build func(text []byte, only string) ([]Job, error)
	// Signals asks for the config to be read again.
	Signals <-chan os.Signal
	// Done is told whether each reload took effect, and whether the config as it was last read is then in use.
	// A rotation takes effect without that, if the config was refused before.
	Done func(applied, current bool)
	// Halted is told of a job that has failed, and Removed of one that the config no longer has, once it has ended.
	Halted  func(name string, err error)
	Removed func(name string)
	Logger  *slog.Logger
}

// loaded is a job, with what it was made from.
type loaded struct {
	Job
	text  []byte
	files *watch
	sum   digest
}

// slot is the life of one name.
type slot struct {
	name string
	// wanted is the job that runs, or will once the one before has ended. It is nil for a name that is gone.
	wanted *loaded
	// running is nil if no job runs, and proven is the latest job that started.
	running, proven *loaded
	stop            context.CancelFunc
	// awaited is set while a reload waits for the slot.
	awaited bool
	failure error
}

// loop is used by one goroutine, to which the jobs send what has to be done.
type loop struct {
	Options
	slots  []*slot
	events chan func()
	// latest is the text that was last read. It is empty if that failed.
	latest    []byte
	reloading bool
}

// Run returns when no job is left running, because ctx is done or each has ended by itself. The error has
// those of the jobs that failed and were not replaced. A later config that is bad leaves the one before
// in use, and so does, for its job, one that a server refuses.
func Run(ctx context.Context, opts Options) error {
	l := &loop{Options: opts}
	jobs, err := l.read()
	if err != nil {
		return err
	}
	return l.run(ctx, jobs)
}

// Once is Run for jobs that are never replaced.
func Once(ctx context.Context, jobs []Job, opts Options) error {
	var fixed []*loaded
	for _, job := range jobs {
		fixed = append(fixed, &loaded{Job: job, files: newWatch(nil)})
	}
	return (&loop{Options: opts}).run(ctx, fixed)
}

func (l *loop) run(ctx context.Context, jobs []*loaded) error {
	l.events = make(chan func())
	for _, job := range jobs {
		l.start(ctx, l.slot(job.Name), job)
	}
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for slices.ContainsFunc(l.slots, func(s *slot) bool { return s.running != nil }) {
		select {
		case handle := <-l.events:
			handle()
		case <-l.Signals:
			l.reload(ctx)
		case <-ticker.C:
			l.rotate(ctx)
		}
		if l.reloading && ctx.Err() == nil && !slices.ContainsFunc(l.slots, func(s *slot) bool { return s.awaited }) {
			l.Logger.Info("reloaded")
			l.done(true, !slices.ContainsFunc(l.slots, func(s *slot) bool { return !bytes.Equal(s.wanted.text, l.latest) }))
		}
	}
	var failures []error
	for _, s := range l.slots {
		if failures = append(failures, s.failure); s.failure != nil && s.name != "" {
			failures[len(failures)-1] = fmt.Errorf("pipeline %s: %w", s.name, s.failure)
		}
	}
	return errors.Join(failures...)
}

func (l *loop) slot(name string) *slot {
	if i := slices.IndexFunc(l.slots, func(s *slot) bool { return s.name == name }); i >= 0 {
		return l.slots[i]
	}
	l.slots = append(l.slots, &slot{name: name})
	return l.slots[len(l.slots)-1]
}

func (l *loop) start(ctx context.Context, s *slot, job *loaded) {
	running, stop := context.WithCancel(ctx)
	s.wanted, s.running, s.stop, s.failure = job, job, stop, nil
	go func() {
		defer stop()
		err := job.Run(running, func() { l.events <- func() { s.proven, s.awaited = job, s.awaited && s.wanted != job } })
		l.events <- func() { l.ended(ctx, s, err) }
	}()
}

func (l *loop) ended(ctx context.Context, s *slot, err error) {
	job := s.running
	s.running, s.failure = nil, err
	switch {
	case ctx.Err() != nil:
	case s.wanted != job:
		if err != nil {
			l.log(s).Warn("the stop for a reload has failed", "error", err.Error())
		}
		l.replace(ctx, s, s.wanted)
	case err != nil && s.proven != nil && s.proven != job:
		s.awaited = false
		l.refuse(l.log(s), err)
		l.start(ctx, s, s.proven)
	case err != nil:
		if s.awaited { // a new pipeline that a server refuses
			l.done(false, false)
		}
		if s.awaited = false; l.Halted != nil {
			l.Halted(s.name, err)
		}
		if s.name != "" {
			l.log(s).Error("the pipeline has halted", "error", err.Error())
		}
	}
}

// replace has a slot go over to a job, or to none, as soon as the one that runs has ended.
func (l *loop) replace(ctx context.Context, s *slot, job *loaded) {
	switch s.wanted, s.awaited = job, true; {
	case s.running != nil:
		s.stop()
	case job != nil:
		l.start(ctx, s, job)
	default:
		if l.slots = slices.DeleteFunc(l.slots, func(other *slot) bool { return other == s }); l.Removed != nil {
			l.Removed(s.name)
		}
	}
}

func (l *loop) reload(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	l.Logger.Info("reloading the config")
	jobs, err := l.read()
	if err != nil {
		l.refuse(l.Logger, err)
		return
	}
	l.reloading = true
	for _, s := range slices.Clone(l.slots) {
		if !slices.ContainsFunc(jobs, func(job *loaded) bool { return job.Name == s.name }) {
			l.replace(ctx, s, nil)
		}
	}
	for _, job := range jobs {
		if s := l.slot(job.Name); s.name != "" && s.running != nil && s.wanted != nil && s.wanted.sum == job.sum {
			s.wanted.text = job.text
		} else {
			l.replace(ctx, s, job)
		}
	}
}

func (l *loop) rotate(ctx context.Context) {
	for _, s := range l.slots {
		if s.wanted == nil || ctx.Err() != nil {
			continue
		}
		changed := s.wanted.files.changed()
		if len(changed) == 0 {
			continue
		}
		l.log(s).Info("reloading, since a file has changed", "files", strings.Join(changed, ","))
		// From the text in use: a rotation must neither apply a half-done edit nor be held up by one.
		if jobs, err := l.build(s.wanted.text, s.name); err != nil {
			l.refuse(l.log(s), err)
		} else {
			l.reloading = true
			l.replace(ctx, s, jobs[0])
		}
	}
}

func (l *loop) read() (_ []*loaded, err error) {
	if l.latest, err = l.Read(); err != nil {
		return nil, err
	}
	return l.build(l.latest, "")
}

func (l *loop) build(text []byte, only string) ([]*loaded, error) {
	jobs, err := l.Build(text, only)
	all, watching := make([]*loaded, len(jobs)), false
	for i, job := range jobs {
		all[i] = &loaded{text: text, files: newWatch(job.Credentials), sum: sumOf(job.Settings, slices.Concat(job.Credentials, job.Inputs))}
		watching = watching || len(all[i].files.files) > 0
	}
	if err == nil && watching {
		jobs, err = l.Build(text, only) // again, or a change just before the watch began would be missed
	}
	if err != nil {
		return nil, err
	}
	for i := range all {
		all[i].Job = jobs[i]
	}
	return all, nil
}

func (l *loop) log(s *slot) *slog.Logger {
	if s.name == "" {
		return l.Logger
	}
	return l.Logger.With("pipeline", s.name)
}

func (l *loop) refuse(log *slog.Logger, err error) {
	log.Error("cannot reload; the config from before stays in use", "reason", err.Error())
	l.done(false, false)
}

func (l *loop) done(applied, current bool) {
	if l.reloading = false; l.Done != nil {
		l.Done(applied, current)
	}
}
