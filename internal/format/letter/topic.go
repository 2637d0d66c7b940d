package letter

import (
	"slices"
	"strconv"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

const (
	connect = "__connect.errors."
	own     = "kebridge.errors."

	topicHeader     = connect + "topic"
	partitionHeader = connect + "partition"
	offsetHeader    = connect + "offset"
	groupHeader     = connect + "connector.name"
	writerHeader    = connect + "class.name"
	reasonHeader    = connect + "exception.message"
	indexHeader     = own + "index"
	ordinalHeader   = own + "ordinal"
	onceHeader      = own + "once"
	timestampHeader = own + "timestamp"
	omittedHeader   = own + "omitted"

	writer         = "kebridge"
	maxDetailBytes = 1 << 10
)

// Headers describes an item's failure. With shortened, the letter holds only the value's beginning.
func Headers(it *flow.Item, group string, shortened bool) []transform.Header {
	var headers []transform.Header
	add := func(key, value string) {
		if value != "" {
			headers = append(headers, transform.Header{Key: key, Value: []byte(value)})
		}
	}
	record, failure := it.Record, it.Failure
	add(topicHeader, record.Topic)
	add(partitionHeader, strconv.Itoa(int(record.Partition)))
	add(offsetHeader, strconv.FormatInt(record.Offset, 10))
	add(groupHeader, group)
	add(connect+"task.id", "0")
	add(connect+"stage", connectStage(failure.Stage))
	add(writerHeader, writer)
	add(connect+"exception.class.name", "kebridge."+string(failure.Stage))
	add(reasonHeader, failure.Error())
	add(connect+"exception.stacktrace", Detail(failure, maxDetailBytes))
	add(indexHeader, it.Index)
	if it.Ordinal > 0 {
		add(ordinalHeader, strconv.Itoa(int(it.Ordinal)))
	}
	if Once(it) {
		add(onceHeader, "true")
	}
	if !record.Timestamp.IsZero() {
		add(timestampHeader, strconv.FormatInt(record.Timestamp.UnixMilli(), 10))
	}
	if shortened {
		add(omittedHeader, "size")
	}
	return headers
}

func connectStage(stage pipeline.Stage) string {
	switch stage {
	case pipeline.StageDecode:
		return "VALUE_CONVERTER"
	case pipeline.StageIndex:
		return "TASK_PUT"
	default:
		return "TRANSFORMATION"
	}
}

// InTopic is a dead letter that was read back.
type InTopic struct {
	// Record is the one that failed. With Shortened, it has only the beginning of its value.
	Record    flow.Record
	Shortened bool
	Group     string
	Reason    string
	// Index is "" for a record that failed before it had documents.
	Index   string
	Ordinal int
	// Once is set if the document had an id of the engine's or a script.
	Once bool
}

// ParseTopic returns false for a record that is not a dead letter of the bridge's.
func ParseTopic(stored flow.Record) (InTopic, bool) {
	// The record's own headers may be those of another dead letter.
	values := make(map[string]string)
	first := -1
	for i, header := range slices.Backward(stored.Headers) {
		if values[header.Key] = string(header.Value); header.Key == topicHeader {
			first = i
			break
		}
	}
	position, err := transform.ParsePosition(values[topicHeader] + "/" + values[partitionHeader] + "@" + values[offsetHeader])
	if err != nil || first < 0 || values[writerHeader] != writer {
		return InTopic{}, false
	}
	read := InTopic{
		Record:    flow.Record{Position: position, Key: stored.Key, Value: stored.Value, Headers: stored.Headers[:first]},
		Shortened: values[omittedHeader] != "", Group: values[groupHeader], Reason: values[reasonHeader], Index: values[indexHeader],
		Once: values[onceHeader] != "",
	}
	read.Ordinal, _ = strconv.Atoi(values[ordinalHeader]) // 0 has no header
	if millis, err := strconv.ParseInt(values[timestampHeader], 10, 64); err == nil {
		read.Record.Timestamp = time.UnixMilli(millis)
	}
	return read, true
}
