// Package bridge runs a config.json inside a program that has a main of its own. For one that does
// not, package cli gives every command of the kebridge binary in one call.
package bridge

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Config is a config.json that has been read. New checks it, since what it needs depends on the options.
type Config struct{ config app.Config }

// LoadConfig reads a config file; see ParseConfig.
func LoadConfig(path string) (Config, error) {
	config, err := app.LoadConfig(path)
	return Config{config}, public(err)
}

// ParseConfig reads the text of a config. It fails only on a syntax error, with a ConfigError:
// New reports all other mistakes together.
func ParseConfig(data []byte) (Config, error) {
	config, err := app.ParseConfig(data)
	return Config{config}, public(err)
}

// ConfigError lists the mistakes in a config.
type ConfigError []Mistake

// Mistake has the Path of a setting, such as sinkConfig.bulk.maxBytes, and a Message with the cause and the fix.
type Mistake struct {
	Path    string `json:"path"`
	Message string `json:"message"`
}

func (m Mistake) String() string { return conf.Problem(m).String() }

func (e ConfigError) Error() string {
	lines := make([]string, len(e))
	for i, mistake := range e {
		lines[i] = mistake.String()
	}
	return strings.Join(lines, "\n")
}

// public turns a list of mistakes into a ConfigError.
func public(err error) error {
	problems, ok := errors.AsType[conf.Problems](err)
	if !ok {
		return err
	}
	mistakes := make(ConfigError, len(problems))
	for i, problem := range problems {
		mistakes[i] = Mistake(problem)
	}
	return mistakes
}

// Bridge moves messages from Kafka to an engine.
type Bridge struct {
	app     *app.App
	handler http.Handler
}

// New checks a config and connects to nothing. Its error is a ConfigError with every mistake.
func New(config Config, options ...Option) (*Bridge, error) {
	var opts Options
	for _, option := range options {
		option(&opts)
	}
	a, err := app.New(config.config, app.Options(opts), app.Topics)
	if err != nil {
		return nil, public(err)
	}
	handler, err := a.Monitor()
	if err != nil {
		return nil, err
	}
	return &Bridge{a, handler}, nil
}

// Handler serves /metrics, /healthz and /readyz, as kebridge run --listen does.
func (b *Bridge) Handler() http.Handler { return b.handler }

// Indices returns the master list of indices, with the default first.
func (b *Bridge) Indices() []transform.Index { return b.app.Indices() }

// Run waits for both servers and moves messages until ctx is done. It then drains, commits and
// returns nil. With onReject "halt", the first failure comes back as a *pipeline.HaltError.
func (b *Bridge) Run(ctx context.Context) error { return public(b.app.Run(ctx)) }
