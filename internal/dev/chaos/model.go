package chaos

import (
	"encoding/base64"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

const (
	// letterPrefix keeps the ids of dead letters apart from those of documents.
	letterPrefix = "dead letter "
	// whole names the one part of what is written in one piece.
	whole = ""
	// misrescued names a part that no model has: the fields of a rescued merge that are not those of its original.
	misrescued = "misrescued"
)

// entry is a document or a dead letter, reduced to what the messages decide. A merged document has
// a part for each field, since several messages wrote it.
type entry struct {
	id    string
	parts map[string]string
}

func wholeEntry(id, content string) entry { return entry{id, map[string]string{whole: content}} }

func letterEntry(id string, source gjson.Result) entry {
	position, _, _ := strings.Cut(id, "@")
	value, _ := base64.StdEncoding.DecodeString(source.Get("kebridge.deadLetter.valueBase64").Str) // a damaged one then differs
	return wholeEntry(letterPrefix+position, string(value))
}

func (m *model) documentEntry(id string, source gjson.Result) entry {
	original := source.Get("kebridge.rescued.original")
	switch {
	case m.merged && original.Exists():
		e := entry{id, fields(original.Str)}
		if kept := without(source.Raw, "kebridge"); !maps.Equal(fields(kept), fields(without(original.Str, misfitField))) {
			e.parts[misrescued] = kept
		}
		return e
	case m.merged:
		return entry{id, fields(source.Raw)}
	case original.Exists():
		return wholeEntry(id, rescuedContent(without(source.Raw, "kebridge"), original.Str))
	}
	return wholeEntry(id, source.Raw)
}

func (m *model) expectedEntry(msg message) entry {
	position := transform.Position{Topic: msg.Topic, Partition: msg.Partition, Offset: msg.Offset}
	id, value := string(msg.Key), string(msg.Value)
	if msg.Key == nil || msg.fate == deadLettered {
		id = docid.Origin{Position: position, Timestamp: msg.Timestamp}.ID(msg.Key, msg.Value)
	}
	switch {
	case msg.fate == deadLettered:
		return wholeEntry(letterPrefix+id, value)
	case m.merged:
		return entry{id, fields(value)}
	case msg.fate == rescued:
		return wholeEntry(id, rescuedContent(without(value, misfitField), value))
	}
	return wholeEntry(id, value)
}

// fields returns an object's values by path. It goes by what they mean, since an engine that merges writes them anew.
func fields(object string) map[string]string {
	values := map[string]string{}
	for key, value := range gjson.Parse(object).ForEach {
		if !value.IsObject() {
			values[key.Str] = value.Type.String() + " " + value.String()
			continue
		}
		for path, inner := range fields(value.Raw) {
			values[key.Str+"."+path] = inner
		}
	}
	return values
}

func rescuedContent(kept, original string) string { return kept + "\n" + original }

func without(object, field string) string {
	rest, _ := sjson.Delete(object, field) // It fails only on an empty path.
	return rest
}

// model is what the engine must hold if every message takes effect once, in order. It keeps hashes
// in place of bodies, so that millions of messages fit in memory.
type model struct {
	merged bool
	seed   maphash.Seed
	ids    map[string]state
	// written holds every value that a part of an id has had.
	written  map[uint64]bool
	messages Messages
}

// state is an id after its last message. A deleted one has no parts.
type state struct {
	parts  map[string]uint64
	during *string
}

func newModel(merged bool) *model {
	return &model{merged: merged, seed: maphash.MakeSeed(), ids: map[string]state{}, written: map[uint64]bool{}}
}

func (m *model) hashes(e entry) map[string]uint64 {
	hashes := make(map[string]uint64, len(e.parts))
	for name, content := range e.parts {
		hashes[name] = maphash.Comparable(m.seed, [3]string{e.id, name, content})
	}
	return hashes
}

// apply takes the messages of a partition in their order.
func (m *model) apply(msg message) {
	m.messages.count(msg)
	e, s := m.expectedEntry(msg), state{during: msg.during}
	if msg.fate != deleted {
		s.parts = m.hashes(e)
		for _, hash := range s.parts {
			m.written[hash] = true
		}
		for name, hash := range m.ids[e.id].parts {
			if _, replaced := s.parts[name]; !replaced {
				s.parts[name] = hash
			}
		}
		m.written[m.fingerprint(e)] = true
	}
	m.ids[e.id] = s
}

// fingerprint tells which message an entry came from, under any id.
func (m *model) fingerprint(e entry) uint64 {
	return maphash.String(m.seed, e.parts[whole]+e.parts["seq"])
}

// during counts findings by the faults that were on when their id's last message was made.
func (m *model) during(findings Findings) map[string]int {
	counts := map[string]int{}
	for _, f := range findings.byKind() {
		for _, id := range f.ids {
			if during := m.ids[id].during; during != nil {
				counts[*during]++
			}
		}
	}
	return counts
}

// checker compares what an engine holds with a model.
type checker struct {
	model    *model
	seen     map[string]bool
	findings Findings
}

func newChecker(m *model) *checker {
	return &checker{model: m, seen: make(map[string]bool, len(m.ids))}
}

func (c *checker) observe(e entry) {
	id := strings.Clone(e.id) // or it would keep its whole page in memory
	want, known := c.model.ids[id]
	got, f := c.model.hashes(e), &c.findings
	var foreign, earlier bool
	for name, hash := range got {
		foreign = foreign || !c.model.written[hash]
		earlier = earlier || hash != want.parts[name]
	}
	switch {
	case c.seen[id], !known && c.model.written[c.model.fingerprint(e)]:
		f.Duplicated = append(f.Duplicated, id)
	case !known:
		f.Invented = append(f.Invented, id)
	case want.parts == nil:
		f.Resurrected = append(f.Resurrected, id)
	case foreign:
		f.Altered = append(f.Altered, id)
	case earlier:
		f.Stale = append(f.Stale, id)
	case len(got) < len(want.parts): // one of its merges
		f.Lost = append(f.Lost, id)
	}
	c.seen[id] = true
}

// finish returns the findings, once everything has been observed.
func (c *checker) finish() Findings {
	for id, want := range c.model.ids {
		if want.parts != nil && !c.seen[id] {
			c.findings.Lost = append(c.findings.Lost, id)
		}
	}
	slices.Sort(c.findings.Lost)
	return c.findings
}
