package importer

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filerecords"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// Adapt fits the other parts of a pipeline to records from files.
func (im *Importer) Adapt(opts *flow.Options) {
	opts.Transformer = fileTransformer{opts.Transformer, im.opts.ValuesHidden}
	opts.Sink = fileSink{opts.Sink}
	if opts.DeadLetters != nil {
		opts.DeadLetters = letterSink{opts.DeadLetters, im.files}
	}
}

type fileTransformer struct {
	flow.Transformer
	valuesHidden bool
}

func (t fileTransformer) AppendItems(ctx context.Context, items []flow.Item, record *flow.Record) []flow.Item {
	first := len(items)
	if damage := damageOf(record); damage != "" {
		items = append(items, Damaged(record, damage))
	} else {
		items = t.Transformer.AppendItems(ctx, items, record)
	}
	for i := first; i < len(items); i++ {
		it := &items[i]
		locate(it, record)
		// With values hidden, a position id has no checksum of the value. A Kafka record's timestamp makes up
		// for that; here it takes a checksum of what readers see anyway.
		if t.valuesHidden && !it.Ordered && it.ID != "" {
			it.ID = record.Origin(int(it.Ordinal)).ID(nil, []byte(it.Body))
		}
	}
	return items
}

// Damaged returns the failed item of a file's record that is no message, for the reason given.
func Damaged(record *flow.Record, reason string) flow.Item {
	cause := &pipeline.Cause{Stage: pipeline.StageDecode, Reason: reason, Remedy: "correct the file, and import it again"}
	switch {
	case len(record.Value) == 0:
		cause.Remedy = "get the whole file, and import it again"
	case strings.HasPrefix(reason, filerecords.ErrTooLong.Error()):
		cause.Remedy = "correct the file or sinkConfig.bulk.maxMessageBytes, and import it again"
	case reason == filerecords.ErrNotUTF8.Error():
		cause.Remedy = ""
	}
	return flow.Item{Record: record, Result: flow.Result{Verdict: pipeline.Rejected, Cause: cause}}
}

type fileSink struct{ flow.Sink }

func (s fileSink) Write(ctx context.Context, items []*flow.Item) {
	s.Sink.Write(ctx, items)
	for _, it := range items {
		locate(it, it.Record)
	}
}

// letterSink notes the files whose dead letters are brief or may have been cut down. A sink asks to send a letter
// again at once only when it was refused, as by a size limit, and may then leave out the value.
type letterSink struct {
	flow.Sink
	files []*file
}

func (s letterSink) Write(ctx context.Context, items []*flow.Item) {
	s.Sink.Write(ctx, items)
	for _, it := range items {
		if it.Result.Verdict != pipeline.Resend && !it.Brief {
			continue
		}
		for _, f := range s.files {
			if f.path == string(it.Record.Headers[0].Value) {
				f.onlyCopy.Store(true)
			}
		}
	}
}

// locate has a rejection name the file and the line. It uses the remedy, which is kept even when values are hidden.
func locate(it *flow.Item, record *flow.Record) {
	if it.Result.Verdict != pipeline.Rejected || it.Result.Cause == nil {
		return
	}
	cause := *it.Result.Cause
	// The decoder's advice is about topics.
	switch {
	case cause.Stage != pipeline.StageDecode:
	case errors.Is(&cause, jsonscan.ErrNotUTF8):
		cause.Remedy = "save the file as UTF-8, or set sourceConfig.charset"
	case errors.Is(&cause, jsonscan.ErrNotJSON) && cause.Remedy != "":
		cause.Remedy = "if the file is a text log, import it with --format text"
	}
	place := fmt.Sprintf("see %s:%s", record.Headers[0].Value, record.Headers[1].Value)
	cause.Remedy = strings.TrimSuffix(place+"; "+cause.Remedy, "; ")
	it.Result.Cause = &cause
}
