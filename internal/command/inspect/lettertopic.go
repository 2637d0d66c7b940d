package inspect

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/setaside"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/letter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Of a dead-letter topic no more than this is held, from the newest letter back.
const (
	maxTopicLetters = 50_000
	maxTopicBytes   = 128 << 20
)

// topicPrefix begins the Index of a letter in a topic. No index has a colon in its name.
const topicPrefix = "topic:"

const textNotSearched = "the text of the dead letters in a topic was not searched, since filters hide values"

// LetterCache holds what was read of a dead-letter topic, so that the next question reads only new letters.
type LetterCache struct {
	mu      sync.Mutex
	topicID string
	read    []offsets.Range
	// letters are in the order of reading. dropped has the offsets of those that had to make room.
	letters []topicLetter
	bytes   int
	dropped []offsets.Range
}

type topicLetter struct {
	Document
	at transform.Position
	// identity is the same for a letter that was written twice. words is what a search looks at, in lower case.
	identity, words string
}

func (l topicLetter) size() int { return 1000 + len(l.Body) + len(l.value) + len(l.words) }

// topicLetters returns the letters in topics that no replay has cleared, newest first. Trouble makes the answer partial.
func (b *Bridge) topicLetters(ctx context.Context, caveats *Caveats) (letters []topicLetter) {
	for _, member := range b.members() {
		if member.DeadLetterTopic == "" {
			continue
		}
		own, whole, err := member.readLetters(ctx)
		if letters = append(letters, own...); err != nil {
			caveats.lack(fmt.Sprintf("the dead-letter topic %s was not read: %v", member.DeadLetterTopic, err))
			caveats.Next = AddAdvice(caveats.Next, member.checkServers())
		} else if !whole {
			caveats.lack(fmt.Sprintf("only the newest %s of the topic %s were read", terminal.Count(len(own), "letter"), member.DeadLetterTopic))
			caveats.Next = AddAdvice(caveats.Next, member.advise("Count all dead letters", "replay", "--dry-run"))
		}
	}
	slices.SortFunc(letters, func(a, b topicLetter) int { return compareLetters(b.Document, a.Document) })
	return letters
}

func compareLetters(a, b Document) int {
	return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Offset, b.Offset), strings.Compare(a.ID, b.ID))
}

