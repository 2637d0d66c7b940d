package app

import (
	"cmp"
	"context"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/preview"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filerecords"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/importer"
)

// PreviewRequest says which messages to preview: the Last ones in Kafka or, if that is 0, those of Files.
type PreviewRequest struct {
	// Files has the paths, the format and the timestamp of the messages.
	Files importer.Request
	// Records is set when the files hold whole records, and not only their values.
	Records bool
	Last    int
	// Topic is the topic to read, or that of a file's messages. It is optional.
	Topic   string
	Explain bool
}

// Preview calls show with what would become of each message. It writes and commits nothing.
func (a *App) Preview(ctx context.Context, request PreviewRequest, show func(preview.Result) error) error {
	routing, err := a.routeOptions()
	if err != nil {
		return err
	}
	reading, format := a.fileReading(request.Files.Format)
	if request.Records {
		reading = filerecords.Options{Format: filerecords.JSON, MaxBytes: reading.MaxBytes}
	}
	previewer, err := preview.New(routing, format, request.Explain)
	if err != nil {
		return err
	}
	visit := func(in preview.Input) error {
		result, err := previewer.Preview(ctx, in)
		if err != nil {
			return err
		}
		return show(result)
	}
	if request.Last > 0 {
		return a.previewLast(ctx, request, visit)
	}
	request.Files.Except = append(request.Files.Except, a.config.includedFiles(func(string) bool { return true })...)
	files := preview.Files{Request: request.Files, Reading: reading, Topic: cmp.Or(request.Topic, a.firstTopic()), Records: request.Records}
	return files.Read(visit)
}

func (a *App) firstTopic() string {
	topics := a.config.file.Source.Topics
	if i := slices.IndexFunc(topics, func(topic string) bool { return broker.CheckTopicName(topic) == nil }); i >= 0 {
		return topics[i]
	}
	return "preview"
}

func (a *App) previewLast(ctx context.Context, request PreviewRequest, visit func(preview.Input) error) error {
	reader, err := a.newReader()
	if err != nil {
		return err
	}
	defer reader.Close()
	var topics []string
	if request.Topic != "" {
		topics = append(topics, request.Topic)
	}
	records, err := preview.Last(ctx, reader, request.Last, topics...)
	for i := 0; err == nil && i < len(records); i++ {
		err = visit(preview.Input{Record: records[i]})
	}
	return err
}
