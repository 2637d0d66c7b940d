// Package events is the audit trail: an event in Kafka for each range of a partition that the bridge
// commits, and for each range that it failed to send. Other systems read the format, so it is fixed.
package events

import (
	"crypto/md5"
	"encoding/json"
	"fmt"
	"time"
)

// Config is sourceConfig.kafkaLoggingEvents.
type Config struct {
	SendInformation bool   `json:"sendInformation"`
	Topic           string `json:"topic"`
	ProjectID       string `json:"projectId"`
}

// Event reports on the offsets of a partition from First to Last.
type Event struct {
	Topic       string
	Partition   int32
	First, Last int64
	// Records counts the offsets that held a record, once the range is stored.
	Records int64
	// Failure says why sending the range failed. It is empty for a range that is stored.
	Failure string
}

const avroSchema = `{"type":"record","name":"IGrafxKafkaLoggingEventsSchema","namespace":"io.confluent.ksql.avro_schemas","fields":[` +
	`{"name":"EVENT_TYPE","type":["null","string"],"default":null},` +
	`{"name":"IGRAFX_PROJECT","type":["null","string"],"default":null},` +
	`{"name":"EVENT_DATE","type":["null","long"],"default":null},` +
	`{"name":"EVENT_SEQUENCE_ID","type":["null","string"],"default":null},` +
	`{"name":"PAYLOAD","type":["null","string"],"default":null}]}`

// row is an event as it is published.
type row struct {
	Type       string  `json:"EVENT_TYPE" avro:"EVENT_TYPE"`
	Project    *string `json:"IGRAFX_PROJECT" avro:"IGRAFX_PROJECT"`
	Date       int64   `json:"EVENT_DATE" avro:"EVENT_DATE"`
	SequenceID string  `json:"EVENT_SEQUENCE_ID" avro:"EVENT_SEQUENCE_ID"`
	Payload    string  `json:"PAYLOAD" avro:"PAYLOAD"`
}

type payload struct {
	Filename      string `json:"filename"`
	Date          int64  `json:"date"`
	LineNumber    *int64 `json:"lineNumber,omitempty"`
	ExceptionType string `json:"exceptionType,omitempty"`
}

func (e Event) row(group, project string, now time.Time) (row, error) {
	name := fmt.Sprintf("%s_%d_from_%d_to_%d_%s", e.Topic, e.Partition, e.First, e.Last, group)
	r := row{Type: "issuePushFile", Date: now.UnixMilli(), SequenceID: nameUUID(name)}
	details := payload{Filename: name, Date: r.Date, ExceptionType: e.Failure}
	if e.Failure == "" {
		r.Type, details.LineNumber = "pushFile", &e.Records
	}
	if project != "" {
		r.Project = &project
	}
	text, err := json.Marshal(details)
	r.Payload = string(text)
	return r, err
}

// nameUUID is a version 3 UUID without a namespace, as Java's UUID.nameUUIDFromBytes makes it.
func nameUUID(name string) string {
	id := md5.Sum([]byte(name))
	id[6], id[8] = id[6]&0x0f|0x30, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}
