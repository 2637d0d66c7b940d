package setaside

import (
	"encoding/base64"
	"encoding/binary"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// This file defines the commit that says which letters of a partition are cleared, which is a stored
// format. The offset is that of the first letter that is not. The metadata is markPrefix, the topic's
// id, a space, and in base64 the lengths of the runs from there, as varints: open, cleared, and so on.

const (
	markPrefix = "kebridge-cleared-1 "
	// maxRunBytes keeps the metadata under the default limit of a broker, 4,096 bytes.
	maxRunBytes = 2900
)

// mark holds the cleared offsets of a partition.
type mark struct {
	id      offsets.ID
	topicID string
	cleared []offsets.Range
}

func parseMark(commit kafkaread.Commit, p kafkaread.Partition) *mark {
	m := &mark{id: p.ID, topicID: p.TopicID}
	m.clear(0, p.Start)
	encoded, ours := strings.CutPrefix(commit.Metadata, markPrefix+p.TopicID+" ")
	if !ours && commit.Metadata != "" {
		return m // it is about an earlier topic of this name
	}
	at := commit.Offset
	m.clear(0, at)
	lengths, _ := base64.RawStdEncoding.DecodeString(encoded) // what cannot be read is not cleared
	for cleared := false; ; cleared = !cleared {
		length, size := binary.Varint(lengths)
		if size <= 0 {
			return m
		}
		if cleared {
			m.clear(at, at+length)
		}
		at, lengths = at+length, lengths[size:]
	}
}

func (m *mark) clear(from, to int64) {
	m.cleared = append(m.cleared, offsets.Range{ID: m.id, From: from, To: to})
}

// open returns the ranges that are not cleared.
func (m *mark) open(p kafkaread.Partition) []offsets.Range {
	return offsets.Without([]offsets.Range{{ID: p.ID, To: p.End}}, m.cleared)
}

// commit returns false if the last runs did not fit.
func (m *mark) commit() (commit kafkaread.Commit, whole bool) {
	m.cleared = offsets.Merge(m.cleared)
	runs := m.cleared
	if len(runs) > 0 && runs[0].From == 0 {
		commit.Offset, runs = runs[0].To, runs[1:]
	}
	var lengths []byte
	for at := commit.Offset; len(runs) > 0 && len(lengths) < maxRunBytes; at, runs = runs[0].To, runs[1:] {
		lengths = binary.AppendVarint(binary.AppendVarint(lengths, runs[0].From-at), runs[0].Len())
	}
	commit.Metadata = markPrefix + m.topicID + " " + base64.RawStdEncoding.EncodeToString(lengths)
	return commit, len(runs) == 0
}
