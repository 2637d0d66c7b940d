// Package ownfield is the field kebridge, which the bridge adds to documents and dead letters. It is a stored format.
package ownfield

// The paths within a document, for queries and for gjson alike.
const (
	Kafka     = "kebridge.kafka"
	Topic     = Kafka + ".topic"
	Partition = Kafka + ".partition"
	Offset    = Kafka + ".offset"
	Timestamp = Kafka + ".timestamp"

	Trace = "kebridge.trace"

	Rescued       = "kebridge.rescued"
	RescuedGroup  = Rescued + ".group"
	RescuedReason = Rescued + ".reason"
	RescuedFields = Rescued + ".fields"
	RescuedText   = Rescued + ".text"
	// RescuedValues is not in RescuedMapping, since an index that has no room for it takes rescues all the same.
	RescuedValues   = Rescued + ".values"
	RescuedOriginal = Rescued + ".original"

	Letter       = "kebridge.deadLetter"
	LetterGroup  = Letter + ".group"
	LetterStage  = Letter + ".stage"
	LetterReason = Letter + ".reason"
	LetterRemedy = Letter + ".remedy"
	LetterIndex  = Letter + ".index"
	LetterOnce   = Letter + ".once"
)

// The mappings of the field's members, and Keyword that of a short text.
const (
	Keyword = `{"type":"keyword","ignore_above":1024}`

	KafkaMapping = `"kafka":{"dynamic":false,"properties":{"topic":` + Keyword + `,"partition":{"type":"integer"},` +
		`"offset":{"type":"long"},"timestamp":{"type":"date"},"key":` + Keyword + `}}`
	TraceMapping   = `"trace":` + Keyword
	RescuedMapping = `"rescued":{"properties":{"group":` + Keyword + `,"reason":` + Keyword + `,"fields":` + Keyword +
		`,"text":{"type":"text"},"original":{"type":"object","enabled":false}}}`
)
