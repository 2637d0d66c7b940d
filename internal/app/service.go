package app

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app/reload"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe/monitor"
)

// Service is a bridge that outlives its config.
type Service struct {
	ConfigPath string
	// Listen, unless it is empty, is where metrics and health are served.
	Listen string
	// Reloads asks for the config to be read again.
	Reloads <-chan os.Signal
	Options Options
}

// Run is App.Run, begun anew on each reload and whenever a file of credentials changes.
func (s Service) Run(ctx context.Context) error {
	opts := s.Options.withDefaults()
	loop := reload.Options{
		Read:    func() ([]byte, error) { return readConfig(s.ConfigPath) },
		Signals: s.Reloads, Done: func(_, _ bool) {}, Logger: opts.Logger,
	}
	var watcher *monitor.Monitor
	if s.Listen != "" || opts.Registry != nil {
		var err error
		if watcher, err = monitor.New(opts.Registry); err != nil {
			return err
		}
		loop.Done = watcher.Reloaded
	}
	if s.Listen != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.Listen)
		if err != nil {
			return fmt.Errorf("--listen: %w; choose another address", err)
		}
		defer watcher.Serve(listener, opts.Logger)()
	}
	loop.Build = func(text []byte) (reload.Job, error) { return s.build(text, watcher) }
	return reload.Run(ctx, loop)
}

func (s Service) build(text []byte, watcher *monitor.Monitor) (reload.Job, error) {
	config, err := ParseConfig(text)
	if err != nil {
		return reload.Job{}, err
	}
	a, err := New(config, s.Options, Topics)
	if err != nil {
		return reload.Job{}, err
	}
	if watcher != nil {
		a.reportTo(watcher)
	}
	files := slices.Concat(config.included, config.file.Source.Properties.Files())
	return reload.Job{Files: files, Run: a.run}, nil
}
