// Package ownfield reads back the field that package elastic adds to documents and dead letters.
package ownfield

import (
	"cmp"
	"encoding/base64"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// The paths within a document, for queries and for gjson alike.
const (
	Kafka     = "kebridge.kafka"
	Topic     = Kafka + ".topic"
	Partition = Kafka + ".partition"
	Offset    = Kafka + ".offset"
	Timestamp = Kafka + ".timestamp"

	Trace = "kebridge.trace"

	Rescued         = "kebridge.rescued"
	RescuedGroup    = Rescued + ".group"
	RescuedReason   = Rescued + ".reason"
	RescuedOriginal = Rescued + ".original"

	Letter       = "kebridge.deadLetter"
	LetterGroup  = Letter + ".group"
	LetterStage  = Letter + ".stage"
	LetterReason = Letter + ".reason"
	LetterRemedy = Letter + ".remedy"
	LetterIndex  = Letter + ".index"
	LetterOnce   = Letter + ".once"
)

// Origin returns the position and time of the record that the object at Kafka names, if there is one.
func Origin(kafka gjson.Result) (position transform.Position, at time.Time, ok bool) {
	origin := kafka.Map()
	position = transform.Position{Topic: origin["topic"].Str, Partition: int32(origin["partition"].Int()), Offset: origin["offset"].Int()}
	// An index that makes up its documents' source, as in logsdb mode, gives a date as text.
	if stamp := origin["timestamp"]; !stamp.Time().IsZero() {
		at = time.UnixMilli(stamp.Time().UnixMilli())
	} else if millis, err := strconv.ParseInt(stamp.String(), 10, 64); err == nil {
		at = time.UnixMilli(millis)
	}
	return position, at, position.Topic != ""
}

// Bytes returns a member that is stored as text under name, or else under name+"Base64". It is nil if neither is there.
func Bytes(object gjson.Result, name string) ([]byte, error) {
	if text := object.Get(name); text.Exists() {
		return []byte(text.Str), nil
	}
	if encoded := object.Get(name + "Base64"); encoded.Exists() {
		return base64.StdEncoding.DecodeString(encoded.Str)
	}
	return nil, nil
}

// Text is Bytes for showing: what is not text stays in base64.
func Text(object gjson.Result, name string) string {
	return cmp.Or(object.Get(name).Str, object.Get(name+"Base64").Str)
}
