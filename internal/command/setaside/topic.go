package setaside

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"unique"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/letter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// pageBytes bounds the letters that are held at a time.
const pageBytes = 6 << 20

// Topic is a group's dead letters in a topic. Kafka cannot delete one record, so what is cleared is
// kept in the commits of a group of its own, which no consumer joins.
type Topic struct {
	reader       *kafkaread.Reader
	topic, group string
	log          *slog.Logger
	marks        map[offsets.ID]*mark
	// known is filled by the first call of At, and loses what Clear removes.
	known map[transform.Position][]brief
}

// brief is as much of a letter as tells its record and its target.
type brief struct {
	millis  int64
	ordinal int
	index   unique.Handle[string]
}

func briefOf(e *Entry) brief { return brief{e.Timestamp.UnixMilli(), e.Ordinal, unique.Make(e.Index)} }

// InTopic returns a group's dead letters. Other groups, and Kafka Connect, may share the topic.
func InTopic(reader *kafkaread.Reader, topic, group string, log *slog.Logger) *Topic {
	return &Topic{reader: reader, topic: topic, group: group, log: log}
}

func (t *Topic) markGroup() string { return t.group + "-replay" }

// Uncleared returns the topic's id, and the ranges that may hold letters which are not cleared.
func (t *Topic) Uncleared(ctx context.Context) (topicID string, ranges []offsets.Range, err error) {
	partitions, err := t.reader.Partitions(ctx, t.topic)
	if err != nil {
		return "", nil, err
	}
	commits, err := t.reader.Commits(ctx, t.markGroup(), partitions)
	if err != nil {
		return "", nil, err
	}
	t.marks = make(map[offsets.ID]*mark)
	for _, p := range partitions {
		t.marks[p.ID] = parseMark(commits[p.ID], p)
		topicID, ranges = p.TopicID, append(ranges, t.marks[p.ID].open(p)...)
	}
	return topicID, ranges, nil
}

// Pages goes in the order of the topic, up to where that ends now.
func (t *Topic) Pages(ctx context.Context, visit func([]*Entry) error) error {
	_, ranges, err := t.Uncleared(ctx)
	if err != nil {
		return err
	}
	var (
		page  []*Entry
		bytes int
	)
	next := make(map[offsets.ID]int64)
	err = t.reader.Read(ctx, ranges, func(record flow.Record) error {
		id := offsets.IDAt(record.Position)
		l, ok := letter.ParseTopic(record.Plain())
		// Offsets without a letter of this group's count as cleared, which keeps the mark short.
		if ok = ok && l.Group == t.group; ok {
			t.marks[id].clear(next[id], record.Offset)
			next[id] = record.Offset + 1
			page, bytes = append(page, entryAt(record.Position, l)), bytes+record.Cost()
		}
		if len(page) < pageEntries && bytes < pageBytes {
			return nil
		}
		full := page
		page, bytes = nil, 0
		return visit(full)
	})
	if err != nil {
		return err
	}
	return visit(page)
}

func entryAt(at transform.Position, l letter.Letter) *Entry {
	entry := entryOf(l)
	if entry.at = at; l.Omitted == "" {
		entry.record = new(flow.RecordOf(l.Record))
		entry.positionID = entry.record.PositionIDs(l.Ordinal)[0]
	}
	return entry
}

// At reads the topic once, and remembers the position of each letter.
func (t *Topic) At(ctx context.Context, records []*flow.Record) (Found, error) {
	if t.known == nil && len(records) > 0 {
		t.known = make(map[transform.Position][]brief)
		// With marks of its own, since a replay asks from within Pages.
		err := InTopic(t.reader, t.topic, t.group, t.log).Pages(ctx, func(page []*Entry) error {
			for _, e := range page {
				t.known[e.Position] = append(t.known[e.Position], briefOf(e))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	letters := make(Found)
	for _, record := range records {
		for _, b := range t.known[record.Position] {
			if b.millis == record.Timestamp.UnixMilli() {
				entry := &Entry{Index: b.index.Value()}
				entry.Position, entry.Timestamp, entry.Ordinal = record.Position, record.Timestamp, b.ordinal
				letters[record.Position] = append(letters[record.Position], entry)
			}
		}
	}
	return letters, nil
}

// Forget implements Letters.
func (t *Topic) Forget() { t.known = nil }

// Copy implements Place.
func (*Topic) Copy(_ context.Context, entry *Entry) (Copy, bool, error) {
	if entry.record == nil {
		return Copy{}, false, nil
	}
	return Copy{Record: *entry.record}, true, nil
}

// Clear commits the marks of the entries' partitions.
func (t *Topic) Clear(ctx context.Context, entries []*Entry) error {
	commits := make(map[offsets.ID]kafkaread.Commit)
	for _, entry := range entries {
		id := offsets.IDAt(entry.at)
		t.marks[id].clear(entry.at.Offset, entry.at.Offset+1)
		commits[id] = kafkaread.Commit{}
		if letters, ok := t.known[entry.Position]; ok {
			t.known[entry.Position] = slices.DeleteFunc(letters, func(b brief) bool { return b == briefOf(entry) })
		}
	}
	for id := range commits {
		var whole bool
		if commits[id], whole = t.marks[id].commit(); !whole {
			t.log.Warn("too many letters remain between those that are cleared, so the next replay looks at some of the cleared again", "partition", id.String())
		}
	}
	if err := t.reader.SetCommits(ctx, t.markGroup(), commits); err != nil {
		return fmt.Errorf("cannot note which dead letters are cleared: %w; grant this login Read on the group %s", err, t.markGroup())
	}
	return nil
}
