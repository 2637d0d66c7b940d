package letter

import (
	"slices"
	"strconv"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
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

	writer = "kebridge"
	// topicTextBytes is how much is kept of a detail, and of a value that is not whole.
	topicTextBytes = 1 << 10
)

// InTopic returns the key, value and headers of the letter as a topic holds it.
func (l Letter) InTopic() pipeline.Record {
	if l.Brief {
		l.Key, l.Value, l.Headers, l.Omitted = nil, beginning(l.Value, topicTextBytes), nil, TooLarge
	}
	headers := slices.DeleteFunc(slices.Clone(l.Headers), transform.Header.CarriesCredentials)
	add := func(key, value string) {
		if value != "" {
			headers = append(headers, transform.Header{Key: key, Value: []byte(value)})
		}
	}
	add(topicHeader, l.Topic)
	add(partitionHeader, strconv.Itoa(int(l.Partition)))
	add(offsetHeader, strconv.FormatInt(l.Offset, 10))
	add(groupHeader, l.Group)
	add(connect+"task.id", "0")
	add(connect+"stage", connectStage(l.Stage))
	add(writerHeader, writer)
	add(connect+"exception.class.name", "kebridge."+string(l.Stage))
	add(reasonHeader, (&pipeline.Cause{Reason: l.Reason, Remedy: l.Remedy}).Error())
	add(connect+"exception.stacktrace", beginning(l.Detail, topicTextBytes))
	add(indexHeader, l.Index)
	if l.Ordinal > 0 {
		add(ordinalHeader, strconv.Itoa(l.Ordinal))
	}
	if l.Once {
		add(onceHeader, "true")
	}
	if !l.Timestamp.IsZero() {
		add(timestampHeader, strconv.FormatInt(l.Timestamp.UnixMilli(), 10))
	}
	add(omittedHeader, string(l.Omitted))
	return pipeline.Record{Key: l.Key, Value: l.Value, Headers: headers}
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

// ParseTopic returns false for a record that is not a dead letter of the bridge's.
func ParseTopic(stored pipeline.Record) (Letter, bool) {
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
		return Letter{}, false
	}
	read := Letter{
		Record:  pipeline.Record{Position: position, Key: stored.Key, Value: stored.Value, Headers: stored.Headers[:first]},
		Omitted: Omission(values[omittedHeader]), Group: values[groupHeader], Reason: values[reasonHeader], Index: values[indexHeader],
		Once: values[onceHeader] != "", Written: stored.Timestamp,
	}
	read.Ordinal, _ = strconv.Atoi(values[ordinalHeader]) // 0 has no header
	if millis, err := strconv.ParseInt(values[timestampHeader], 10, 64); err == nil {
		read.Timestamp = time.UnixMilli(millis)
	}
	return read, true
}
