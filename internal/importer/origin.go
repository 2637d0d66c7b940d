package importer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/jsonscan"
)

// This file says where a file's record comes from. Its topic and headers are a stored format.

// The headers of a file's record, in this order. Only a record that is not whole has the last.
const (
	fileHeader   = "file"
	lineHeader   = "line"
	damageHeader = "error"
)

var notInTopic = regexp.MustCompile(`[^a-zA-Z0-9._-]+`)

// topicOf returns what stands for a file in positions and ids, such as orders.jsonl~1c9e3f0a5b72d4e8a1f6.
// No Kafka topic has a tilde. The path tells files apart, and the first record those that have had
// the same path, as rotated logs do. Nothing in it changes when the file grows or is saved anew.
func topicOf(f *file, first []byte, valuesHidden bool) string {
	if valuesHidden {
		first = nil // a checksum would let a reader test guesses
	}
	return fmt.Sprintf("%s%08x", topicStart(f), crc32.ChecksumIEEE(first))
}

func topicStart(f *file) string {
	name, sum := notInTopic.ReplaceAllString(f.status.Metadata.Name, "_"), sha256.Sum256([]byte(f.path))
	return fmt.Sprintf("%.40s~%x", name, sum[:6])
}

func isTopicOf(topic string, f *file) bool { return strings.HasPrefix(topic, topicStart(f)) }

func damageOf(record *pipeline.Record) string {
	if len(record.Headers) < 3 {
		return ""
	}
	return string(record.Headers[2].Value)
}

// Adapt fits the other parts of a pipeline to records from files.
func (im *Importer) Adapt(opts *pipeline.Options) {
	opts.Transformer = fileTransformer{opts.Transformer, im.opts.ValuesHidden}
	opts.Sink = fileSink{opts.Sink}
}

type fileTransformer struct {
	pipeline.Transformer
	valuesHidden bool
}

func (t fileTransformer) AppendItems(ctx context.Context, items []pipeline.Item, record *pipeline.Record) []pipeline.Item {
	first := len(items)
	if damage := damageOf(record); damage != "" {
		cause := &pipeline.Cause{Stage: pipeline.StageDecode, Reason: damage, Remedy: "correct the file or sinkConfig.bulk.maxMessageBytes, and import it again"}
		if len(record.Value) == 0 {
			cause.Remedy = "get the whole file, and import it again"
		}
		items = append(items, pipeline.Item{Record: record, Result: pipeline.Result{Verdict: pipeline.Rejected, Cause: cause}})
	} else {
		items = t.Transformer.AppendItems(ctx, items, record)
	}
	for i := first; i < len(items); i++ {
		it := &items[i]
		locate(it, record)
		// With values hidden, a position id has no checksum of the value. A Kafka record's timestamp makes up
		// for that; here it takes a checksum of what readers see anyway.
		if t.valuesHidden && !it.Ordered && it.ID != "" {
			it.ID = docid.Origin{Position: record.Position, Timestamp: record.Timestamp, Ordinal: int(it.Ordinal)}.ID(nil, []byte(it.Body))
		}
	}
	return items
}

type fileSink struct{ pipeline.Sink }

func (s fileSink) Write(ctx context.Context, items []*pipeline.Item) {
	s.Sink.Write(ctx, items)
	for _, it := range items {
		locate(it, it.Record)
	}
}

// locate has a rejection name the file and the line. It uses the remedy, which is kept even when values are hidden.
func locate(it *pipeline.Item, record *pipeline.Record) {
	if it.Result.Verdict != pipeline.Rejected || it.Result.Cause == nil {
		return
	}
	cause := *it.Result.Cause
	// The decoder's advice is about topics.
	switch {
	case cause.Stage != pipeline.StageDecode:
	case errors.Is(&cause, jsonscan.ErrNotUTF8):
		cause.Remedy = "save the file as UTF-8"
	case errors.Is(&cause, jsonscan.ErrNotJSON) && cause.Remedy != "":
		cause.Remedy = "if the file is a text log, import it with --format text"
	}
	place := fmt.Sprintf("see %s:%s", record.Headers[0].Value, record.Headers[1].Value)
	cause.Remedy = strings.TrimSuffix(place+"; "+cause.Remedy, "; ")
	it.Result.Cause = &cause
}
