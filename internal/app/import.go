package app

import (
	"cmp"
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
	reading, decoding := a.fileReading(request.Format)
	format := reading.Format
	if format == filerecords.Auto {
		format = cmp.Or(reading.Assumed, format)
	}
	request.Except = append(request.Except, a.config.includedFiles(func(string) bool { return true })...)
	return importer.New(importer.Options{
		Request: request, Reading: reading, Decoding: decoding, Engine: a.nodes(), ValuesHidden: file.Transform.Filters.Hides(),
		InOrder: a.hasOwnIDs(), Target: fmt.Sprintf("%s as %s", a.indices[0].Name, format), Status: a.statusOptions(),
	}), nil
}

// fileReading returns how files are read when a format is asked for, and the valueFormat of their records.
// What the config says of schemas and of compression is about topics.
func (a *App) fileReading(asked filerecords.Format) (filerecords.Options, decode.Format) {
	source := &a.config.file.Source
	opts := filerecords.Options{Format: asked, MaxBytes: a.config.file.Sink.Bulk.MaxMessageBytes}
	opts.Charset, _ = source.Charset.Encoding() // the config has been validated
	switch format := source.ValueFormat; {
	case format == decode.Text && (asked == filerecords.Auto || asked == filerecords.Text):
		opts.Format, opts.RawText = filerecords.Text, true
		return opts, format
	case format == decode.OTLP && (asked == filerecords.Auto || asked == filerecords.JSON):
		opts.Format = filerecords.JSON
		return opts, format
	case format == decode.JSON:
		opts.Assumed = filerecords.JSON
	}
	return opts, decode.Auto
}

// Import runs an importer to its end, or until ctx is done.
func (a *App) Import(ctx context.Context, files *importer.Importer) (flow.Counts, error) {
	forFiles := *a
	source := &forFiles.config.file.Source
	source.decodeConfig, source.SchemaRegistry = decodeConfig{ValueFormat: files.Decoding()}, nil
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
	return a.opts.Indexer != nil || a.config.writes().OwnIDs
}
