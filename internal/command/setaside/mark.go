package setaside

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
)

// This file defines the commit that says which letters of a partition are cleared, which is a stored
// format. The offset is that of the first letter that is not. The metadata is markPrefix, the topic's
// id, a space, and in base64 the lengths of the runs from there, as varints: open, cleared, and so on.

const (
	markPrefix = "kebridge-cleared-1 "
	// maxRunBytes keeps the metadata under the default limit of a broker, 4,096 bytes.
	maxRunBytes = 2900
)

// run is the offsets from its first element up to its second.
type run [2]int64

// mark holds the cleared offsets of a partition.
type mark struct {
	topicID string
	runs    []run
}

func parseMark(commit kafkaread.Commit, p kafkaread.Partition) *mark {
	m := &mark{topicID: p.TopicID}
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
	if from < to {
		m.runs = append(m.runs, run{from, to})
	}
}

func (m *mark) merge() {
	slices.SortFunc(m.runs, func(a, b run) int { return cmp.Compare(a[0], b[0]) })
	merged := m.runs[:0]
	for _, r := range m.runs {
		if last := len(merged) - 1; last >= 0 && r[0] <= merged[last][1] {
			merged[last][1] = max(merged[last][1], r[1])
		} else {
			merged = append(merged, r)
		}
	}
	m.runs = merged
}

// open returns the ranges that are not cleared. Some may be empty.
func (m *mark) open(p kafkaread.Partition) []kafkaread.Range {
	m.merge()
	var (
		ranges []kafkaread.Range
		from   int64
	)
	for _, r := range m.runs {
		ranges, from = append(ranges, kafkaread.Range{ID: p.ID, From: from, To: min(r[0], p.End)}), r[1]
	}
	return append(ranges, kafkaread.Range{ID: p.ID, From: from, To: p.End})
}

// commit returns false if the last runs did not fit.
func (m *mark) commit() (commit kafkaread.Commit, whole bool) {
	m.merge()
	runs := m.runs
	if len(runs) > 0 && runs[0][0] == 0 {
		commit.Offset, runs = runs[0][1], runs[1:]
	}
	var lengths []byte
	for at := commit.Offset; len(runs) > 0 && len(lengths) < maxRunBytes; at, runs = runs[0][1], runs[1:] {
		lengths = binary.AppendVarint(binary.AppendVarint(lengths, runs[0][0]-at), runs[0][1]-runs[0][0])
	}
	commit.Metadata = markPrefix + m.topicID + " " + base64.RawStdEncoding.EncodeToString(lengths)
	return commit, len(runs) == 0
}
