package app

import (
	"errors"
	"io"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/setaside"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
)

// withRecovery lends use the parts of a bridge that reads from outside its group.
func (a *App) withRecovery(progress io.Writer, use func(*recovery.Bridge) error) error {
	if a.opts.Source != nil || a.opts.Sink != nil {
		return errors.New("this command compares Kafka with the engine, so it cannot work with a Source or Sink of your own")
	}
	opts, closeParts, err := a.assemble(nil)
	if err != nil {
		return err
	}
	defer closeParts()
	client, err := engine.NewClient(a.config.file.Sink.Connection)
	if err != nil {
		return err
	}
	defer client.Close()
	reader, err := a.newReader()
	if err != nil {
		return err
	}
	defer reader.Close()
	return use(a.newRecovery(reader, client, opts, progress))
}

func (a *App) newRecovery(reader *kafkaread.Reader, client *engine.Client, opts flow.Options, progress io.Writer) *recovery.Bridge {
	bridge := &recovery.Bridge{
		Reader: reader, Store: stored.New(client, a.opts.Logger), Pipeline: opts, Indexer: indexerName(a.opts.Indexer), Progress: progress,
	}
	if topic := a.config.file.Sink.DeadLetter.Topic; topic != "" {
		bridge.Letters = setaside.InTopic(reader, topic, a.config.group(), a.opts.Logger)
	} else {
		bridge.Letters = setaside.InIndex(bridge.Store, a.config.deadLetterIndex(), a.config.group())
	}
	return bridge
}