func (b *Bridge) readLetters(ctx context.Context) (letters []topicLetter, whole bool, err error) {
	reader, err := b.Kafka()
	if err != nil {
		return nil, false, err
	}
	topicID, open, err := setaside.InTopic(reader, b.DeadLetterTopic, b.Group, slog.New(slog.DiscardHandler)).Uncleared(ctx)
	if err != nil {
		return nil, false, err
	}
	wanted, c := newestOffsets(open, maxTopicLetters), b.Letters
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.topicID != topicID {
		c.topicID, c.read, c.letters, c.bytes, c.dropped = topicID, nil, nil, 0, nil
	}
	err = reader.Read(ctx, offsets.Without(wanted, c.read), func(record flow.Record) error {
		if l, ok := letter.ParseTopic(record.Plain()); ok && l.Group == b.Group {
			c.add(b.topicLetter(record.Position, l))
		}
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	c.read, c.dropped = offsets.Merge(append(c.read, wanted...)), offsets.Merge(c.dropped)
	ranges, seen := offsets.ByPartition(wanted), map[string]bool{}
	for _, l := range c.letters {
		if !seen[l.identity] && slices.ContainsFunc(ranges[offsets.IDAt(l.at)], func(r offsets.Range) bool { return r.Has(l.at) }) {
			letters, seen[l.identity] = append(letters, l), true
		}
	}
	return letters, offsets.Total(offsets.Without(wanted, c.dropped)) == offsets.Total(open), nil
}

func (c *LetterCache) add(l topicLetter) {
	c.letters, c.bytes = append(c.letters, l), c.bytes+l.size()
	for c.bytes > maxTopicBytes {
		oldest := c.letters[0]
		c.letters[0] = topicLetter{}
		c.letters, c.bytes, c.dropped = c.letters[1:], c.bytes-oldest.size(), append(c.dropped, offsets.RangeAt(oldest.at))
	}
}

// newestOffsets cuts ranges down to about most offsets, with an equal share for each partition.
func newestOffsets(ranges []offsets.Range, most int64) (newest []offsets.Range) {
	if offsets.Total(ranges) <= most {
		return ranges
	}
	partitions := offsets.ByPartition(ranges)
	for _, own := range partitions {
		room := most/int64(len(partitions)) + 1
		for _, r := range slices.Backward(own) {
			if r.From = max(r.From, r.To-room); r.Len() > 0 {
				newest, room = append(newest, r), room-r.Len()
			}
		}
	}
	return offsets.Merge(newest)
}

// topicLetter shows no more of a letter than an index would. The topic has the values that filters hide.
func (b *Bridge) topicLetter(at transform.Position, l letter.Letter) topicLetter {
	doc := Document{Place: Place{Index: topicPrefix + at.Topic, ID: at.String(), Outcome: DeadLettered, Target: l.Index, group: l.Group}}
	doc.Reason, doc.Remedy, _ = strings.Cut(l.Reason, "; ")
	doc.Position, doc.Time = new(Position(l.Position)), printable(l.Timestamp)
	if len(l.Key) > 0 && (!b.ValuesHidden || b.Traced && !b.KeyWithheld) {
		doc.Trace = []string{docid.FromKey(l.Key)}
	}
	for _, header := range l.Headers {
		if name := strings.ToLower(header.Key); slices.Contains(docid.TraceHeaders(), name) {
			doc.Trace = union(doc.Trace, []string{docid.TraceIDFromHeader(name, header.Value)})
		}
	}
	if b.ValuesHidden {
		doc.Summary = notShown
	} else {
		doc.setRecord(l.Record)
		doc.setLetter(l, 0)
	}
	return topicLetter{doc, at, l.ID(), doc.words()}
}

// letterMatcher does for letters in a topic what the engine does for a query of words and phrases. It is nil for any other query.
func letterMatcher(query string) func(topicLetter) bool {
	var wanted, unwanted []string
	for _, part := range terms.FindAllStringSubmatch(query, -1) {
		text := part[2]
		switch {
		case text == "AND" || text == "*":
			continue
		case text == "OR" || text == "NOT" || !plainTerm.MatchString(text) || wildcard.MatchString(text):
			return nil
		}
		if text = strings.ToLower(escaped.ReplaceAllString(strings.Trim(text, `"`), "$1")); part[1] == "-" || part[1] == "!" {
			unwanted = append(unwanted, text)
		} else {
			wanted = append(wanted, text)
		}
	}
	if strings.TrimSpace(terms.ReplaceAllString(query, "")) != "" {
		return nil
	}
	return func(l topicLetter) bool {
		has := func(text string) bool { return hasWords(l.words, text) }
		return !slices.ContainsFunc(unwanted, has) && !slices.ContainsFunc(wanted, func(text string) bool { return !has(text) })
	}
}

// matchingLetters returns the letters in topics that a search finds.
func (b *Bridge) matchingLetters(ctx context.Context, s Search, caveats *Caveats) (docs []Document) {
	if b.DeadLetterTopic == "" || s.Only == Rescued {
		return nil
	}
	letters, matches := b.topicLetters(ctx, caveats), letterMatcher(s.Query)
	if len(letters) == 0 {
		return nil
	} else if matches == nil {
		caveats.note("left out: %s in the topic %s, where only words and phrases can be searched", terminal.Count(len(letters), "dead letter"), b.DeadLetterTopic)
		return nil
	}
	for _, l := range letters {
		if l.Summary == notShown && strings.TrimSpace(s.Query) != "" {
			caveats.note(textNotSearched)
		}
		if (s.Reason == "" || s.Reason == l.Reason) && (len(s.Topics) == 0 || slices.Contains(s.Topics, l.Topic)) &&
			!l.Time.Before(s.Since) && (s.Until.IsZero() || l.Time.Before(s.Until)) && matches(l) {
			docs = append(docs, l.Document)
		}
	}
	return docs
}
