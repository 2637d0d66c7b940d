// Package docid makes document ids, and reads the ids that messages are traced by.
// Both are a stored format: a change makes replays write duplicates.
package docid

import (
	"hash/crc32"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Origin is what a position id says about its record.
type Origin struct {
	transform.Position
	// Timestamp is the zero time for a record without one.
	Timestamp time.Time
	// Ordinal counts the documents that the record sent to one index, from 0.
	Ordinal int
}

// ID returns topic:partition:offset:timestamp:checksum, and :ordinal unless that is 0.
//
// The offset follows a letter that counts its digits, so that ids sort by offset. The timestamp is
// in milliseconds, in base 36. With it, the checksum of key and value tells apart the records of a
// recreated topic or a second cluster. Pass no value, or no key, where part of it is hidden from readers: a
// checksum would let them test guesses.
func (o Origin) ID(key, value []byte) string {
	var space [96]byte
	id := append(append(space[:0], o.Topic...), ':')
	id = append(strconv.AppendInt(id, int64(o.Partition), 10), ':', 0)
	digits := len(id)
	id = strconv.AppendInt(id, o.Offset, 10)
	id[digits-1] = 'a' + byte(len(id)-digits-1)
	id = append(id, ':')
	if !o.Timestamp.IsZero() {
		id = strconv.AppendInt(id, o.Timestamp.UnixMilli(), 36)
	}
	table := crc32.MakeTable(crc32.Castagnoli)
	id = strconv.AppendUint(append(id, ':'), uint64(crc32.Update(crc32.Checksum(key, table), table, value)), 16)
	return Sibling(string(id), o.Ordinal)
}

// IsFile reports whether a topic stands for an imported file. No Kafka topic has a tilde.
func IsFile(topic string) bool { return strings.Contains(topic, "~") }

// IDs returns each id that a record may have, whatever was hidden when it was stored: with a checksum
// of key and value, of the key alone, and of nothing.
func (o Origin) IDs(key, value []byte) []string {
	return slices.Compact([]string{o.ID(key, value), o.ID(key, nil), o.ID(nil, nil)})
}

// Sibling returns the position id with the given ordinal, given that with ordinal 0.
func Sibling(first string, ordinal int) string {
	if ordinal == 0 {
		return first
	}
	return first + ":" + strconv.Itoa(ordinal)
}

// First undoes Sibling.
func First(id string, ordinal int) string {
	if ordinal == 0 {
		return id
	}
	return strings.TrimSuffix(id, ":"+strconv.Itoa(ordinal))
}

// Parse reads a position id back. It returns false for any other id.
func Parse(id string) (Origin, bool) {
	parts := strings.SplitN(id, ":", 7)
	if len(parts) < 5 || len(parts) > 6 || parts[0] == "" || len(parts[2]) < 2 || int(parts[2][0])-'a' != len(parts[2])-2 {
		return Origin{}, false
	}
	valid := true
	number := func(text string, base int, most int64) int64 {
		n, err := strconv.ParseInt(text, base, 64)
		valid = valid && err == nil && n <= most
		return n
	}
	origin := Origin{Position: transform.Position{
		Topic:     parts[0],
		Partition: int32(number(parts[1], 10, math.MaxInt32)),
		Offset:    number(parts[2][1:], 10, math.MaxInt64),
	}}
	if parts[3] != "" {
		origin.Timestamp = time.UnixMilli(number(parts[3], 36, math.MaxInt64))
	}
	number(parts[4], 16, math.MaxUint32)
	if len(parts) == 6 {
		origin.Ordinal = int(number(parts[5], 10, math.MaxInt32))
	}
	return origin, valid
}
