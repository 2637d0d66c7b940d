package app

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app/reload"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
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
	p, err := newProcess(opts, s.Listen != "" || opts.Registry != nil)
	if err != nil {
		return err
	}
	if s.Listen != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.Listen)
		if err != nil {
			return fmt.Errorf("--listen: %w; choose another address", err)
		}
		defer p.monitor.Serve(listener, opts.Logger)()
	}
	loop := p.loop
	loop.Signals, loop.Read = s.Reloads, func() ([]byte, error) { return readConfig(s.ConfigPath) }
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
		return p.jobs(all), err
	}
	return reload.Run(ctx, loop)
}

// Monitored returns the handler for metrics and health, and a function that runs the pipelines until ctx
// is done or none is left. Its error has those of the pipelines that failed.
func (all Pipelines) Monitored(opts Options) (http.Handler, func(context.Context) error, error) {
	p, err := newProcess(opts.withDefaults(), true)
	if err != nil {
		return nil, nil, err
	}
	for _, a := range all {
		p.monitor.Pipeline(a.Name(), a.opts.Logger) // its metrics exist before it runs
	}
	return p.monitor.Handler(), func(ctx context.Context) error { return reload.Once(ctx, p.jobs(all), p.loop) }, nil
}

// process is what running pipelines share.
type process struct {
	// monitor is nil if nobody can ask for metrics or health.
	monitor *monitor.Monitor
	admins  *broker.Admins
	loop    reload.Options
}

func newProcess(opts Options, monitored bool) (p process, err error) {
	p.admins, p.loop.Logger = broker.NewAdmins(opts.Logger), opts.Logger
	if monitored {
		p.monitor, err = monitor.New(opts.Registry)
		p.loop.Done, p.loop.Removed = p.monitor.Reloaded, p.monitor.Remove
		p.loop.Halted = func(name string, failure error) { p.monitor.Pipeline(name, opts.Logger).Halt(failure) }
	}
	return p, err
}

// jobs are monitored only from their start, since their config may yet be refused.
func (p process) jobs(all Pipelines) (jobs []reload.Job) {
	for _, a := range all {
		source := &a.config.file.Source
		jobs = append(jobs, reload.Job{
			Name: a.Name(), Settings: fmt.Append(slices.Clip(a.config.text.JSON), a.ownTopics()),
			Credentials: slices.Concat(a.config.includedFiles(a.config.concerns), source.Properties.Files()),
			Inputs:      []string{source.ValueSchemaFile, source.KeySchemaFile},
			Run: func(ctx context.Context, started func()) error {
				running := *a
				running.observer, running.admins = p.monitor.Pipeline(a.Name(), a.opts.Logger), p.admins
				return running.run(ctx, started)
			},
		})
	}
	return jobs
}
