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
type Config struct{ file app.File }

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
	// Pipeline is empty unless the mistake concerns only some of a list of pipelines.
	Pipeline string `json:"pipeline,omitempty"`
	Path     string `json:"path"`
	Message  string `json:"message"`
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

// Bridge moves messages from Kafka to an engine, through each of a config's pipelines.
type Bridge struct {
	pipelines app.Pipelines
	handler   http.Handler
	run       func(context.Context) error
}

// New checks a config and connects to nothing. Its error is a ConfigError with every mistake.
func New(config Config, options ...Option) (*Bridge, error) {
	var opts Options
	for _, option := range options {
		option(&opts)
	}
	pipelines, err := app.New(config.file, app.Options(opts), app.Topics)
	if err != nil {
		return nil, public(err)
	}
	handler, run, err := pipelines.Monitored(app.Options(opts))
	if err != nil {
		return nil, err
	}
	return &Bridge{pipelines, handler, run}, nil
}

// Handler serves /metrics, /healthz and /readyz, as kebridge run --listen does.
func (b *Bridge) Handler() http.Handler { return b.handler }

// Indices returns the master list of indices of each pipeline in turn, with its default first.
func (b *Bridge) Indices() (indices []transform.Index) {
	for _, p := range b.pipelines {
		indices = append(indices, p.Indices()...)
	}
	return indices
}

// Run waits for both servers and moves messages until ctx is done. It then drains, commits and
// returns nil. With onReject "halt", the first failure ends its pipeline, and comes back as a
// *pipeline.HaltError once all pipelines have ended.
func (b *Bridge) Run(ctx context.Context) error { return b.run(ctx) }
