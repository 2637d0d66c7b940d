package app

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/preview"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

// PreviewRequest says which messages to preview: those in File or, if that is nil, the Last ones in Kafka.
type PreviewRequest struct {
	File io.Reader
	// Records is set when the file holds whole records, and not only their values.
	Records bool
	// Timestamp is that of a file's messages.
	Timestamp time.Time
	Last      int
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
	format := a.config.file.Source.ValueFormat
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
	if request.File == nil {
		return a.previewLast(ctx, request, visit)
	}
	file := preview.File{
		Topic: cmp.Or(request.Topic, a.firstTopic()), Timestamp: request.Timestamp,
		Text: format == decode.Text, Records: request.Records, MaxBytes: routing.MaxMessageBytes,
	}
	return file.Read(request.File, visit)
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
