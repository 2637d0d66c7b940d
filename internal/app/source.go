package app

import (
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/kafka"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/events"
)

func (a *App) newKafkaSource() *kafka.KafkaSource {
	source := &a.config.file.Source
	opts := kafka.Options{
		Config: source.kafkaConfig, Indexer: indexerName(a.opts.Indexer),
		DrainTimeout: time.Duration(a.config.file.Sink.Bulk.DrainTimeout), Exclude: a.ownTopics(), Logger: a.opts.Logger,
		Events: events.Options{
			Config: source.LoggingEvents, Properties: source.Properties, Registry: source.SchemaRegistry,
			Unreported: []string{string(source.StatusTopic)}, Logger: a.opts.Logger,
		},
	}
	return kafka.NewKafkaSource(opts)
}

// ownTopics lists the topics that the bridge writes and must never read.
func (a *App) ownTopics() []string {
	if topic := a.config.file.Sink.DeadLetter.Topic; topic != "" {
		return []string{topic}
	}
	return nil
}
