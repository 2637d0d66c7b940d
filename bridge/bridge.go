// Package bridge runs a config.json inside a program that has a main of its own. For one that does
// not, package cli gives every command of the kebridge binary in one call.
package bridge

import (
	"context"
	"net/http"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Config is a config.json that has been read. New checks it, since what it needs depends on the options.
type Config = app.Config

// ConfigError lists the mistakes in a config. Each has a Path, and a Message with the cause and the fix.
type ConfigError = conf.Problems

// LoadConfig reads a config file; see ParseConfig.
func LoadConfig(path string) (Config, error) { return app.LoadConfig(path) }

// ParseConfig reads the text of a config. It fails only on a syntax error, with a ConfigError:
// New reports all other mistakes together.
func ParseConfig(data []byte) (Config, error) { return app.ParseConfig(data) }

// Bridge moves messages from Kafka to an engine.
type Bridge struct {
	app     *app.App
	handler http.Handler
}

// New checks a config and connects to nothing. Its error is a ConfigError with every mistake.
func New(config Config, options ...Option) (*Bridge, error) {
	a, err := app.New(config, options...)
	if err != nil {
		return nil, err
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
func (b *Bridge) Run(ctx context.Context) error { return b.app.Run(ctx) }
