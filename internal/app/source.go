package app

import (
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/events"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/kafka"
)

func (a *App) newKafkaSource() *kafka.Source {
	source := &a.config.file.Source
	return kafka.NewSource(kafka.Options{
		Config: source.kafkaConfig, Admins: a.admins, Indexer: indexerName(a.opts.Indexer),
		DrainTimeout: time.Duration(a.config.file.Sink.Bulk.DrainTimeout), Linger: time.Duration(a.config.file.Sink.Bulk.Linger),
		Exclude: a.ownTopics(), Observer: a.observer,
		Events: events.Options{
			Config: source.LoggingEvents, Properties: source.Properties, Registry: source.SchemaRegistry,
			Unreported: []string{string(source.StatusTopic)}, Logger: a.opts.Logger,
		},
	})
}

// ownTopics lists the dead-letter topic, and those of other pipelines that a pattern would otherwise read.
func (a *App) ownTopics() []string {
	source, own := &a.config.file.Source, a.config.file.Sink.DeadLetter.Topic
	return slices.DeleteFunc(append(slices.Clone(a.config.letterTopics), own), func(topic string) bool {
		return topic == "" || topic != own && !source.Reads(topic) || slices.Contains(source.Topics, topic)
	})
}

// newReader reads the bridge's topics from outside its group. The caller closes it.
func (a *App) newReader() (*kafkaread.Reader, error) {
	source := a.config.file.Source.kafkaConfig
	return kafkaread.New(kafkaread.Options{Properties: source.Properties, Logger: a.opts.Logger, Reads: func(topic string) bool {
		return source.Reads(topic) && !slices.Contains(a.ownTopics(), topic)
	}})
}
