package app

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filerecords"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filestatus"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/importer"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

// errNoTimestamp refuses an import in which every record would become a dead letter.
var errNoTimestamp = errors.New(`sinkConfig.defaultIndex uses $timestamp, which a file's records do not have; ` +
	`give them one with --timestamp 2026-03-01, or name the index by a field, as in "logs-{{ date($.time, 'yyyy.MM.dd') }}"`)

// NewImporter finds the files of a request, for Import.
func (a *App) NewImporter(request importer.Request) (*importer.Importer, error) {
	file := &a.config.file
	if index := file.Sink.DefaultIndex; request.Timestamp.IsZero() && a.opts.Indexer == nil && strings.Contains(index, "$timestamp") && !strings.Contains(index, "$.") {
		return nil, errNoTimestamp
	}
	if request.Format == filerecords.Auto {
		switch file.Source.ValueFormat {
		case decode.Text:
			request.Format = filerecords.Text
		case decode.JSON:
			request.Format = filerecords.JSON
		default:
		}
	}
	request.Except = append(request.Except, a.config.includedFiles(func(string) bool { return true })...)
	return importer.New(importer.Options{
		Request: request, Engine: a.nodes(), MaxRecordBytes: file.Sink.Bulk.MaxMessageBytes, ValuesHidden: file.Transform.Filters.Hides(),
		DecodesText: request.Format == filerecords.Text && file.Source.ValueFormat == decode.Text,
		InOrder:     a.hasOwnIDs(), Target: fmt.Sprintf("%s as %s", a.indices[0].Name, request.Format), Status: a.statusOptions(),
	}), nil
}

// Import runs an importer to its end, or until ctx is done.
func (a *App) Import(ctx context.Context, files *importer.Importer) (flow.Counts, error) {
	// What the config says of schemas is about topics: a file holds JSON or text.
	forFiles := *a
	source := &forFiles.config.file.Source
	if source.decodeConfig, source.SchemaRegistry = (decodeConfig{}), nil; files.DecodesText() {
		source.ValueFormat = decode.Text
	}
	return forFiles.runOnce(ctx, files, files.Adapt)
}

// FileStatuses returns the latest status of each imported file, by path.
func (a *App) FileStatuses(ctx context.Context) (map[string]filestatus.Status, error) {
	opts := a.statusOptions()
	if opts == nil {
		return nil, a.config.locate(conf.Problems{{Path: "sourceConfig.statusTopic", Message: "is not set, so import keeps no status; set it to true"}})
	}
	return filestatus.Read(ctx, *opts)
}

// statusOptions is nil without a status topic.
func (a *App) statusOptions() *filestatus.Options {
	source := &a.config.file.Source
	if source.StatusTopic == "" {
		return nil
	}
	return &filestatus.Options{Properties: source.Properties, Topic: string(source.StatusTopic), Logger: a.opts.Logger}
}

// hasOwnIDs reports whether two records may write to one document.
func (a *App) hasOwnIDs() bool {
	return a.opts.Indexer != nil || a.config.file.Sink.Writes(a.config.file.Transform.Extra).OwnIDs
}
