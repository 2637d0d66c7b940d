package chaos

import (
	"encoding/base64"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// letterPrefix keeps the ids of dead letters apart from those of documents.
const letterPrefix = "dead letter "

// entry is a document or a dead letter, reduced to what the message decides.
type entry struct{ id, content string }

// expectedEntry is for a message that Kafka has acknowledged, and so has an offset.
func expectedEntry(m message) entry {
	position := transform.Position{Topic: m.Topic, Partition: m.Partition, Offset: m.Offset}
	e := entry{id: string(m.Key), content: string(m.Value)}
	if m.Key == nil || m.fate == deadLettered {
		e.id = docid.Origin{Position: position, Timestamp: m.Timestamp}.ID(m.Key, m.Value)
	}
	switch m.fate {
	case deadLettered:
		e.id = letterPrefix + e.id
	case rescued:
		e.content = rescuedContent(without(e.content, misfitField), e.content)
	case stored, deleted:
	}
	return e
}

func documentEntry(id string, source gjson.Result) entry {
	if original := source.Get("kebridge.rescued.original"); original.Exists() {
		return entry{id, rescuedContent(without(source.Raw, "kebridge"), original.Str)}
	}
	return entry{id, source.Raw}
}

func letterEntry(id string, source gjson.Result) entry {
	position, _, _ := strings.Cut(id, "@")
	value, _ := base64.StdEncoding.DecodeString(source.Get("kebridge.deadLetter.valueBase64").Str) // a damaged one then differs
	return entry{letterPrefix + position, string(value)}
}

func rescuedContent(kept, original string) string { return kept + "\n" + original }

func without(object, field string) string {
	rest, _ := sjson.Delete(object, field) // It fails only on an empty path.
	return rest
}

// model is what the engine must hold if every message takes effect once, in order. It keeps hashes
// in place of bodies, so that millions of messages fit in memory.
type model struct {
	seed    maphash.Seed
	entries map[string]uint64
	// superseded holds the contents that a later write or delete replaced.
	superseded map[uint64]bool
	messages   Messages
}

func newModel() *model {
	return &model{seed: maphash.MakeSeed(), entries: map[string]uint64{}, superseded: map[uint64]bool{}}
}

func (m *model) hash(e entry) uint64 { return maphash.String(m.seed, e.content) }

// apply takes the messages of a partition in their order.
func (m *model) apply(msg message) {
	m.messages.count(msg)
	e := expectedEntry(msg)
	if earlier, exists := m.entries[e.id]; exists {
		m.superseded[earlier] = true
	}
	if msg.fate == deleted {
		delete(m.entries, e.id)
	} else {
		m.entries[e.id] = m.hash(e)
	}
}

// checker compares what an engine holds with a model.
type checker struct {
	model *model
	// current holds the contents that the model has, under any id.
	current  map[uint64]bool
	seen     map[string]bool
	findings Findings
}

func newChecker(m *model) *checker {
	c := &checker{model: m, current: make(map[uint64]bool, len(m.entries)), seen: make(map[string]bool, len(m.entries))}
	for _, content := range m.entries {
		c.current[content] = true
	}
	return c
}

func (c *checker) observe(e entry) {
	id := strings.Clone(e.id) // or it would keep its whole page in memory
	got, f := c.model.hash(e), &c.findings
	switch want, expected := c.model.entries[id]; {
	case c.seen[id], !expected && c.current[got]:
		f.Duplicated = append(f.Duplicated, id)
	case expected && got == want:
	case c.model.superseded[got]:
		f.Reordered = append(f.Reordered, id)
	case expected:
		f.Altered = append(f.Altered, id)
	default:
		f.Invented = append(f.Invented, id)
	}
	c.seen[id] = true
}

// finish returns the findings, once everything has been observed.
func (c *checker) finish() Findings {
	for id := range c.model.entries {
		if !c.seen[id] {
			c.findings.Lost = append(c.findings.Lost, id)
		}
	}
	slices.Sort(c.findings.Lost)
	return c.findings
}
