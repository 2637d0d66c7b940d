package app

import (
	"context"
	"io"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/replay"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/setaside"
)

// Replay sends dead letters or rescued documents through today's config. Rescued documents are
// looked for in the master list's indices, and in more.
func (a *App) Replay(ctx context.Context, opts replay.Options, more []string, progress io.Writer) (report replay.Report, err error) {
	file := &a.config.file
	parts := replay.Parts{
		Deletes:   file.Sink.Tombstones == "delete" || file.Sink.DeleteIf != nil || file.Transform.Filters.Len() > 0 || a.opts.Indexer != nil,
		Keyed:     len(a.config.writes().Keyed) > 0,
		Pipelines: len(a.config.ingestPipelines()) > 0,
	}
	err = a.withRecovery(progress, func(bridge *recovery.Bridge) (err error) {
		if parts.Bridge = bridge; opts.Rescued {
			parts.Place = setaside.RescuedIn(bridge.Store, append(a.searchPatterns(), more...), a.config.group(), file.Source.Reads)
		} else {
			parts.Place, parts.Rewrites = bridge.Letters, file.Sink.DeadLetter.Topic == "" && bridge.Pipeline.DeadLetters != nil
		}
		report, err = replay.Run(ctx, parts, opts)
		return err
	})
	return report, err
}
