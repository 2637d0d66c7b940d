package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/rebuild"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
)

// Rebuild makes an index again under today's definition. Without a name, that is the default index.
func (a *App) Rebuild(ctx context.Context, opts rebuild.Options, progress io.Writer) (rebuild.Report, error) {
	if opts.Name = cmp.Or(opts.Name, a.indices[0].Name); indexname.IsTemplate(opts.Name) {
		return rebuild.Report{}, fmt.Errorf("%s stands for many indices; name one with --index", opts.Name)
	}
	if a.opts.Sink != nil {
		return rebuild.Report{}, errors.New("this command works on the engine, so it has no use with a Sink of your own")
	}
	pipeline, closeParts, err := a.assemble(nil)
	if err != nil {
		return rebuild.Report{}, err
	}
	defer closeParts()
	parts := rebuild.Parts{Pipeline: pipeline, Sink: pipeline.Sink.(*elastic.Sink), Progress: progress}
	if parts.Client, err = engine.NewClient(a.config.file.Sink.Connection); err != nil {
		return rebuild.Report{}, err
	}
	defer parts.Client.Close()
	if filters := &a.config.file.Transform.Filters; filters.Hides() {
		parts.Hider = filters.HiderOf
	}
	if a.hasOwnIDs() && a.opts.Source == nil && len(a.config.file.Source.Topics) > 0 {
		reader, err := a.newReader()
		if err != nil {
			return rebuild.Report{}, err
		}
		defer reader.Close()
		reader.KeepConsumer() // the last read is under the write block
		parts.Topics = a.newRecovery(reader, parts.Client, pipeline, progress)
	}
	return rebuild.Run(ctx, parts, opts)
}
