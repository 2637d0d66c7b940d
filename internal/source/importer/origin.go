package importer

import (
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
)

// This file says where a file's record comes from. Its topic and headers are a stored format.

// The headers of a file's record, in this order. Only a damaged record has the last.
const (
	fileHeader   = "file"
	lineHeader   = "line"
	damageHeader = "error"
)

var notInTopic = regexp.MustCompile(`[^a-zA-Z0-9._-]+`)

// topicOf returns what stands for a file in positions and ids, such as orders.jsonl~1c9e3f0a5b72d4e8a1f6.
// The path tells files apart, and the first record those that have had
// the same path, as rotated logs do. Nothing in it changes when the file grows or is saved anew.
func topicOf(f *file, first []byte, valuesHidden bool) string {
	if valuesHidden {
		first = nil // a checksum would let a reader test guesses
	}
	return fmt.Sprintf("%s%08x", topicStart(f), crc32.ChecksumIEEE(first))
}

// plainIDs returns the id that a record has while no values are hidden. The other form is made from the
// filtered document, and so cannot be worked out once the filters have changed.
func (f *file) plainIDs(record *flow.Record, ordinal int) []string {
	origin := record.Origin(ordinal)
	origin.Topic = f.plainTopic
	return []string{origin.ID(record.Key, record.Value)}
}

func topicStart(f *file) string {
	name, sum := notInTopic.ReplaceAllString(f.status.Metadata.Name, "_"), sha256.Sum256([]byte(f.path))
	return fmt.Sprintf("%.40s~%x", name, sum[:6])
}

func isTopicOf(topic string, f *file) bool { return strings.HasPrefix(topic, topicStart(f)) }

func damageOf(record *flow.Record) string {
	if len(record.Headers) < 3 {
		return ""
	}
	return string(record.Headers[2].Value)
}

// IsPartial reports whether a record comes from a file, and makes no sense without it: it is a part of a line, or a row without its header.
func IsPartial(record *flow.Record) bool {
	return docid.IsFile(record.Topic) && damageOf(record) != ""
}
