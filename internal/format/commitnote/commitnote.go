// Package commitnote is the metadata that the bridge commits with each offset. It is a stored format,
// and how other processes learn what a partition is waiting for.
package commitnote

import (
	"encoding/json"
	"strings"
	"time"
)

const format = 1

// maxTextBytes keeps a note under the default limit of a broker, 4,096 bytes.
const maxTextBytes = 3600

// Note describes a committed offset.
type Note struct {
	// TopicID tells a recreated topic from the one that the offset belongs to. Old brokers have none.
	TopicID string `json:"topicId,omitempty"`
	// Origin names the place that the commit was made for, and so tells a copy of it from the original.
	Origin string `json:"origin,omitempty"`
	// From is the offset at which the bridge took over the partition.
	From int64 `json:"from"`
	// Indexer names the CustomEsIndexer, or is empty for none.
	Indexer string `json:"indexer,omitempty"`
	// FailedUntil is the end of the range, from the committed offset, whose failure a logging event
	// has reported. Whoever stores that range reports it under the same name.
	FailedUntil int64 `json:"failedUntil,omitempty"`
	// Ceiling is the highest version that the partition's owners may have stamped on a write.
	Ceiling int64 `json:"ceiling,omitempty"`
	// Reach is above the offset of every record that was written under a lease.
	Reach int64 `json:"reach,omitempty"`
	// Sent is left by an owner that gave the partition up in good order: no record from there on has been sent.
	Sent int64 `json:"sent,omitempty"`
	// Inexact counts the documents that were stored with a value that is not the record's.
	Inexact []Inexact `json:"inexact,omitempty"`
	// Stuck is the zero value while the partition moves.
	Stuck Stuck `json:"stuck,omitzero"`
}

// Stuck says what a partition is waiting for.
type Stuck struct {
	Offset int64     `json:"offset"`
	Index  string    `json:"index,omitempty"`
	Reason string    `json:"reason"`
	Remedy string    `json:"remedy,omitempty"`
	Since  time.Time `json:"since"`
}

type envelope struct {
	Format int `json:"kebridge"`
	Note
}

// String returns the note as commit metadata.
func (n Note) String() string {
	for {
		text, err := json.Marshal(envelope{format, n})
		if err == nil && len(text) <= maxTextBytes {
			return string(text)
		}
		if n.blurOldest() {
			continue
		}
		if n.Stuck.Reason == "" {
			n.Stuck, n.Indexer, n.Inexact = Stuck{}, half(n.Indexer), nil
		}
		n.Stuck.Reason, n.Stuck.Remedy = half(n.Stuck.Reason), half(n.Stuck.Remedy)
	}
}

func half(text string) string { return strings.ToValidUTF8(text[:len(text)/2], "") }

// Parse returns false for metadata that the bridge did not write.
func Parse(metadata *string) (Note, bool) {
	var e envelope
	if metadata == nil || json.Unmarshal([]byte(*metadata), &e) != nil || e.Format < format {
		return Note{}, false
	}
	return e.Note, true
}
