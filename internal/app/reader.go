package app

import (
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
)

// newReader reads the bridge's topics from outside its group. The caller closes it.
func (a *App) newReader() (*kafkaread.Reader, error) {
	source := a.config.file.Source.kafkaConfig
	return kafkaread.New(kafkaread.Options{Properties: source.Properties, Logger: a.opts.Logger, Reads: func(topic string) bool {
		return source.Reads(topic) && !slices.Contains(a.ownTopics(), topic)
	}})
}
