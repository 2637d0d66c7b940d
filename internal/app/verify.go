package app

import (
	"context"
	"errors"
	"io"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/verify"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/route"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// StandIn returns the router with an indexer that asks nobody, and sends each message to every index that the real one is known to have.
func (a *App) StandIn() (flow.Transformer, error) {
	if a.opts.Indexer == nil {
		return nil, errors.New("it spares a custom indexer its calls, and this program has none; run it from the bridge's own binary")
	}
	if a.config.writes().OwnIDs {
		return nil, errors.New("it needs position ids, and the config has a documentId")
	}
	opts, err := a.routeOptions()
	if err != nil {
		return nil, err
	}
	declared := transform.NewKafkaToElasticTransform("", opts.Indexer).Indices()
	opts.Indexer = transform.IndexerFunc(func(_ context.Context, msg transform.Message) ([]transform.Document, error) {
		docs := []transform.Document{{Body: msg.Body.Raw}}
		for _, index := range declared {
			docs = append(docs, transform.Document{Index: index.Name, Body: msg.Body.Raw})
		}
		return docs, nil
	})
	return route.New(opts)
}

// Verify accounts for the records that the group has committed.
func (a *App) Verify(ctx context.Context, opts verify.Options, progress io.Writer) (report verify.Report, err error) {
	err = a.withRecovery(progress, func(bridge *recovery.Bridge) (err error) {
		report, err = verify.Run(ctx, bridge, opts)
		return err
	})
	return report, err
}
