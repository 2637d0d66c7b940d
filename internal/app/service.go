package app

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app/reload"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe/monitor"
)

// Service is a bridge that outlives its config.
type Service struct {
	ConfigPath string
	// Pipelines names those to run, or is empty for all.
	Pipelines []string
	// Listen, unless it is empty, is where metrics and health are served.
	Listen string
	// Reloads asks for the config to be read again.
	Reloads <-chan os.Signal
	Options Options
}

// Run runs the pipelines. One begins anew when a reload changes it, or a file of its credentials changes.
func (s Service) Run(ctx context.Context) error {
	opts := s.Options.withDefaults()
	loop := reload.Options{Read: func() ([]byte, error) { return readConfig(s.ConfigPath) }, Signals: s.Reloads, Logger: opts.Logger}
	var watcher *monitor.Monitor
	if s.Listen != "" || opts.Registry != nil {
		var err error
		if watcher, err = monitor.New(opts.Registry); err != nil {
			return err
		}
		loop.Done, loop.Removed = watcher.Reloaded, watcher.Remove
		loop.Halted = func(name string, err error) { watcher.Pipeline(name, opts.Logger).Halt(err) }
	}
	if s.Listen != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.Listen)
		if err != nil {
			return fmt.Errorf("--listen: %w; choose another address", err)
		}
		defer watcher.Serve(listener, opts.Logger)()
	}
	loop.Build = func(text []byte, only string) ([]reload.Job, error) {
		names := s.Pipelines
		if only != "" {
			names = []string{only}
		}
		file, err := ParseConfig(text)
		if err != nil {
			return nil, err
		}
		all, err := New(file, opts, Topics, names...)
		return all.jobs(watcher), err
	}
	return reload.Run(ctx, loop)
}

// jobs report to the watcher, if there is one, from their start: the config may yet be refused.
func (all Pipelines) jobs(watcher *monitor.Monitor) (jobs []reload.Job) {
	for _, a := range all {
		source := &a.config.file.Source
		jobs = append(jobs, reload.Job{
			Name: a.Name(), Settings: a.config.text.JSON,
			Credentials: slices.Concat(a.config.includedFiles(a.config.concerns), source.Properties.Files()), Inputs: []string{source.ValueSchemaFile, source.KeySchemaFile},
			Run: func(ctx context.Context, started func()) error {
				watched := *a
				watched.observer = watcher.Pipeline(a.Name(), a.opts.Logger)
				return watched.run(ctx, started)
			},
		})
	}
	return jobs
}

// Monitored returns the handler for metrics and health, and a function that runs the pipelines until ctx
// is done or none is left. Its error has those of the pipelines that failed.
func (all Pipelines) Monitored(opts Options) (http.Handler, func(context.Context) error, error) {
	watcher, err := monitor.New(opts.Registry)
	if err != nil {
		return nil, nil, err
	}
	for _, a := range all {
		watcher.Pipeline(a.Name(), a.opts.Logger) // its metrics exist before it runs
	}
	log := opts.withDefaults().Logger
	return watcher.Handler(), func(ctx context.Context) error {
		return reload.Once(ctx, all.jobs(watcher), reload.Options{
			Logger: log, Halted: func(name string, err error) { watcher.Pipeline(name, log).Halt(err) },
		})
	}, nil
}
